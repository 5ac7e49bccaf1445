/* SPDX-License-Identifier: GPL-2.0 */
/* Operations and gaps on standard output. Those that return an int give stdout_check(). */
#ifndef KTEXT_PRINT_OP_H
#define KTEXT_PRINT_OP_H

#include "model/fields.h"

int op_json(const struct op *op);

/* A table of operations, a line each. Start with a zeroed one. */
struct op_table {
	bool started;
	int subject_width;
	uint64_t request; /* of the line before */
};

/* Widens the table for an operation that is to come. Call it before the first line. */
void op_table_fit(struct op_table *table, const struct op *op);
/* Prints the headings, unless that has been done. */
void op_table_start(struct op_table *table);
/* An operation that follows another of the same request is indented under it. */
int op_print(struct op_table *table, const struct op *op);

int gap_json(const struct gap *gap);
int gap_print(const struct gap *gap);

#endif
