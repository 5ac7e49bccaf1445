/* SPDX-License-Identifier: GPL-2.0 */
/* The limits and the baseline that stat holds operations against, and its verdict on each. */
#ifndef KTEXT_COMMANDS_GATE_H
#define KTEXT_COMMANDS_GATE_H

#include "print/report.h"
#include "select/baseline.h"
#include "select/totals.h"

#define OFFENDERS_MAX 100

/* A limit that was not given is UNKNOWN. */
struct gate {
	uint64_t max_ops, max_cross_calls, max_tlb_flushes;
	struct baseline *baseline;

	struct totals totals;
	struct breakdown new_subjects;
	struct op *offenders[OFFENDERS_MAX];
	uint64_t nr_offenders;
};

#define GATE_OPEN ((struct gate){ UNKNOWN, UNKNOWN, UNKNOWN, .new_subjects.sums_only = true })

bool gate_asserts(const struct gate *gate);
void gate_count(struct gate *gate, const struct op *op);

/*
 * Prints the verdicts as part of @report, and returns an enum status. @doubt says why operations
 * may be missing, or is NULL.
 */
int gate_judge(struct gate *gate, struct report *report, const char *doubt);
void gate_free(struct gate *gate);

#endif
