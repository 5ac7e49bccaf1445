/* SPDX-License-Identifier: GPL-2.0 */
/* The tables of a cut. Errors are as in store.h. */
#ifndef KTEXT_REPLAY_CUT_TABLES_H
#define KTEXT_REPLAY_CUT_TABLES_H

#include "store/writer.h"

/* Start with a zeroed one, and set the first three members. */
struct cut_tables {
	struct store *store;
	struct writer *writer;
	struct span seq; /* the first and the last position of the cut */
	void *keys; /* a tsearch() tree */
};

/* Takes note of each operation that the cut leaves out, in the order of their ids. */
void cut_tables_leave_out(struct cut_tables *tables, const struct op *op, bool is_later);

int cut_tables_write(struct cut_tables *tables, uint64_t object);
void cut_tables_free(struct cut_tables *tables);

#endif
