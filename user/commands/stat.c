// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/stdout.h"
#include "base/text.h"
#include "capture/follow.h"
#include "capture/machine.h"
#include "commands/commands.h"
#include "print/op.h"
#include "print/ranking.h"
#include "select/live.h"
#include "select/stored.h"
#include "source/interrupts.h"

#define OFFENDERS_MAX 100
#define INTERVAL_MIN_NS (10 * NSEC_PER_MSEC)

enum {
	OPTION_BY = OPTION_LONG,
	OPTION_INTERVAL,
	OPTION_MAX_OPS,
	OPTION_MAX_CROSS_CALLS
};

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

	/* For CMD and --interval. */
	struct selector selector;
	struct follow follow;
	uint64_t interval_ns, due_ns;
	struct interrupts interrupts;
	struct machine machine;
	struct store_info info;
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

static int count_gap(struct stats *stats, const struct gap *gap)
{
	set_incomplete(stats);
	return stats->ranking.json ? gap_json(gap) : gap_print(gap);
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
	struct op_table table = {};

	if (!stats->ranking.json)
		putchar('\n');
	for (size_t i = 0; i < MIN(stats->nr_offenders, OFFENDERS_MAX); i++)
		op_table_fit(&table, stats->offenders[i]);
	for (size_t i = 0; i < MIN(stats->nr_offenders, OFFENDERS_MAX); i++) {
		if (stats->ranking.json)
			op_json(stats->offenders[i]);
		else
			op_print(&table, stats->offenders[i]);
	}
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

static int count_history(struct stats *stats, struct selection *selection)
{
	const struct store_info *info = store_info(selection->store);
	struct span window = filter_window(selection->filter);
	const struct gap *gaps;
	size_t nr_gaps;
	int err = store_gaps(selection->store, &gaps, &nr_gaps);

	for (size_t i = 0; !err && i < nr_gaps; i++) {
		if (filter_touches(selection->filter, &gaps[i]))
			err = count_gap(stats, &gaps[i]);
	}
	/* A recording that was ended for its user lacks what they meant it to hold. */
	if (info->blind || (info->state != STORE_COMPLETE && info->state != STORE_LIVE &&
			    info->state != STORE_RECORDING && window.last > info->end_ns))
		set_incomplete(stats);

	stats->ranking.since_ns = MAX(window.first, info->start_ns);
	stats->ranking.until_ns = MAX(MIN(window.last, info->end_ns), stats->ranking.since_ns);
	breakdown_list_cpus(&stats->breakdown, info->cpus, info->nr_cpus);
	return err ?: selection_ops(selection, false, count_op, stats);
}

static int stat_history(struct stats *stats, const struct args *args)
{
	struct selection selection;
	int err = selection_open(&selection, args->input, 0, args->filter);

	err = err ?: count_history(stats, &selection);
	err = err ?: ranking_print(&stats->ranking, &stats->breakdown);
	selection_close(&selection);
	return err ? STATUS_TROUBLE : judge(stats);
}

static int take_op(struct selector *selector, const struct op *op, const struct batch *batches,
		   size_t nr_batches)
{
	return count_op(op, container_of(selector, struct stats, selector));
}

static int take_rejected(struct selector *selector, const struct op *op)
{
	breakdown_reject(&container_of(selector, struct stats, selector)->breakdown, op);
	return 0;
}

static int take_gap(struct selector *selector, const struct gap *gap)
{
	return count_gap(container_of(selector, struct stats, selector), gap);
}

static void count_interrupts(struct stats *stats)
{
	struct interrupts now = {};

	interrupts_read(&now);
	breakdown_list_cpus(&stats->breakdown, stats->info.cpus, stats->info.nr_cpus);
	for (size_t i = 0; i < stats->breakdown.nr_cpus; i++)
		stats->breakdown.cpus[i].interrupts = interrupts_between(&stats->interrupts, &now,
									 i);
	free(stats->interrupts.counts);
	stats->interrupts = now;
}

static int end_interval(struct stats *stats)
{
	struct ranking *ranking = &stats->ranking;
	struct module_status status;

	/* Hooks that have died leave no record of it. */
	if (stats->follow.end != FOLLOW_UNLOADED &&
	    !client_status(stats->selector.client, &status) && status.blind)
		set_incomplete(stats);
	if (stats->breakdown.by == BY_CPU)
		count_interrupts(stats);
	ranking->until_ns = MAX(stats->follow.end_ns, ranking->since_ns);
	ranking_print(ranking, &stats->breakdown);
	breakdown_clear(&stats->breakdown);
	ranking->since_ns = ranking->until_ns;
	ranking->incomplete = false;
	return stdout_flush();
}

static int caught_up(struct follow *follow)
{
	struct stats *stats = container_of(follow, struct stats, follow);
	int err = 0;

	if (follow->end_ns >= stats->due_ns) {
		uint64_t late = follow->end_ns - stats->due_ns;

		stats->due_ns += (late / stats->interval_ns + 1) * stats->interval_ns;
		err = end_interval(stats);
		if (!stats->ranking.json)
			putchar('\n');
	}
	follow->wake_ns = stats->due_ns;
	return err;
}

static int follow_kernel(struct stats *stats)
{
	struct follow *follow = &stats->follow;
	int status;

	if (stats->breakdown.by == BY_CPU) {
		machine_describe(&stats->machine, &(struct module_status){}, &stats->info);
		interrupts_read(&stats->interrupts);
	}
	stats->ranking.since_ns = stats->selector.start_ns;
	stats->due_ns = stats->selector.start_ns + stats->interval_ns;
	follow->stream = &stats->selector.stream;
	follow->caught_up = stats->interval_ns ? caught_up : NULL;
	follow->prints = !follow->cmd[0] && !asserts(stats);

	status = follow_run(follow);
	if (follow->end == FOLLOW_FAILED || selector_finish(&stats->selector))
		return STATUS_TROUBLE;
	if (follow->end == FOLLOW_UNLOADED)
		set_incomplete(stats);
	if (follow->end == FOLLOW_SIGNAL && follow->cmd[0]) {
		msg_error("interrupted before %s had ended and settled", follow->cmd[0]);
		set_incomplete(stats);
	}
	end_interval(stats);
	return status_worse(status, judge(stats));
}

static int stat_stream(struct stats *stats, const struct args *args)
{
	int status;

	if (args->input)
		usage_error(args, "CMD and --interval follow the running kernel: leave out -i");
	if (filter_has(args->filter, TERM_SINCE) || filter_has(args->filter, TERM_UNTIL))
		usage_error(args,
			    "CMD and --interval count from now: leave out --since and --until");
	stats->selector = (struct selector){
		.filter = args->filter,
		.op = take_op,
		.rejected = take_rejected,
		.gap = take_gap,
	};
	stats->follow = (struct follow){ .cmd = args->operands, .settle_ns = args->settle_ns };

	follow_hold_signals();
	status = selector_open(&stats->selector) ? STATUS_TROUBLE : follow_kernel(stats);
	selector_close(&stats->selector);
	machine_free(&stats->machine);
	free(stats->interrupts.counts);
	return status;
}

static int run_stat(struct args *args)
{
	struct stats stats = {
		.ranking.limit = UINT64_MAX,
		.max_ops = UNKNOWN,
		.max_cross_calls = UNKNOWN,
	};
	int id, status;

	while ((id = option_next(args))) {
		switch (id) {
		case 'n':
			stats.ranking.limit = option_number(args, 1, UINT64_MAX);
			break;
		case OPTION_BY:
			stats.breakdown.by = option_choice(args, breakdown_by_names);
			break;
		case OPTION_INTERVAL:
			stats.interval_ns = option_duration(args);
			if (stats.interval_ns < INTERVAL_MIN_NS)
				usage_error(args, "--interval must be 10ms or more");
			break;
		case OPTION_MAX_OPS:
			stats.max_ops = option_number(args, 0, INT64_MAX);
			break;
		case OPTION_MAX_CROSS_CALLS:
			stats.max_cross_calls = option_number(args, 0, INT64_MAX);
			break;
		}
	}
	stats.ranking.json = args->json;

	if (args->nr_operands || stats.interval_ns)
		status = stat_stream(&stats, args);
	else
		status = stat_history(&stats, args);
	breakdown_clear(&stats.breakdown);
	for (size_t i = 0; i < OFFENDERS_MAX; i++)
		free(stats.offenders[i]);
	return status;
}

static const struct option_spec options[] = {
	{ OPTION_BY, "by", "WHAT", "subject (the default), cause, task or cpu" },
	{ 'n', "count", "N", "only the top N rows" },
	{ OPTION_INTERVAL, "interval", "TIME", "print a new table this often" },
	{ OPTION_MAX_OPS, "max-ops", "N", "exit with 1 if there are more operations" },
	{ OPTION_MAX_CROSS_CALLS, "max-cross-calls", "N", "the same for cross-calls" },
	{}
};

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
	.options = options,
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_FILTERS | TAKES_CMD,
	.run = run_stat,
};
