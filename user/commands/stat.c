// SPDX-License-Identifier: GPL-2.0
/* ktextctl stat: adds up the operations that match, and checks them against limits. */
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "capture/follow.h"
#include "commands/commands.h"
#include "commands/gate.h"
#include "print/code.h"
#include "print/ranking.h"
#include "select/selection.h"
#include "source/machine.h"

#define INTERVAL_MIN_NS (10 * NSEC_PER_MSEC)

struct stats {
	struct args *args;
	struct report report;
	/* These start afresh with each interval, unless they are for counters. */
	struct breakdown breakdown;
	struct ranking ranking;
	struct gap *gaps; /* that wait for the report */
	size_t nr_gaps;

	/* These cover the whole run. */
	struct gate gate;
	const char *baseline_path;
	const char *doubt; /* why operations may be missing, or NULL */
	uint64_t all_gaps;
	bool reported; /* the last report has been made */

	struct selection selection;
	/* These are for CMD and --interval. */
	struct follow follow;
	uint64_t interval_ns, due_ns;
	struct interrupts interrupts;
};

static int count_op(const struct op *op, void *arg)
{
	struct stats *stats = arg;

	breakdown_add(&stats->breakdown, op);
	gate_count(&stats->gate, op);
	return 0;
}

static void set_doubt(struct stats *stats, const char *doubt)
{
	stats->doubt = stats->doubt ?: doubt;
	stats->ranking.incomplete = true;
	stats->breakdown.cpus_uncertain = true;
}

static int count_rejected(const struct op *op, void *arg)
{
	breakdown_reject(&((struct stats *)arg)->breakdown, op);
	return 0;
}

static int note_gap(const struct gap *gap, void *arg)
{
	struct stats *stats = arg;

	if (!gap_touches(gap, filter_question(stats->selection.filter)))
		return 0;
	stats->all_gaps++;
	if (stats->report.format == REPORT_PROMETHEUS)
		return 0;
	if (!stats->report.path && stats->report.format != REPORT_KTAP)
		return gap_print(gap, stats->ranking.json);
	*array_push(stats->gaps, stats->nr_gaps) = *gap;
	return 0;
}

static int count(struct stats *stats, bool last)
{
	const struct taker taker = { count_op, count_rejected, note_gap, stats };
	uint64_t doubtful = stats->selection.doubtful;
	int err = selection_take(&stats->selection, &taker, last);

	if (stats->selection.doubt.reason)
		set_doubt(stats, stats->selection.doubt.reason);
	if (stats->selection.doubtful > doubtful)
		set_doubt(stats, DOUBT_INCOMPLETE);
	return err;
}

static void count_interrupts(struct stats *stats)
{
	struct interrupts now = {};

	interrupts_read(&now);
	for (size_t i = 0; i < stats->breakdown.nr_cpus; i++)
		stats->breakdown.cpus[i].interrupts = interrupts_between(&stats->interrupts, &now,
									 i);
	free(stats->interrupts.counts);
	stats->interrupts = now;
}

/* The date up to which the counters reach, in seconds since 1970. */
static uint64_t counted_until(const struct stats *stats)
{
	const struct store_info *info = store_info(stats->selection.store);

	if (!stats->args->input)
		return time(NULL);
	return wall_date(&info->wall, info->end_ns) / NSEC_PER_SEC;
}

/* Begins a report with the table of what has been counted since the last one. */
static void print_table(struct stats *stats, bool last)
{
	const struct store_info *info = store_info(stats->selection.store);
	struct span asked = filter_question(stats->selection.filter).time;
	struct ranking *ranking = &stats->ranking;

	report_begin(&stats->report);
	breakdown_list_cpus(&stats->breakdown, info->cpus, info->nr_cpus);
	if (stats->report.format == REPORT_PROMETHEUS) {
		const struct metrics metrics = { .nr_gaps = stats->all_gaps,
						 .complete = !stats->doubt,
						 .until = counted_until(stats),
						 .more_follow = !last };

		metrics_print(&stats->breakdown, &metrics);
		return;
	}
	for (size_t i = 0; i < stats->nr_gaps; i++)
		gap_print(&stats->gaps[i], ranking->json);
	stats->nr_gaps = 0;
	if (stats->selection.following && stats->breakdown.by == BY_CPU)
		count_interrupts(stats);
	ranking->since_ns = MAX(ranking->until_ns, MAX(asked.first, info->start_ns));
	ranking->until_ns = MAX(MIN(asked.last, info->end_ns), ranking->since_ns);
	ranking_print(ranking, &stats->breakdown);
	breakdown_clear(&stats->breakdown);
	ranking->incomplete = false;
}

static int conclude(struct stats *stats)
{
	bool interrupted = stats->follow.end == FOLLOW_SIGNAL;
	int status;

	if (count(stats, true))
		return STATUS_TROUBLE;
	selection_explain(&stats->selection);
	if (!stats->gate.totals.ops && hint_cpus(&stats->selection) && gate_asserts(&stats->gate))
		stats->doubt = stats->doubt ?: "there is no such CPU to be hit";
	print_table(stats, true);
	report_cmd(&stats->report, &stats->follow, interrupted ? "interrupted" : NULL);
	if (stats->follow.end == FOLLOW_UNLOADED)
		report_case(&stats->report, "ktext stays loaded", STATUS_TROUBLE,
			    "it was unloaded");
	status = gate_judge(&stats->gate, &stats->report, stats->doubt);
	stats->reported = true;
	if (report_end(&stats->report))
		return STATUS_TROUBLE;
	hint_subjects(&stats->selection);
	return status;
}

/* A report from an earlier run must not stand for this one, and a harness needs its cases. */
static int report_trouble(struct stats *stats)
{
	char *why = xstrdup(msg_last());

	report_begin(&stats->report);
	if (stats->report.format == REPORT_PROMETHEUS && stats->report.path)
		metrics_print(&stats->breakdown, &(struct metrics){ .nr_gaps = stats->all_gaps });
	report_cmd(&stats->report, &stats->follow, "it was not run to its end");
	report_case(&stats->report, KTAP_TROUBLE_CASE, STATUS_TROUBLE, why);
	free(why);
	return report_end(&stats->report);
}

static int open_baseline(struct stats *stats)
{
	if (!stats->baseline_path)
		return 0;
	stats->gate.baseline = baseline_open(stats->baseline_path,
					     store_info(stats->selection.store));
	return stats->gate.baseline ? 0 : -EIO;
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
		print_table(stats, false);
		if (!stats->ranking.json && !stats->report.path)
			putchar('\n');
		err = report_end(&stats->report);
	}
	follow->wake_ns = monotonic_ns() + (stats->due_ns - now);
	return err;
}

static int follow_kernel(struct stats *stats, struct args *args)
{
	struct follow *follow = &stats->follow;
	struct store *store;
	int status;

	store = store_open(NULL, selection_needs(&args->filter, 0));
	if (selection_follow(&stats->selection, store, &args->filter) || open_baseline(stats))
		return STATUS_TROUBLE;
	*follow = (struct follow){
		.capture = live_capture(store),
		.cmd = args->operands,
		.settle_ns = args->settle_ns,
		.prints = !args->nr_operands && !gate_asserts(&stats->gate) && !stats->report.path,
		.catch_up = catch_up,
	};
	report_route_cmd(&stats->report, follow);
	stats->due_ns = store_info(store)->start_ns + stats->interval_ns;
	if (stats->breakdown.by == BY_CPU)
		count_interrupts(stats);
	/* Prometheus misses what a counter has counted before it first sees it. */
	if (stats->interval_ns && stats->report.path && stats->report.format == REPORT_PROMETHEUS) {
		print_table(stats, false);
		if (report_end(&stats->report))
			return STATUS_TROUBLE;
	}

	status = follow_run(follow);
	if (follow->end == FOLLOW_FAILED)
		return STATUS_TROUBLE;
	if (follow->end == FOLLOW_UNLOADED)
		set_doubt(stats, "the module was unloaded");
	if (follow->end == FOLLOW_SIGNAL && follow->cmd[0]) {
		msg_error("interrupted before %s had ended and settled", follow->cmd[0]);
		set_doubt(stats, "the run was interrupted");
	}
	return status_worse(status, conclude(stats));
}

static void parse(struct stats *stats, struct args *args)
{
	int by = BY_SUBJECT, format = -1;
	struct gate *gate = &stats->gate;
	bool repeats = false;
	const char *problem;
	const struct option_spec options[] = {
		{ 0, "by", "WHAT", "subject (the default), cause, task, comm, cgroup or cpu",
		  .choice = &by, breakdown_by_names },
		{ 'n', "count", "N", "only the top N rows", .number = &stats->ranking.limit, 1 },
		{ 0, "interval", "TIME", "print a new table this often", &repeats,
		  .duration = &stats->interval_ns },
		{ 0, "max-ops", "N", "exit with 1 if there are more operations",
		  .number = &gate->max_ops, 0, INT64_MAX },
		{ 0, "max-cross-calls", "N", "the same for cross-calls",
		  .number = &gate->max_cross_calls, 0, INT64_MAX },
		{ 0, "max-tlb-flushes", "N", "the same for TLB flushes",
		  .number = &gate->max_tlb_flushes, 0, INT64_MAX },
		{ 0, "baseline", "FILE", "exit with 1 on a subject that this recording lacks",
		  .text = &stats->baseline_path, .once = "name one recording" },
		/* A report that is kept is not cut to the width of a terminal. */
		{ 0, "format", "FORMAT", "text, json, ktap or prometheus", &args->wide,
		  .choice = &format, report_format_names },
		{ 'o', "output", "FILE", "write the report to FILE", &args->wide,
		  .text = &stats->report.path, .once = "name one file" },
		{ 0, "force", NULL, "replace FILE even if it is no earlier report",
		  &stats->report.force },
		{},
	};

	options_parse(args, options);
	if (repeats && stats->interval_ns < INTERVAL_MIN_NS)
		usage_error(args, "--interval must be 10ms or more");
	if (repeats && format == REPORT_KTAP)
		usage_error(args, "KTAP gives one verdict: leave out --interval");
	problem = report_configure(&stats->report, format, args->json);
	if (problem)
		usage_error(args, "%s", problem);
	stats->follow.cmd = args->operands;
	stats->breakdown.by = by;
	stats->breakdown.sums_only = format == REPORT_PROMETHEUS;
	stats->ranking.json = stats->report.format == REPORT_JSON;

	if (!args->nr_operands && !repeats)
		return;
	if (args->input)
		usage_error(args, "CMD and --interval follow the running kernel: leave out -i");
	if (filter_has(&args->filter, TERM_SINCE) || filter_has(&args->filter, TERM_UNTIL))
		usage_error(args,
			    "CMD and --interval count from now: leave out --since and --until");
	follow_hold_signals();
}

static int run_stat(struct args *args)
{
	struct stats stats = { args, .ranking.limit = UINT64_MAX, .gate = GATE_OPEN };
	int status = STATUS_TROUBLE;

	parse(&stats, args);
	if (report_check(&stats.report))
		return STATUS_TROUBLE;
	if (args->nr_operands || stats.interval_ns)
		status = follow_kernel(&stats, args);
	else if (!selection_open(&stats.selection, args->input, 0, &args->filter) &&
		 !open_baseline(&stats))
		status = conclude(&stats);
	if (!stats.reported)
		report_trouble(&stats);

	selection_close(&stats.selection);
	free(stats.interrupts.counts);
	free(stats.gaps);
	breakdown_clear(&stats.breakdown);
	gate_free(&stats.gate);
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
		    "ktextctl stat --format ktap --baseline good.ktext -- ./workload\n"
		    "ktextctl stat --max-ops 0 --not --cause bpf -- ./workload\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_FILTERS | TAKES_CMD | TAKES_TIME | TAKES_WIDE,
	.prints_no_addresses = true,
	.run = run_stat,
};
