// SPDX-License-Identifier: GPL-2.0
/*
 * Prints a counter for each sum, with a sample for each row or CPU. Prometheus takes the first
 * sample of a series as its starting point, and so misses whatever that has counted. Every cause
 * and CPU is therefore there from the start, and any other series is 0 in its first report.
 */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/when.h"
#include "print/ranking.h"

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

/* Whether @text starts like an escape that a label may have, such as \x1b but not \x2d. */
static bool reads_as_escape(const char *text)
{
	unsigned long byte;

	if (strncmp(text, "\\x", 2) != 0 || strspn(text + 2, "0123456789abcdef") < 2)
		return false;
	byte = strtoul((char[]){ text[2], text[3], '\0' }, NULL, 16);
	return byte < ' ' || byte > '~' || byte == '\\';
}

/*
 * Makes @name safe for a terminal, which also leaves only valid UTF-8. Two names must not give
 * one label, so a backslash that could be misread is escaped, and an empty name is \x00.
 */
static void put_name(FILE *out, const char *name)
{
	if (!*name)
		fputs("\\x00", out);
	while (*name) {
		char *piece;

		if (reads_as_escape(name)) {
			fputs("\\x5c", out);
			name++;
		}
		piece = xcheck(strndup(name, 1 + strcspn(name + 1, "\\")));
		text_put(out, piece);
		name += strlen(piece);
		free(piece);
	}
}

static void put_label(const char *label, const char *name)
{
	char *text = NULL;
	size_t len;
	FILE *out = xcheck(open_memstream(&text, &len));

	if (name)
		put_name(out, name);
	text = xcheck(fclose(out) ? NULL : text);
	printf("%s=\"", label);
	for (const char *at = text; *at; at++)
		printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	putchar('"');
	free(text);
}

static void put_row(const struct counter *counter, enum breakdown_by by,
		    const struct breakdown_row *row, bool more_follow)
{
	uint64_t value = more_follow && !row->announced ? 0 :
							  member(&row->totals, counter->in_totals);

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

void metrics_print(struct breakdown *breakdown, const struct metrics *metrics)
{
	breakdown_list_causes(breakdown);
	breakdown_rank(breakdown);
	for (const struct counter *c = counters; c < counters + ARRAY_SIZE(counters); c++) {
		if ((breakdown->by == BY_CPU && !c->in_cpu) ||
		    (breakdown->totals.uncounted &&
		     c->in_totals == offsetof(struct totals, tlb_flushes)))
			continue;
		put_heading(c->name, "_total", c->help);
		for (size_t i = 0; i < breakdown->nr_rows; i++)
			put_row(c, breakdown->by, breakdown->rows[i], metrics->more_follow);
		for (size_t i = 0; i < breakdown->nr_cpus; i++)
			if (breakdown->cpus[i].listed)
				printf("ktext_%s_total{cpu=\"%zu\"} %" PRIu64 "\n", c->name, i,
				       member(&breakdown->cpus[i], c->in_cpu));
	}
	for (size_t i = 0; i < breakdown->nr_rows; i++)
		breakdown->rows[i]->announced = true;
	put_heading("gaps", "_total", "Gaps in the history.");
	printf("ktext_gaps_total %" PRIu64 "\n", metrics->nr_gaps);
	put_heading("complete", "", "Whether the counters have every operation.");
	printf("ktext_complete %d\n", metrics->complete);
	put_heading("timestamp_seconds", "", "The time up to which the counters reach.");
	printf("ktext_timestamp_seconds %" PRIu64 "\n", metrics->until);
}
