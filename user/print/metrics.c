// SPDX-License-Identifier: GPL-2.0
/* Prints a counter for each sum, with a sample for each row or CPU. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/when.h"
#include "print/metrics.h"

static const struct counter {
	const char *name, *help;
	size_t in_totals;
	size_t in_cpu; /* 0 if CPUs have no such sum */
} counters[] = {
	{ "operations", "Operations on the kernel's code.", offsetof(struct totals, ops),
	  offsetof(struct breakdown_cpu, ops) },
	{ "sites", "Sites that they patched.", offsetof(struct totals, sites) },
	{ "cross_calls", "Cross-calls that they sent.", offsetof(struct totals, cross_calls),
	  offsetof(struct breakdown_cpu, cross_calls) },
	{ "tlb_flushes", "TLB flushes that they sent.", offsetof(struct totals, tlb_flushes),
	  offsetof(struct breakdown_cpu, tlb_flushes) },
	{ "duration_seconds", "The time that they took.", offsetof(struct totals, duration_ns) },
};

static uint64_t member(const void *object, size_t offset)
{
	return *(const uint64_t *)((const char *)object + offset);
}

/* The name is first made safe for a terminal, which also leaves only valid UTF-8. */
static void put_label(const char *label, const char *name)
{
	char *text = NULL;
	size_t len;
	FILE *out = xcheck(open_memstream(&text, &len));

	text_put(out, name ?: "");
	text = xcheck(fclose(out) ? NULL : text);
	printf("%s=\"", label);
	for (const char *at = text; *at; at++)
		printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	putchar('"');
	free(text);
}

static void put_row(const struct counter *counter, enum breakdown_by by,
		    const struct breakdown_row *row)
{
	uint64_t value = member(&row->totals, counter->in_totals);

	printf("ktext_%s_total{", counter->name);
	if (by == BY_CAUSE || (by == BY_SUBJECT && !row->name))
		put_label("cause", cause_name(row->cause));
	else
		put_label(breakdown_by_names[by == BY_TASK ? BY_COMM : by], row->name);
	if (by == BY_TASK)
		printf(",pid=\"%" PRIu32 "\"", row->number);
	if (counter->in_totals == offsetof(struct totals, duration_ns))
		printf("} %" PRIu64 ".%09" PRIu64 "\n", value / NSEC_PER_SEC, value % NSEC_PER_SEC);
	else
		printf("} %" PRIu64 "\n", value);
}

static void put_heading(const char *name, const char *ending, const char *help)
{
	printf("# HELP ktext_%s%s %s\n", name, ending, help);
	printf("# TYPE ktext_%s%s %s\n", name, ending, *ending ? "counter" : "gauge");
}

void metrics_print(struct breakdown *breakdown, uint64_t nr_gaps, bool complete)
{
	breakdown_rank(breakdown);
	for (const struct counter *c = counters; c < counters + ARRAY_SIZE(counters); c++) {
		if ((breakdown->by == BY_CPU && !c->in_cpu) ||
		    (breakdown->totals.uncounted &&
		     c->in_totals == offsetof(struct totals, tlb_flushes)))
			continue;
		put_heading(c->name, "_total", c->help);
		for (size_t i = 0; i < breakdown->nr_rows; i++)
			put_row(c, breakdown->by, breakdown->rows[i]);
		for (size_t i = 0; i < breakdown->nr_cpus; i++)
			if (breakdown->cpus[i].listed)
				printf("ktext_%s_total{cpu=\"%zu\"} %" PRIu64 "\n", c->name, i,
				       member(&breakdown->cpus[i], c->in_cpu));
	}
	put_heading("gaps", "_total", "Gaps in the history.");
	printf("ktext_gaps_total %" PRIu64 "\n", nr_gaps);
	put_heading("complete", "", "Whether the counters have every operation.");
	printf("ktext_complete %d\n", complete);
}
