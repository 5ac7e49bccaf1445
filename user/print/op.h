/* SPDX-License-Identifier: GPL-2.0 */
/* Operations and gaps on standard output. Those that return an int give stdout_check(). */
#ifndef KTEXT_PRINT_OP_H
#define KTEXT_PRINT_OP_H

#include "base/json.h"
#include "model/event.h"

/* The members of an "op" object, for a caller that has begun it and may add more. */
void op_json_members(struct json *json, const struct op *op);
int op_json(const struct op *op);
/* An array of the CPUs that @op hit and that have all of @flags; null unless it has ended. */
void op_cpus_json(struct json *json, const char *key, const struct op *op, unsigned int flags);

/* Prints "sched_schedstats on" or the like, and returns its width. */
int op_print_subject(const struct op *op);

/* A table of operations, a line each. Start with a zeroed one. */
struct op_table {
	bool started;
	int subject_width;
	uint64_t request; /* of the line before */
};

/* Before the first line, makes room for an operation that is to come. */
void op_table_fit(struct op_table *table, const struct op *op);
/* Prints the headings, unless that has been done. */
void op_table_start(struct op_table *table);
/* An operation that follows another of its request is set under it. */
int op_print(struct op_table *table, const struct op *op);

void gap_json_members(struct json *json, const struct gap *gap);
int gap_json(const struct gap *gap);
int gap_print(const struct gap *gap);

#endif
