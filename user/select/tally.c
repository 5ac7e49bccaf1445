// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <string.h>

#include "alloc.h"
#include "select/tally.h"

const char *const tally_by_names[] = { "subject", "cause", "task", "cpu", NULL };

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_key(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;
	int order = a->name && b->name ? strcmp(a->name, b->name) : !a->name - !b->name;

	return order ?: compare(a->number, b->number);
}

static struct tally_row *row_of(struct tally *tally, const struct op *op)
{
	struct tally_row key = { .number = op->cause, .cause = op->cause }, *row, **found;

	if (tally->by == BY_TASK) {
		key.name = (char *)op->task.comm;
		key.number = op->task.pid;
	} else if (tally->by == BY_SUBJECT && op->subject) {
		/* One row for a tracepoint's key and its call. */
		key.name = (char *)op->subject;
		key.number = 0;
	}
	found = tfind(&key, &tally->tree, by_key);
	if (found)
		return *found;

	row = xmemdup(&key, sizeof(key));
	row->name = xstrdup(key.name);
	xcheck(tsearch(row, &tally->tree, by_key));
	tally->rows = xgrow(tally->rows, &tally->rows_room, tally->nr_rows + 1, sizeof(void *));
	tally->rows[tally->nr_rows++] = row;
	return row;
}

static void add_cpus(struct tally *tally, const struct ktext_cpus *runs, size_t nr, bool counted)
{
	for (const struct ktext_cpus *run = runs; nr; run++, nr--) {
		size_t end = (size_t)run->first + run->count;

		if (end > KERNEL_CPUS_MAX) {
			tally->cpus_uncertain = true;
			continue;
		}
		tally->cpus = xgrow(tally->cpus, &tally->cpus_room, end, sizeof(*tally->cpus));
		while (tally->nr_cpus < end)
			tally->cpus[tally->nr_cpus++].interrupts = UNKNOWN;
		for (size_t i = run->first; i < end; i++) {
			struct tally_cpu *cpu = &tally->cpus[i];

			cpu->listed = true;
			cpu->flags |= run->flags;
			if (counted) {
				cpu->ops += !!run->hits;
				cpu->cross_calls += run->hits;
			} else {
				cpu->rejected_calls += run->hits;
			}
		}
	}
}

void totals_add(struct totals *totals, const struct op *op)
{
	totals->ops++;
	if (!op->ended) {
		totals->unfinished++;
		return;
	}
	totals->sites += op->sites;
	totals->sync_rounds += op->sync_rounds;
	totals->cross_calls += op->cross_calls;
	totals->duration_ns += op->duration_ns;
}

void tally_add(struct tally *tally, const struct op *op)
{
	struct tally_row *row;

	totals_add(&tally->totals, op);
	if (tally->by == BY_CPU) {
		tally->cpus_uncertain |= !op->ended;
		add_cpus(tally, op->cpus, op->nr_cpus, true);
		return;
	}
	row = row_of(tally, op);
	row->mixed |= row->cause != op->cause;
	totals_add(&row->totals, op);
	if (op->ended) {
		row->durations = xgrow(row->durations, &row->room, row->nr_durations + 1,
				       sizeof(*row->durations));
		row->durations[row->nr_durations++] = op->duration_ns;
	}
}

void tally_reject(struct tally *tally, const struct op *op)
{
	tally->cpus_uncertain |= !op->ended;
	tally_list_cpus(tally, op->cpus, op->nr_cpus);
}

void tally_list_cpus(struct tally *tally, const struct ktext_cpus *cpus, size_t nr)
{
	if (tally->by == BY_CPU)
		add_cpus(tally, cpus, nr, false);
}

static int by_rank(const void *left, const void *right)
{
	const struct tally_row *a = *(struct tally_row *const *)left;
	const struct tally_row *b = *(struct tally_row *const *)right;

	if (a->totals.ops != b->totals.ops)
		return compare(b->totals.ops, a->totals.ops);
	return compare(b->totals.cross_calls, a->totals.cross_calls) ?: by_key(a, b);
}

static int by_value(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

void tally_rank(struct tally *tally)
{
	if (tally->nr_rows)
		qsort(tally->rows, tally->nr_rows, sizeof(void *), by_rank);
	for (size_t i = 0; i < tally->nr_rows; i++) {
		struct tally_row *row = tally->rows[i];

		if (row->nr_durations)
			qsort(row->durations, row->nr_durations, sizeof(*row->durations), by_value);
	}
}

uint64_t tally_percentile(const struct tally_row *row, unsigned int percent)
{
	size_t rank = (row->nr_durations * percent + 99) / 100;

	return rank ? row->durations[rank - 1] : UNKNOWN;
}

uint64_t tally_other_interrupts(const struct tally *tally, const struct tally_cpu *cpu)
{
	uint64_t text = cpu->cross_calls + cpu->rejected_calls;

	if (cpu->interrupts == UNKNOWN || tally->cpus_uncertain)
		return UNKNOWN;
	/* An idle CPU that polls takes its cross-calls without an interrupt. */
	return cpu->interrupts > text ? cpu->interrupts - text : 0;
}

static void free_row(void *node)
{
	struct tally_row *row = node;

	free(row->name);
	free(row->durations);
	free(row);
}

void tally_clear(struct tally *tally)
{
	tdestroy(tally->tree, free_row);
	free(tally->rows);
	free(tally->cpus);
	*tally = (struct tally){ .by = tally->by };
}
