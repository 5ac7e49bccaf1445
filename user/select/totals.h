/* SPDX-License-Identifier: GPL-2.0 */
/* Operations added up by subject, cause, task, CPU or cgroup. */
#ifndef KTEXT_SELECT_TOTALS_H
#define KTEXT_SELECT_TOTALS_H

#include "model/event.h"

enum breakdown_by {
	BY_SUBJECT,
	BY_CAUSE,
	BY_TASK,
	BY_CPU,
	BY_CGROUP,
	BY_COMM
};

/* Their names, ended by NULL. */
extern const char *const breakdown_by_names[];

struct totals {
	uint64_t ops;
	uint64_t unfinished; /* of @ops, those whose cost is not in the rest */
	uint64_t sites;
	uint64_t sync_rounds;
	uint64_t cross_calls;
	uint64_t duration_ns;
	uint64_t tlb_flushes;
	uint64_t uncounted; /* of @ops, those that ended and may have sent more flushes */
};

struct breakdown_row {
	char *name; /* the subject, the comm or the cgroup; NULL if unknown */
	uint32_t number; /* the pid, or the cause where there is no name */
	uint32_t cause;
	bool mixed; /* its operations have several causes */
	bool announced; /* a report of metrics has had its series */
	struct totals totals;
	uint64_t *durations;
	size_t nr_durations;
};

struct breakdown_cpu {
	bool listed; /* it was online, or hit */
	uint16_t flags; /* KTEXT_CPUS_* */
	uint64_t ops; /* that hit it */
	uint64_t cross_calls;
	uint64_t tlb_flushes;
	uint64_t rejected_calls; /* of both kinds, from operations that the filters left out */
	uint64_t interrupts; /* of the call-function kind; UNKNOWN unless the caller sets it */
};

/* Start with a zeroed one, and set @by. */
struct breakdown {
	enum breakdown_by by;
	bool sums_only; /* it keeps no durations, and so does not grow with the operations */
	struct totals totals;
	struct breakdown_row **rows;
	size_t nr_rows;
	struct breakdown_cpu *cpus; /* by number; for BY_CPU, which has no rows */
	size_t nr_cpus;
	bool cpus_uncertain; /* some operation's hits are not known */
	void *tree;
};

void totals_add(struct totals *totals, const struct op *op);

void breakdown_add(struct breakdown *breakdown, const struct op *op);
/* For an operation that is not counted, but whose interrupts were a text change's. */
void breakdown_reject(struct breakdown *breakdown, const struct op *op);
/* Gives each cause a row even if it has no operation. */
void breakdown_list_causes(struct breakdown *breakdown);
/* Lists CPUs even if nothing hits them. */
void breakdown_list_cpus(struct breakdown *breakdown, const struct ktext_cpus *cpus, size_t nr);

/* Sorts the rows, those with most operations first, and readies the percentiles. */
void breakdown_rank(struct breakdown *breakdown);
/* By the nearest rank; UNKNOWN if none of its operations has ended. */
uint64_t breakdown_percentile(const struct breakdown_row *row, unsigned int percent);
/* The interrupts of @cpu that were no text change, or UNKNOWN. */
uint64_t breakdown_other_interrupts(const struct breakdown *breakdown,
				    const struct breakdown_cpu *cpu);

/* Frees what it holds, and leaves it empty. */
void breakdown_clear(struct breakdown *breakdown);

#endif
