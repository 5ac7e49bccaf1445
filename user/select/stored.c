// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>

#include "base/message.h"
#include "select/stored.h"

struct walk {
	const struct filter *filter;
	store_op_fn fn;
	void *arg;
};

int filter_find_ops(struct filter *filter, struct store *store)
{
	for (size_t i = 0; i < filter->nr; i++) {
		struct term *term = &filter->terms[i];
		struct op op;
		int ret;

		if (term->when.kind != WHEN_OP)
			continue;
		ret = store_op(store, term->when.value, &op);
		if (ret < 0)
			return ret;
		if (ret)
			term->time_ns = op.time_ns +
					(term->kind == TERM_UNTIL ? op.duration_ns : 0);
	}
	return 0;
}

/* An operation that no gap can have taken never was, and is most likely a slip. */
static int check_ops_exist(const struct filter *filter, struct store *store)
{
	const struct gap *gaps;
	size_t nr_gaps;
	int err = store_gaps(store, &gaps, &nr_gaps);

	for (size_t i = 0; i < filter->nr && !err && !nr_gaps; i++) {
		const struct term *term = &filter->terms[i];

		if (term->when.kind == WHEN_OP && term->time_ns == UNKNOWN)
			return msg_fail(-ENOENT,
					"this history has no operation %" PRIu64
					": 'ktextctl query' lists them",
					term->when.value);
	}
	return err;
}

int selection_open(struct selection *selection, const char *path, unsigned int needs,
		   struct filter *filter)
{
	const struct store_info *info;
	struct store *store;
	struct span window;
	int err;

	if (filter->has_scopes)
		needs |= STORE_CHANGES | STORE_TABLES;
	store = store_open(path, needs);
	*selection = (struct selection){ .filter = filter, .store = store };
	if (!store)
		return -EIO;
	info = store_info(store);
	filter_set_clock(filter, info->start_ns, info->end_ns, info->wall_offset_ns);
	err = filter_find_ops(filter, store) ?: check_ops_exist(filter, store);
	if (err)
		return err;
	window = filter_window(filter);
	if (window.first > window.last)
		return msg_fail(-EINVAL, "--since is later than --until: swap them");
	if (!(needs & STORE_TABLES))
		return 0;

	selection->replay = replay_open(store);
	if (!selection->replay)
		return -EIO;
	selection->map = replay_map(selection->replay);
	for (size_t i = 0; i < filter->nr && !err; i++) {
		if (filter->terms[i].scope)
			err = scope_search(filter->terms[i].scope, store, selection->map);
	}
	return err;
}

void selection_close(struct selection *selection)
{
	replay_close(selection->replay);
	if (selection->store)
		store_close(selection->store);
}

static int visit(const struct op *op, void *arg)
{
	const struct walk *walk = arg;

	return filter_matches(walk->filter, op) ? walk->fn(op, walk->arg) : 0;
}

/* Where scopes are asked for, an operation that is at none of them cannot match. */
static bool may_match(uint64_t id, void *arg)
{
	const struct filter *filter = ((const struct walk *)arg)->filter;
	bool asked = false;

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];

		if (!term->scope || term->inverted)
			continue;
		if (scope_has_op(term->scope, id))
			return true;
		asked = true;
	}
	return !asked;
}

int selection_ops(struct selection *selection, bool backwards, store_op_fn fn, void *arg)
{
	struct walk walk = { selection->filter, fn, arg };
	struct store_filter range = STORE_FILTER_ALL;

	range.time = filter_window(selection->filter);
	range.backwards = backwards;
	range.wants_op = may_match;
	/* op:N goes by id, and ids need not be in quite the order of times. */
	for (size_t i = 0; i < selection->filter->nr; i++) {
		if (selection->filter->terms[i].when.kind == WHEN_OP)
			range.time = SPAN_ALL;
	}
	return store_ops(selection->store, &range, visit, &walk);
}
