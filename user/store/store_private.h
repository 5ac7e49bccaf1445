/* SPDX-License-Identifier: GPL-2.0 */
/* What the files behind store.h share. */
#ifndef KTEXT_STORE_STORE_PRIVATE_H
#define KTEXT_STORE_STORE_PRIVATE_H

#include "store/directory.h"
#include "store/pack.h"

/* A birth, a death or a gap's end, which changes the text as a batch does. */
struct mark {
	uint64_t seq; /* the position after it */
	uint64_t ns;
	uint64_t since_ns; /* when a gap began; else UNKNOWN */
};

/* Regions and gaps, which are few enough to be read whole. */
struct lifetimes {
	size_t nr_blocks; /* that it was made from */
	struct bytes regions, listings, gaps, marks;
	struct lifetimes *older; /* a caller may still hold its arrays */
};

struct store {
	struct store_info info;
	struct directory directory;
	struct live *live;
	struct lifetimes *lifetimes;

	/* What store_op() has lent. */
	struct block *op_block;
	struct arrays op_arrays;
};

/* Brings @store->lifetimes up to date. */
int lifetimes_load(struct store *store);
void lifetimes_free(struct store *store);

/*
 * The last batch whose time (or, unless @by_time, position) is at most @value.
 * Returns 1, or 0 if there is none.
 */
int batch_before(struct store *store, bool by_time, uint64_t value, struct batch_head *head);

/* Fills in the info of a history that has no file, and makes it live. */
int live_open(struct store *store, unsigned int needs);
void live_close(struct store *store);
/* Fetches a table if need be, and narrows @blocks to the places in the list that may show it. */
int live_table(struct store *store, uint64_t object, enum ktext_table which, struct span *blocks);

#endif
