// SPDX-License-Identifier: GPL-2.0
/* ktextctl watch: prints each operation that matches as it ends. */
#include "capture/follow.h"
#include "check/dangling.h"
#include "commands/commands.h"
#include "print/finding.h"
#include "select/selection.h"

/* Up to this many lines are held back, so that those of one request can be put together. */
#define HELD_MAX 256

/* An operation that began before --until has this long to end, and be shown with its cost. */
#define UNTIL_GRACE_NS (5 * NSEC_PER_SEC)

struct watch {
	struct selection selection;
	struct follow follow;
	struct listing listing;
	uint64_t left; /* operations until -n is reached */
	uint64_t last_id; /* the highest that has ended */
	struct listed held[HELD_MAX];
	size_t nr_held;
	struct span_set unloads; /* the operations after which nothing has looked for leftovers */
	bool blind; /* the user has been told so */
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

static int note_id(const struct op *op, void *arg)
{
	struct watch *watch = arg;

	watch->last_id = MAX(watch->last_id, op->id);
	return 0;
}

static int take_op(const struct op *op, void *arg)
{
	struct watch *watch = arg;
	int err;

	note_id(op, watch);
	if (listing_folds(&watch->listing, op))
		return 0;
	if (op->cause == KTEXT_CAUSE_MODULE && op->action == KTEXT_ACTION_DESTROY)
		span_set_add(&watch->unloads, (struct span){ op->id, op->id });
	if (watch->listing.changes || watch->listing.stack) {
		err = listing_op(&watch->listing, op);
	} else {
		watch->held[watch->nr_held++] =
			(struct listed){ .id = op->id, .request = op->request, .data = op_dup(op) };
		err = watch->nr_held == HELD_MAX ? print_held(watch) : 0;
	}
	if (err)
		return err;
	return --watch->left ? 0 : -ECANCELED;
}

static int take_gap(const struct gap *gap, void *arg)
{
	struct watch *watch = arg;
	int err = print_held(watch);

	return err ? err : listing_gap(&watch->listing, gap);
}

/* The history that is followed has only what it needs for operations, so this opens another. */
static void print_leftovers(struct watch *watch)
{
	const unsigned int needs = STORE_CHANGES | STORE_TABLES | STORE_ATTACHMENTS | LIVE_QUIET;
	struct findings findings = {};
	struct replay *replay;

	stdout_flush();
	replay = replay_open(store_open(NULL, needs), WINDOW_NONE);
	span_set_merge(&watch->unloads);
	if (replay && !find_dangling(replay, &findings))
		for (size_t i = 0; i < findings.nr; i++)
			if (span_set_has(&watch->unloads, findings.items[i].op))
				finding_print(&findings.items[i], watch->listing.json);
	watch->unloads.nr = 0;
	findings_free(&findings);
	replay_close(replay);
}

static int print_ended(struct watch *watch, bool last)
{
	const struct taker taker = { take_op, note_id, take_gap, watch };
	int err = selection_take(&watch->selection, &taker, last);

	print_held(watch);
	if (watch->unloads.nr && store_info(watch->selection.store)->state == STORE_LIVE)
		print_leftovers(watch);
	if (watch->selection.doubt.coverage.blind && !watch->blind)
		msg_warn("ftrace has shut itself down, which blinds ktext until a reboot");
	watch->blind |= watch->selection.doubt.coverage.blind;
	return err ? err : stdout_flush();
}

/* When every --until will have passed: UNKNOWN while one waits for its operation. */
static uint64_t deadline(const struct watch *watch)
{
	const struct filter *filter = watch->selection.filter;
	uint64_t latest = filter_has(filter, TERM_UNTIL) ? 0 : UNKNOWN;

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];

		if (term->kind != TERM_UNTIL || term->inverted ||
		    (term->when.kind == WHEN_OP && watch->last_id >= term->when.value))
			continue;
		latest = MAX(latest, term->time_ns);
	}
	return latest;
}

static int catch_up(struct follow *follow)
{
	struct watch *watch = container_of(follow, struct watch, follow);
	struct store *store = watch->selection.store;
	int err = print_ended(watch, false);
	uint64_t until = deadline(watch);
	const struct open_op *open;

	if (err || until == UNKNOWN)
		return err;
	if (store_open_ops(store, &open))
		until += UNTIL_GRACE_NS;
	if (store_info(store)->end_ns >= until)
		return -ECANCELED;
	follow->wake_ns = monotonic_ns() + (until - store_info(store)->end_ns);
	return 0;
}

static int follow_kernel(struct watch *watch)
{
	int status, err = 0;

	watch->blind = store_info(watch->selection.store)->blind;
	watch->follow.capture = live_capture(watch->selection.store);
	/* The headings also tell a script that nothing from now on will be missed. */
	listing_start(&watch->listing);
	stdout_flush();
	hint_cpus(&watch->selection);
	hint_subjects(&watch->selection);

	status = follow_run(&watch->follow);
	if (watch->left && watch->follow.end != FOLLOW_FAILED)
		err = print_ended(watch, true);
	listing_tell_folded(&watch->listing);
	if (watch->selection.doubtful)
		selection_explain(&watch->selection);
	if (watch->selection.map && watch->selection.map->error)
		return STATUS_TROUBLE;
	return err && err != -ECANCELED ? STATUS_TROUBLE : status;
}

static int run_watch(struct args *args)
{
	struct watch watch = {
		.follow = { .prints = true, .catch_up = catch_up },
		.listing.selection = &watch.selection,
		.left = UINT64_MAX,
	};
	int status = STATUS_TROUBLE;
	unsigned int needs = 0;
	struct store *store;
	const struct option_spec options[] = {
		{ 'n', "count", "N", "end after N operations", .number = &watch.left, 1 },
		CHANGES_OPTION(&watch.listing.changes),
		MATCHING_OPTION(&watch.listing.matching),
		STACK_OPTION(&watch.listing.stack),
		ALL_OPTION(&watch.listing.all),
		{},
	};

	options_parse(args, options);
	watch.listing.json = args->json;
	watch.listing.changes |= watch.listing.matching;
	if (watch.listing.changes || watch.listing.stack)
		needs = STORE_TABLES | (watch.listing.changes ? STORE_CHANGES : 0);

	follow_hold_signals();
	store = store_open(NULL, selection_needs(&args->filter, needs));
	if (!selection_follow(&watch.selection, store, &args->filter))
		status = follow_kernel(&watch);
	selection_close(&watch.selection);
	free(watch.unloads.items);
	return status;
}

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
	.takes = TAKES_JSON | TAKES_FILTERS | TAKES_TIME | TAKES_WIDE,
	.shows_gaps = true,
	.run = run_watch,
};
