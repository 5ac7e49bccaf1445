// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/alloc.h"
#include "base/stdout.h"
#include "capture/follow.h"
#include "commands/commands.h"
#include "print/listing.h"
#include "select/live.h"

/* Lines wait for the end of a drain, at most this many, to be set by request. */
#define HELD_MAX 256

/* An operation that began before --until has this long to end, and be shown with its cost. */
#define UNTIL_GRACE_NS (5 * NSEC_PER_SEC)

struct watch {
	struct selector selector;
	struct follow follow;
	struct listing listing;
	uint64_t left; /* operations until -n is reached */
	uint64_t last_id; /* the highest that has ended */
	struct listed held[HELD_MAX];
	size_t nr_held;
};

static int print_held(struct watch *watch)
{
	listing_arrange(&watch->listing, watch->held, watch->nr_held);
	for (size_t i = 0; i < watch->nr_held; i++) {
		listing_op(&watch->listing, watch->held[i].data);
		free(watch->held[i].data);
	}
	watch->nr_held = 0;
	return stdout_check();
}

static int note_id(struct selector *selector, const struct op *op)
{
	struct watch *watch = container_of(selector, struct watch, selector);

	if (op->id > watch->last_id)
		watch->last_id = op->id;
	return 0;
}

static int take_op(struct selector *selector, const struct op *op, const struct batch *batches,
		   size_t nr_batches)
{
	struct watch *watch = container_of(selector, struct watch, selector);
	struct listing *listing = &watch->listing;
	int err;

	note_id(selector, op);
	/* The map will move on, so what needs names cannot wait. */
	if (selector->details) {
		err = listing_op(listing, op);
		for (size_t i = 0; listing->changes && i < nr_batches && !err; i++)
			err = listing_batch(listing, &batches[i]);
	} else {
		watch->held[watch->nr_held++] =
			(struct listed){ .id = op->id, .request = op->request, .data = op_dup(op) };
		err = watch->nr_held == HELD_MAX ? print_held(watch) : 0;
	}
	return err ?: --watch->left ? 0 : -ECANCELED;
}

static int take_gap(struct selector *selector, const struct gap *gap)
{
	struct watch *watch = container_of(selector, struct watch, selector);

	return print_held(watch) ?: listing_gap(&watch->listing, gap);
}

/* When every --until will have passed: UNKNOWN while one waits for its operation. */
static uint64_t deadline(const struct watch *watch)
{
	const struct filter *filter = watch->selector.filter;
	uint64_t latest = filter_has(filter, TERM_UNTIL) ? 0 : UNKNOWN;

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];

		if (term->kind != TERM_UNTIL || term->inverted ||
		    (term->when.kind == WHEN_OP && watch->last_id >= term->when.value))
			continue;
		if (term->time_ns > latest)
			latest = term->time_ns;
	}
	return latest;
}

static int caught_up(struct follow *follow)
{
	struct watch *watch = container_of(follow, struct watch, follow);
	uint64_t until = deadline(watch);
	int err = print_held(watch) ?: stdout_flush();

	if (err || until == UNKNOWN)
		return err;
	if (watch->selector.nr_pending)
		until += UNTIL_GRACE_NS;
	follow->wake_ns = until;
	return follow->end_ns >= until ? -ECANCELED : 0;
}

static int follow_kernel(struct watch *watch)
{
	int status, err = 0;

	watch->listing.map = watch->selector.map;
	watch->follow.stream = &watch->selector.stream;
	/* The headings also tell a script that nothing from now on will be missed. */
	if (!watch->listing.json)
		op_table_start(&watch->listing.table);
	stdout_flush();

	status = follow_run(&watch->follow);
	if (watch->left && watch->follow.end != FOLLOW_FAILED)
		err = selector_finish(&watch->selector);
	print_held(watch);
	return err && err != -ECANCELED ? STATUS_TROUBLE : status;
}

static int run_watch(struct args *args)
{
	struct watch watch = {
		.selector = { .op = take_op, .rejected = note_id, .gap = take_gap },
		.follow = { .prints = true, .caught_up = caught_up },
		.left = UINT64_MAX,
	};
	int id, status;

	while ((id = option_next(args))) {
		if (id == 'n')
			watch.left = option_number(args, 1, UINT64_MAX);
		else
			listing_option(&watch.listing, args);
	}
	watch.listing.json = args->json;
	watch.selector.filter = args->filter;
	watch.selector.details = watch.listing.changes || watch.listing.stack;

	follow_hold_signals();
	status = selector_open(&watch.selector) ? STATUS_TROUBLE : follow_kernel(&watch);
	selector_close(&watch.selector);
	return status;
}

static const struct option_spec options[] = {
	{ 'n', "count", "N", "end after N operations" }, CHANGES_SPEC, MATCHING_SPEC, STACK_SPEC, {}
};

const struct command watch_command = {
	.name = "watch",
	.summary = "follow operations as they happen",
	.synopsis = "[OPTION...] [FILTER...]",
	.description = "Prints a line for each operation on the kernel's code, from now or from\n"
		       "--since, until SIGINT or SIGTERM.\n",
	.examples = "ktextctl watch\n"
		    "ktextctl watch --isolated --stack\n"
		    "ktextctl watch --since -1m --not --cause bpf\n"
		    "ktextctl watch -j -n 1 --subject sched_schedstats\n",
	.options = options,
	.takes = TAKES_JSON | TAKES_FILTERS,
	.run = run_watch,
};
