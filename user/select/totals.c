// SPDX-License-Identifier: GPL-2.0
/* Adds up operations for stat, and ranks the sums. */
#include <search.h>
#include <string.h>

#include "base/alloc.h"
#include "select/totals.h"

const char *const breakdown_by_names[] = {
	"subject", "cause", "task", "cpu", "cgroup", "comm", NULL
};

static int by_key(const void *left, const void *right)
{
	const struct breakdown_row *a = left, *b = right;
	int order = a->name && b->name ? strcmp(a->name, b->name) : !a->name - !b->name;

	return order ?: compare_u64(a->number, b->number);
}

static struct breakdown_row *row_of(struct breakdown *breakdown, const struct op *op)
{
	struct breakdown_row key = { .number = op->cause, .cause = op->cause }, *row, **found;

	if (breakdown->by == BY_TASK) {
		key.name = (char *)op->task.comm;
		key.number = op->task.pid;
	} else if (breakdown->by == BY_CGROUP || breakdown->by == BY_COMM) {
		key.name = (char *)(breakdown->by == BY_COMM ? op->task.comm : op->cgroup);
		key.number = 0;
	} else if (breakdown->by == BY_SUBJECT && op->subject) {
		/* One row for a tracepoint's key and its call. */
		key.name = (char *)op->subject;
		key.number = 0;
	}
	found = tfind(&key, &breakdown->tree, by_key);
	if (found)
		return *found;

	row = xmemdup(&key, sizeof(key));
	row->name = xstrdup(key.name);
	xcheck(tsearch(row, &breakdown->tree, by_key));
	*array_push(breakdown->rows, breakdown->nr_rows) = row;
	return row;
}

/* @counter is the offset of the member of struct breakdown_cpu that the hits go to. */
static void add_cpus(struct breakdown *breakdown, const struct ktext_cpus *runs, size_t nr,
		     size_t counter)
{
	for (const struct ktext_cpus *run = runs; nr; run++, nr--) {
		size_t end = (size_t)run->first + run->count;

		if (end > KERNEL_CPUS_MAX) {
			breakdown->cpus_uncertain = true;
			continue;
		}
		while (breakdown->nr_cpus < end)
			array_push(breakdown->cpus, breakdown->nr_cpus)->interrupts = UNKNOWN;
		for (size_t i = run->first; i < end; i++) {
			struct breakdown_cpu *cpu = &breakdown->cpus[i];

			cpu->listed = true;
			cpu->flags |= run->flags;
			*(uint64_t *)((char *)cpu + counter) += run->hits;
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
	totals->tlb_flushes += op->tlb_flushes;
	totals->uncounted += op_may_have_flushed(op);
}

void breakdown_add(struct breakdown *breakdown, const struct op *op)
{
	struct breakdown_row *row;

	totals_add(&breakdown->totals, op);
	if (breakdown->by == BY_CPU) {
		breakdown->cpus_uncertain |= !op->ended;
		add_cpus(breakdown, op->cpus, op->nr_cpus,
			 offsetof(struct breakdown_cpu, cross_calls));
		add_cpus(breakdown, op->flushed_cpus, op->nr_flushed_cpus,
			 offsetof(struct breakdown_cpu, tlb_flushes));
		for (uint64_t cpu = 0; (cpu = op_next_cpu(op, cpu, 0)) < breakdown->nr_cpus; cpu++)
			breakdown->cpus[cpu].ops++;
		return;
	}
	row = row_of(breakdown, op);
	row->mixed |= row->cause != op->cause;
	totals_add(&row->totals, op);
	if (op->ended && !breakdown->sums_only)
		*array_push(row->durations, row->nr_durations) = op->duration_ns;
}

void breakdown_reject(struct breakdown *breakdown, const struct op *op)
{
	breakdown->cpus_uncertain |= !op->ended;
	breakdown_list_cpus(breakdown, op->cpus, op->nr_cpus);
	breakdown_list_cpus(breakdown, op->flushed_cpus, op->nr_flushed_cpus);
}

void breakdown_list_causes(struct breakdown *breakdown)
{
	for (uint32_t cause = 0; breakdown->by == BY_CAUSE && cause <= KTEXT_CAUSE_ALTERNATIVE;
	     cause++)
		row_of(breakdown, &(struct op){ .cause = cause });
}

void breakdown_list_cpus(struct breakdown *breakdown, const struct ktext_cpus *cpus, size_t nr)
{
	if (breakdown->by == BY_CPU)
		add_cpus(breakdown, cpus, nr, offsetof(struct breakdown_cpu, rejected_calls));
}

static int by_rank(const void *left, const void *right)
{
	const struct breakdown_row *a = *(struct breakdown_row *const *)left;
	const struct breakdown_row *b = *(struct breakdown_row *const *)right;

	if (a->totals.ops != b->totals.ops)
		return compare_u64(b->totals.ops, a->totals.ops);
	return compare_u64(b->totals.cross_calls, a->totals.cross_calls) ?: by_key(a, b);
}

void breakdown_rank(struct breakdown *breakdown)
{
	array_sort(breakdown->rows, breakdown->nr_rows, by_rank);
	for (size_t i = 0; i < breakdown->nr_rows; i++)
		array_sort(breakdown->rows[i]->durations, breakdown->rows[i]->nr_durations,
			   compare_u64_at);
}

uint64_t breakdown_percentile(const struct breakdown_row *row, unsigned int percent)
{
	size_t rank = (row->nr_durations * percent + 99) / 100;

	return rank ? row->durations[rank - 1] : UNKNOWN;
}

uint64_t breakdown_other_interrupts(const struct breakdown *breakdown,
				    const struct breakdown_cpu *cpu)
{
	uint64_t text = cpu->cross_calls + cpu->tlb_flushes + cpu->rejected_calls;

	if (cpu->interrupts == UNKNOWN || breakdown->cpus_uncertain)
		return UNKNOWN;
	/* An idle CPU that polls takes its cross-calls without an interrupt. */
	return cpu->interrupts > text ? cpu->interrupts - text : 0;
}

static void free_row(void *node)
{
	struct breakdown_row *row = node;

	free(row->name);
	free(row->durations);
	free(row);
}

void breakdown_clear(struct breakdown *breakdown)
{
	tdestroy(breakdown->tree, free_row);
	free(breakdown->rows);
	free(breakdown->cpus);
	*breakdown = (struct breakdown){ .by = breakdown->by };
}
