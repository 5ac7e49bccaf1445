// SPDX-License-Identifier: GPL-2.0
/* Prints stat's table of rows or of CPUs, and its line of totals. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "base/when.h"
#include "model/event.h"
#include "print/ranking.h"

static double rate(const struct ranking *ranking, uint64_t count)
{
	uint64_t ns = ranking->until_ns - ranking->since_ns;

	return ns ? (double)count * NSEC_PER_SEC / (double)ns : 0;
}

static void totals_json(struct json *json, const struct ranking *ranking,
			const struct totals *totals)
{
	json_uint(json, "ops", totals->ops);
	json_double(json, "ops_per_second", rate(ranking, totals->ops), 6);
	json_uint(json, "unfinished", totals->unfinished);
	json_uint(json, "sites", totals->sites);
	json_uint(json, "sync_rounds", totals->sync_rounds);
	json_uint(json, "cross_calls", totals->cross_calls);
	json_uint(json, "duration_ns", totals->duration_ns);
	json_uint(json, "tlb_flushes", totals->uncounted ? UNKNOWN : totals->tlb_flushes);
}

static void row_json(const struct ranking *ranking, enum breakdown_by by,
		     const struct breakdown_row *row)
{
	struct json json;

	json_begin(&json, "stat");
	json_string(&json, "by", breakdown_by_names[by]);
	if (by == BY_SUBJECT || by == BY_CGROUP || by == BY_COMM)
		json_string(&json, breakdown_by_names[by], row->name);
	if (by == BY_TASK) {
		json_uint(&json, "pid", row->name ? row->number : UNKNOWN);
		json_string(&json, "comm", row->name);
	}
	json_string(&json, "cause", row->mixed ? NULL : cause_name(row->cause));
	totals_json(&json, ranking, &row->totals);
	json_uint(&json, "p50_ns", breakdown_percentile(row, 50));
	json_uint(&json, "p90_ns", breakdown_percentile(row, 90));
	json_uint(&json, "p99_ns", breakdown_percentile(row, 99));
	json_uint(&json, "max_ns", breakdown_percentile(row, 100));
	json_end(&json);
}

static void print_row(const struct ranking *ranking, enum breakdown_by by,
		      const struct breakdown_row *row)
{
	char p50[TEXT_NUMBER_MAX], p99[TEXT_NUMBER_MAX], max[TEXT_NUMBER_MAX];

	printf("%6" PRIu64 " %8.2f %7" PRIu64 " %7" PRIu64 " %6s %6s %6s  ", row->totals.ops,
	       rate(ranking, row->totals.ops), row->totals.sites, row->totals.cross_calls,
	       text_duration(p50, breakdown_percentile(row, 50)),
	       text_duration(p99, breakdown_percentile(row, 99)),
	       text_duration(max, breakdown_percentile(row, 100)));
	text_pad(stdout, row->mixed ? "(several)" : cause_name(row->cause),
		 by == BY_CAUSE ? 0 : 13);
	if (by != BY_CAUSE)
		text_put(stdout, row->name ?: "(unnamed)");
	if (by == BY_TASK && row->name)
		printf("[%" PRIu32 "]", row->number);
	putchar('\n');
}

static void list_rows(const struct ranking *ranking, const struct breakdown *breakdown)
{
	static const char *const last_columns[] = {
		[BY_SUBJECT] = "CAUSE        SUBJECT", [BY_CAUSE] = "CAUSE",
		[BY_TASK] = "CAUSE        TASK",       [BY_CGROUP] = "CAUSE        CGROUP",
		[BY_COMM] = "CAUSE        COMM",
	};

	if (!ranking->json && breakdown->nr_rows)
		printf("%s%6s %8s %7s %7s %6s %6s %6s  %s%s\n", color(COLOR_BOLD), "OPS", "OPS/S",
		       "SITES", "XCALLS", "P50", "P99", "MAX", last_columns[breakdown->by],
		       color(COLOR_RESET));
	for (size_t i = 0; i < breakdown->nr_rows && i < ranking->limit; i++) {
		if (ranking->json)
			row_json(ranking, breakdown->by, breakdown->rows[i]);
		else
			print_row(ranking, breakdown->by, breakdown->rows[i]);
	}
}

static void cpu_json(const struct ranking *ranking, const struct breakdown *breakdown,
		     const struct breakdown_cpu *cpu)
{
	struct json json;

	json_begin(&json, "stat");
	json_string(&json, "by", breakdown_by_names[BY_CPU]);
	json_uint(&json, "cpu", cpu - breakdown->cpus);
	json_bool(&json, "isolated", cpu->flags & KTEXT_CPUS_ISOLATED);
	json_bool(&json, "nohz_full", cpu->flags & KTEXT_CPUS_NOHZ_FULL);
	json_uint(&json, "ops", cpu->ops);
	json_double(&json, "ops_per_second", rate(ranking, cpu->ops), 6);
	json_uint(&json, "cross_calls", cpu->cross_calls);
	json_uint(&json, "call_interrupts", cpu->interrupts);
	json_uint(&json, "other_interrupts", breakdown_other_interrupts(breakdown, cpu));
	json_uint(&json, "tlb_flushes", breakdown->totals.uncounted ? UNKNOWN : cpu->tlb_flushes);
	json_end(&json);
}

static void print_cpu(const struct ranking *ranking, const struct breakdown *breakdown,
		      const struct breakdown_cpu *cpu, bool interrupts)
{
	char all[TEXT_NUMBER_MAX], other[TEXT_NUMBER_MAX];

	printf("%4td %6" PRIu64 " %8.2f %8" PRIu64, cpu - breakdown->cpus, cpu->ops,
	       rate(ranking, cpu->ops), cpu->cross_calls);
	if (interrupts)
		printf(" %8s %8s", text_number(all, cpu->interrupts),
		       text_number(other, breakdown_other_interrupts(breakdown, cpu)));
	if (breakdown->totals.tlb_flushes)
		printf(" %8" PRIu64, cpu->tlb_flushes);
	printf("%s%s%s\n", cpu->flags ? " " : "",
	       cpu->flags & KTEXT_CPUS_ISOLATED ? " isolated" : "",
	       cpu->flags & KTEXT_CPUS_NOHZ_FULL ? " nohz_full" : "");
}

static int by_cross_calls(const void *left, const void *right)
{
	const struct breakdown_cpu *a = *(const struct breakdown_cpu *const *)left;
	const struct breakdown_cpu *b = *(const struct breakdown_cpu *const *)right;

	return compare_u64(b->cross_calls, a->cross_calls) ?: (a > b) - (a < b);
}

static void list_cpus(const struct ranking *ranking, const struct breakdown *breakdown)
{
	const struct breakdown_cpu **order = xcalloc(breakdown->nr_cpus, sizeof(void *));
	bool interrupts = false;
	size_t nr = 0;

	for (size_t i = 0; i < breakdown->nr_cpus; i++) {
		if (breakdown->cpus[i].listed)
			order[nr++] = &breakdown->cpus[i];
		interrupts |= breakdown->cpus[i].interrupts != UNKNOWN;
	}
	qsort(order, nr, sizeof(void *), by_cross_calls);
	if (!ranking->json && nr)
		printf("%s%4s %6s %8s %8s%s%s%s\n", color(COLOR_BOLD), "CPU", "OPS", "OPS/S",
		       "XCALLS", interrupts ? "      CAL NOT-TEXT" : "",
		       breakdown->totals.tlb_flushes ? "  FLUSHES" : "", color(COLOR_RESET));
	for (size_t i = 0; i < nr && i < ranking->limit; i++) {
		if (ranking->json)
			cpu_json(ranking, breakdown, order[i]);
		else
			print_cpu(ranking, breakdown, order[i], interrupts);
	}
	free(order);
}

static void total_json(const struct ranking *ranking, const struct totals *totals)
{
	struct json json;

	json_begin(&json, "total");
	json_uint(&json, "since_ns", ranking->since_ns);
	json_uint(&json, "until_ns", ranking->until_ns);
	totals_json(&json, ranking, totals);
	json_bool(&json, "complete", !ranking->incomplete && !totals->unfinished);
	json_end(&json);
}

static void print_total(const struct ranking *ranking, const struct totals *totals)
{
	char length[TEXT_NUMBER_MAX], since[TEXT_NUMBER_MAX];

	if (totals->tlb_flushes)
		printf("%" PRIu64 " TLB flush%s, besides the cross-calls\n", totals->tlb_flushes,
		       totals->tlb_flushes == 1 ? "" : "es");
	printf("%s%" PRIu64 " operation%s, %" PRIu64 " site%s and %" PRIu64
	       " cross-call%s in %s from %s",
	       ranking->incomplete ? "at least " : "", totals->ops, text_plural(totals->ops),
	       totals->sites, text_plural(totals->sites), totals->cross_calls,
	       text_plural(totals->cross_calls),
	       text_duration(length, ranking->until_ns - ranking->since_ns),
	       text_time(since, ranking->since_ns));
	if (totals->unfinished)
		printf(", without the cost of %" PRIu64 " unfinished", totals->unfinished);
	putchar('\n');
}

void ranking_print(const struct ranking *ranking, struct breakdown *breakdown)
{
	breakdown_rank(breakdown);
	if (breakdown->by == BY_CPU)
		list_cpus(ranking, breakdown);
	else
		list_rows(ranking, breakdown);
	if (ranking->json)
		total_json(ranking, &breakdown->totals);
	else
		print_total(ranking, &breakdown->totals);
}
