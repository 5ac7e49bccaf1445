// SPDX-License-Identifier: GPL-2.0
/* ktextctl stat: adds up the operations that match, and checks them against limits. */
#include <inttypes.h>

#include "base/text.h"
#include "capture/follow.h"
#include "commands/commands.h"
#include "print/code.h"
#include "print/ranking.h"
#include "source/machine.h"

#define OFFENDERS_MAX 100
#define INTERVAL_MIN_NS (10 * NSEC_PER_MSEC)

struct stats {
	/* These two start afresh with each interval. */
	struct breakdown breakdown;
	struct ranking ranking;

	/* These cover the whole run. A limit that was not given is UNKNOWN. */
	uint64_t max_ops, max_cross_calls;
	struct totals totals;
	bool incomplete;
	struct op *offenders[OFFENDERS_MAX];
	uint64_t nr_offenders;

	struct selection selection;
	/* These are for CMD and --interval. */
	struct follow follow;
	uint64_t interval_ns, due_ns;
	struct interrupts interrupts;
};

static bool asserts(const struct stats *stats)
{
	return stats->max_ops != UNKNOWN || stats->max_cross_calls != UNKNOWN;
}

static int count_op(const struct op *op, void *arg)
{
	struct stats *stats = arg;

	breakdown_add(&stats->breakdown, op);
	totals_add(&stats->totals, op);
	if (stats->max_ops != UNKNOWN || (stats->max_cross_calls != UNKNOWN && op->cross_calls)) {
		if (stats->nr_offenders < OFFENDERS_MAX)
			stats->offenders[stats->nr_offenders] = op_dup(op);
		stats->nr_offenders++;
	}
	return 0;
}

static void set_incomplete(struct stats *stats)
{
	stats->incomplete = true;
	stats->ranking.incomplete = true;
	stats->breakdown.cpus_uncertain = true;
}

static int count_rejected(const struct op *op, void *arg)
{
	breakdown_reject(&((struct stats *)arg)->breakdown, op);
	return 0;
}

static int print_gap(const struct gap *gap, void *arg)
{
	return gap_print(gap, ((struct stats *)arg)->ranking.json);
}

static int count(struct stats *stats, bool last)
{
	const struct taker taker = { count_op, count_rejected, print_gap, stats };
	int err = selection_take(&stats->selection, &taker, last);

	if (stats->selection.coverage.incomplete)
		set_incomplete(stats);
	return err;
}

static int check_limit(const struct stats *stats, const char *option, const char *noun,
		       uint64_t limit, uint64_t value, bool exact)
{
	struct json json;
	int status;

	if (limit == UNKNOWN)
		return STATUS_OK;
	if (value > limit)
		status = STATUS_CHECK_FAILED;
	else
		status = exact ? STATUS_OK : STATUS_GAP;

	if (stats->ranking.json) {
		json_begin(&json, "assertion");
		json_string(&json, "option", option);
		json_uint(&json, "limit", limit);
		json_uint(&json, "value", value);
		if (status == STATUS_GAP)
			json_null(&json, "passed");
		else
			json_bool(&json, "passed", status == STATUS_OK);
		json_end(&json);
	}
	if (status == STATUS_CHECK_FAILED)
		msg_error("%s %" PRIu64 " failed: %" PRIu64 " %s%s", option, limit, value, noun,
			  text_plural(value));
	else if (status == STATUS_GAP)
		msg_error("cannot tell whether %s %" PRIu64
			  " holds: there may be more than the %" PRIu64 " %s%s seen",
			  option, limit, value, noun, text_plural(value));
	return status;
}

static void list_offenders(const struct stats *stats)
{
	struct listing listing = { .json = stats->ranking.json };

	if (!stats->ranking.json)
		putchar('\n');
	for (size_t i = 0; i < MIN(stats->nr_offenders, OFFENDERS_MAX); i++)
		listing_fit(&listing, stats->offenders[i]);
	for (size_t i = 0; i < MIN(stats->nr_offenders, OFFENDERS_MAX); i++)
		listing_op(&listing, stats->offenders[i]);
	if (stats->nr_offenders > OFFENDERS_MAX)
		msg_note("these are the first %d of %" PRIu64 ": 'ktextctl query' lists all",
			 OFFENDERS_MAX, stats->nr_offenders);
}

static int judge(const struct stats *stats)
{
	const struct totals *totals = &stats->totals;
	int ops, calls;

	if (!asserts(stats))
		return stats->incomplete ? STATUS_GAP : STATUS_OK;
	if (totals->ops > stats->max_ops || totals->cross_calls > stats->max_cross_calls)
		list_offenders(stats);
	ops = check_limit(stats, "--max-ops", "operation", stats->max_ops, totals->ops,
			  !stats->incomplete);
	calls = check_limit(stats, "--max-cross-calls", "cross-call", stats->max_cross_calls,
			    totals->cross_calls, !stats->incomplete && !totals->unfinished);
	return status_worse(ops, calls);
}

static void count_interrupts(struct stats *stats)
{
	struct source *source = stats->follow.capture->stream.source;
	struct interrupts now = {};

	source->ops->interrupts(source, &now);
	for (size_t i = 0; i < stats->breakdown.nr_cpus; i++)
		stats->breakdown.cpus[i].interrupts = interrupts_between(&stats->interrupts, &now,
									 i);
	free(stats->interrupts.counts);
	stats->interrupts = now;
}

/* Prints the table of what has been counted since the last one. */
static int print_table(struct stats *stats)
{
	const struct store_info *info = store_info(stats->selection.store);
	struct span window = filter_question(stats->selection.filter).time;
	struct ranking *ranking = &stats->ranking;

	breakdown_list_cpus(&stats->breakdown, info->cpus, info->nr_cpus);
	if (stats->selection.following && stats->breakdown.by == BY_CPU)
		count_interrupts(stats);
	ranking->since_ns = MAX(ranking->until_ns, MAX(window.first, info->start_ns));
	ranking->until_ns = MAX(MIN(window.last, info->end_ns), ranking->since_ns);
	ranking_print(ranking, &stats->breakdown);
	breakdown_clear(&stats->breakdown);
	ranking->incomplete = false;
	return stdout_flush();
}

static int conclude(struct stats *stats)
{
	return count(stats, true) || print_table(stats) ? STATUS_TROUBLE : judge(stats);
}

static int catch_up(struct follow *follow)
{
	struct stats *stats = container_of(follow, struct stats, follow);
	int err = count(stats, false);
	uint64_t now = store_info(stats->selection.store)->end_ns;

	if (err || !stats->interval_ns)
		return err;
	if (now >= stats->due_ns) {
		uint64_t late = now - stats->due_ns;

		stats->due_ns += (late / stats->interval_ns + 1) * stats->interval_ns;
		err = print_table(stats);
		if (!stats->ranking.json)
			putchar('\n');
	}
	follow->wake_ns = monotonic_ns() + (stats->due_ns - now);
	return err;
}

static int follow_kernel(struct stats *stats, struct args *args)
{
	struct follow *follow = &stats->follow;
	struct store *store;
	int status;

	if (args->input)
		usage_error(args, "CMD and --interval follow the running kernel: leave out -i");
	if (filter_has(&args->filter, TERM_SINCE) || filter_has(&args->filter, TERM_UNTIL))
		usage_error(args,
			    "CMD and --interval count from now: leave out --since and --until");
	follow_hold_signals();
	store = store_open(NULL, selection_needs(&args->filter, 0));
	if (selection_follow(&stats->selection, store, &args->filter))
		return STATUS_TROUBLE;
	*follow = (struct follow){
		.capture = live_capture(store),
		.cmd = args->operands,
		.settle_ns = args->settle_ns,
		.prints = !args->nr_operands && !asserts(stats),
		.catch_up = catch_up,
	};
	stats->due_ns = store_info(store)->start_ns + stats->interval_ns;
	if (stats->breakdown.by == BY_CPU)
		count_interrupts(stats);

	status = follow_run(follow);
	if (follow->end == FOLLOW_FAILED)
		return STATUS_TROUBLE;
	if (follow->end == FOLLOW_SIGNAL && follow->cmd[0]) {
		msg_error("interrupted before %s had ended and settled", follow->cmd[0]);
		set_incomplete(stats);
	}
	return status_worse(status, conclude(stats));
}

static int run_stat(struct args *args)
{
	struct stats stats = {
		.ranking.limit = UINT64_MAX,
		.max_ops = UNKNOWN,
		.max_cross_calls = UNKNOWN,
	};
	int by = BY_SUBJECT, status;
	bool repeats = false;
	const struct option_spec options[] = {
		{ 0, "by", "WHAT", "subject (the default), cause, task or cpu", .choice = &by,
		  breakdown_by_names },
		{ 'n', "count", "N", "only the top N rows", .number = &stats.ranking.limit, 1 },
		{ 0, "interval", "TIME", "print a new table this often", &repeats,
		  .duration = &stats.interval_ns },
		{ 0, "max-ops", "N", "exit with 1 if there are more operations",
		  .number = &stats.max_ops, 0, INT64_MAX },
		{ 0, "max-cross-calls", "N", "the same for cross-calls",
		  .number = &stats.max_cross_calls, 0, INT64_MAX },
		{},
	};

	options_parse(args, options);
	if (repeats && stats.interval_ns < INTERVAL_MIN_NS)
		usage_error(args, "--interval must be 10ms or more");
	stats.breakdown.by = by;
	stats.ranking.json = args->json;

	if (args->nr_operands || stats.interval_ns)
		status = follow_kernel(&stats, args);
	else if (selection_open(&stats.selection, args->input, 0, &args->filter))
		status = STATUS_TROUBLE;
	else
		status = conclude(&stats);
	selection_close(&stats.selection);
	free(stats.interrupts.counts);
	breakdown_clear(&stats.breakdown);
	for (size_t i = 0; i < OFFENDERS_MAX; i++)
		free(stats.offenders[i]);
	return status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "rank operations, or assert that there are few",
	.synopsis = "[-i FILE] [OPTION...] [FILTER...]\n"
		    "[OPTION...] [FILTER...] -- CMD...",
	.description = "Adds up the operations of the module's history, of a recording, or of the\n"
		       "whole system while CMD runs. Exits with 3 if a gap hides the answer.\n",
	.examples = "ktextctl stat --isolated\n"
		    "ktextctl stat --by cpu -- sleep 10\n"
		    "ktextctl stat --by task --interval 5s -n 3\n"
		    "ktextctl stat --max-ops 0 --not --cause bpf -- ./workload\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_FILTERS | TAKES_CMD | TAKES_TIME | TAKES_WIDE,
	.run = run_stat,
};
