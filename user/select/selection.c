// SPDX-License-Identifier: GPL-2.0
/*
 * Applies a filter to a store. Following the kernel is a loop over the same
 * store: refresh it, walk the operations that have ended, and forget them.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "select/selection.h"

struct walk {
	struct selection *selection;
	store_op_fn fn;
	void *arg;
};

/*
 * Gives each op:N of the filter its time, if @store holds that operation. If it @must,
 * one that is not found never existed, and is probably a typo.
 */
static int find_op_times(struct filter *filter, struct store *store, bool must)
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
		if (!ret && must)
			return msg_fail(-ENOENT, NO_SUCH_OP, term->when.value);
		if (ret)
			term->time_ns =
				MAX(op.time_ns + (term->kind == TERM_UNTIL ? op.duration_ns : 0),
				    store_info(store)->start_ns);
	}
	return 0;
}

static bool has_gaps(struct store *store)
{
	size_t nr;

	store_gaps(store, &nr);
	return nr;
}

/* Takes over @store, which is NULL if opening it has failed. */
static int init(struct selection *selection, struct store *store, struct filter *filter)
{
	*selection = (struct selection){ .filter = filter, .store = store };
	if (!store)
		return -EIO;
	return filter_set_clock(filter, store);
}

static int open_map(struct selection *selection)
{
	selection->replay = replay_open(selection->store, WINDOW_NONE);
	selection->store = selection->replay ? selection->store : NULL;
	selection->map = selection->replay ? selection->replay->map : NULL;
	return selection->replay ? 0 : -EIO;
}

/* The module tells of a handler a little after its operation, which may have been taken by then. */
static void doubt_late_handlers(struct selection *selection, const struct term *term)
{
	for (size_t i = 0; i < term->handlers.nr; i++) {
		const struct attachment *handler = term->handlers.items[i];
		struct op op;

		if (handler->id <= selection->last_handler)
			continue;
		selection->last_handler = handler->id;
		if (handler->op != UNKNOWN && !store_op(selection->store, handler->op, &op) &&
		    handler->since_ns >= store_info(selection->store)->start_ns)
			selection->doubtful++;
	}
}

/* Finds the handlers that subjects name. That holds until the attachments change. */
static int find_handlers(struct selection *selection)
{
	struct filter *filter = selection->filter;
	const struct attachment_set *all;

	if (!(filter->needs & STORE_ATTACHMENTS))
		return 0;
	all = store_attachments(selection->store);
	if (!all)
		return -EBADMSG;
	for (struct term *term = filter->terms; term < filter->terms + filter->nr; term++) {
		struct attachment_set *handlers = &term->handlers;

		handlers->nr = 0;
		for (size_t i = 0; term->kind == TERM_SUBJECT && i < all->nr; i++)
			if (program_matches(term->text, all->items[i]->handler))
				*array_push(handlers->items, handlers->nr) = all->items[i];
		term->seen |= handlers->nr;
		if (selection->following)
			doubt_late_handlers(selection, term);
	}
	return 0;
}

int selection_open(struct selection *selection, const char *path, unsigned int needs,
		   struct filter *filter)
{
	int err;

	needs |= filter->needs;
	err = init(selection, store_open(path, needs), filter);
	if (!err)
		err = find_handlers(selection);
	if (!err)
		err = find_op_times(filter, selection->store, !has_gaps(selection->store));
	if (!err && filter_has(filter, TERM_SINCE) && filter_has(filter, TERM_UNTIL) &&
	    !span_meets(filter_question(filter).time, SPAN_ALL))
		err = msg_fail(-EINVAL, "--since is later than --until: swap them");
	if (!err && (needs & STORE_TABLES))
		err = open_map(selection);
	for (size_t i = 0; i < filter->nr && !err; i++)
		if (filter->terms[i].scope)
			err = scope_search(filter->terms[i].scope, selection->replay,
					   &filter->terms[i].extent);
	return err;
}

unsigned int selection_needs(const struct filter *filter, unsigned int needs)
{
	needs |= filter->needs;
	if (!(needs & STORE_ALL))
		needs |= LIVE_NO_REGIONS;
	return filter_has(filter, TERM_SINCE) ? needs : needs | LIVE_FROM_NOW;
}

int selection_follow(struct selection *selection, struct store *store, struct filter *filter)
{
	int err = init(selection, store, filter);

	selection->following = true;
	/* An op:N is matched by its id. Its time only says whether an older gap matters. */
	if (!err && has_gaps(store))
		err = find_op_times(filter, store, false);
	if (!err && (store_info(store)->holds & STORE_TABLES))
		err = open_map(selection);
	if (!err)
		err = find_handlers(selection);
	return err;
}

void selection_close(struct selection *selection)
{
	if (selection->replay)
		replay_close(selection->replay);
	else
		store_close(selection->store);
}

static bool picks(struct selection *selection, const struct op *op)
{
	if (filter_matches(selection->filter, op, false))
		return true;
	selection->doubtful += filter_matches(selection->filter, op, true);
	return false;
}

static int visit(const struct op *op, void *arg)
{
	const struct walk *walk = arg;

	return picks(walk->selection, op) ? walk->fn(op, walk->arg) : 0;
}

/* Where scopes are asked for, an operation that is at none of them cannot match. */
static bool may_match(uint64_t id, void *arg)
{
	const struct filter *filter = ((const struct walk *)arg)->selection->filter;
	bool asked = false;

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];

		if (!term->scope || term->inverted)
			continue;
		if (scope_has_op(term->scope, id) || scope_may_have_op(term->scope, id))
			return true;
		asked = true;
	}
	return !asked;
}

int selection_ops(struct selection *selection, bool backwards, store_op_fn fn, void *arg)
{
	struct walk walk = { selection, fn, arg };
	struct store_filter range = STORE_FILTER_ALL;

	range.time = filter_question(selection->filter).time;
	range.backwards = backwards;
	range.wants_op = may_match;
	selection->doubtful = 0;
	selection->doubt = doubt_of_store(selection->store, filter_question(selection->filter));
	doubt_heed(selection->doubt);
	/* op:N goes by id, and ids need not be in quite the order of times. */
	for (size_t i = 0; i < selection->filter->nr; i++) {
		if (selection->filter->terms[i].when.kind == WHEN_OP)
			range.time = SPAN_ALL;
	}
	return store_ops(selection->store, &range, visit, &walk);
}

void selection_explain(const struct selection *selection)
{
	coverage_explain(selection->doubt.coverage, store_info(selection->store));
	if (selection->doubtful)
		msg_warn(
			"%" PRIu64
			" more operation%s may match: the history lacks their TLB flushes, or had no name for their code or their handlers",
			selection->doubtful, text_plural(selection->doubtful));
}

bool selection_shows(const struct selection *selection, const struct gap *gap)
{
	struct question question = filter_question(selection->filter);

	question.asks = ASKS_ALL;
	return gap_touches(gap, question);
}

/* An operation that is to be handed over. */
struct ending {
	uint64_t id;
	uint64_t seq; /* of its end; UNKNOWN if that has not been seen */
};

/* One call of selection_take(). */
struct round {
	struct selection *selection;
	const struct taker *taker;
	struct question question;
	bool last;
	size_t next_gap;
	struct ending *endings;
	size_t nr;
};

/* Hands over the gaps before position @seq. A callback may have fetched, so they are read anew. */
static int take_gaps(struct round *round, uint64_t seq)
{
	for (;; round->next_gap++) {
		size_t nr;
		const struct gap *gaps = store_gaps(round->selection->store, &nr);
		int err = 0;

		if (round->next_gap >= nr || gaps[round->next_gap].first_seq >= seq)
			return 0;
		if (gap_end(&gaps[round->next_gap]) > round->question.seq.first &&
		    gaps[round->next_gap].first_seq <= round->question.seq.last &&
		    selection_shows(round->selection, &gaps[round->next_gap]))
			err = round->taker->gap(&gaps[round->next_gap], round->taker->arg);
		if (err)
			return err;
	}
}

static bool is_open(const struct store *store, uint64_t id)
{
	const struct open_op *ops;

	for (size_t i = store_open_ops(store, &ops); i--;) {
		if (ops[i].id == id)
			return true;
	}
	return false;
}

/* An operation that the store has stopped waiting for is handed over without its end. */
static int collect_ending(const struct op *op, void *arg)
{
	struct round *round = arg;
	struct store *store = round->selection->store;

	if (!op->ended && !round->last && is_open(store, op->id))
		return 0;
	/* A worker may record an end late, for work that was over before the start. */
	if (op->ended && op->time_ns + op->duration_ns < store_info(store)->start_ns)
		return 0;
	*array_push(round->endings,
		    round->nr) = (struct ending){ op->id, op->ended ? op->last_seq : UNKNOWN };
	return 0;
}

static int compare_endings(const void *left, const void *right)
{
	const struct ending *a = left, *b = right;

	return a->seq != b->seq ? compare_u64(a->seq, b->seq) : compare_u64(a->id, b->id);
}

static int take_ending(struct round *round, const struct ending *ending)
{
	const struct taker *taker = round->taker;
	struct op op;
	int ret = take_gaps(round, ending->seq);

	if (!ret)
		ret = store_op(round->selection->store, ending->id, &op);
	if (ret <= 0)
		return ret;
	if (picks(round->selection, &op))
		return taker->op(&op, taker->arg);
	return taker->rejected(&op, taker->arg);
}

/* The store holds no operation that ended in an earlier round, as those were forgotten. */
static int take_endings(struct round *round)
{
	struct selection *selection = round->selection;
	const struct filter *filter = selection->filter;
	struct span ids;
	int err = selection->replay ? replay_update(selection->replay) : 0;

	if (!err)
		err = store_ops(selection->store, &STORE_FILTER_ALL, collect_ending, round);
	if (!err)
		err = find_handlers(selection);
	if (err || !round->nr)
		return err;
	ids = (struct span){ round->endings[0].id, round->endings[round->nr - 1].id };
	for (size_t i = 0; i < filter->nr && !err; i++)
		if (filter->terms[i].scope)
			err = scope_search_ops(filter->terms[i].scope, selection->replay, ids);
	qsort(round->endings, round->nr, sizeof(*round->endings), compare_endings);
	for (size_t i = 0; i < round->nr && !err; i++)
		err = take_ending(round, &round->endings[i]);
	return err;
}

int selection_take(struct selection *selection, const struct taker *taker, bool last)
{
	struct round round = { selection, taker, filter_question(selection->filter), last };
	struct store *store = selection->store;
	uint64_t end_seq;
	int err = selection->following && !last ? store_refresh(store) : 0;

	if (err)
		return err;
	/* Looking up a name may fetch newer records. Those are left for the next round. */
	end_seq = store_info(store)->end_seq;
	if (selection->following && end_seq)
		round.question.seq = (struct span){ selection->seq, end_seq - 1 };
	selection->doubt = doubt_of_store(store, round.question);
	doubt_heed(selection->doubt);
	if (selection->following)
		err = take_endings(&round);
	free(round.endings);
	if (!err)
		err = take_gaps(&round, UNKNOWN);
	if (err)
		return err;
	if (!selection->following)
		return selection_ops(selection, false, taker->op, taker->arg);
	selection->seq = end_seq;
	if (!selection->replay)
		return store_forget(store, end_seq);
	err = replay_forget(selection->replay, end_seq);
	return err ? err : selection->map->error;
}
