/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the regions at an address and a position, however often that address was reused. */
#ifndef KTEXT_SYMBOLS_REGION_INDEX_H
#define KTEXT_SYMBOLS_REGION_INDEX_H

#include "model/event.h"

/* Start with a zeroed one. */
struct region_index {
	bool by_time; /* lives are measured by born_ns and died_ns, and not by positions */
	struct life *pending;
	size_t nr_pending;
	struct run *runs;
	size_t nr_runs;
};

typedef int (*region_fn)(void *arg, const struct region *region);

/* Whether @a and @b, two states of a region, belong in the same place. Its death does not matter. */
bool region_index_same_place(const struct region *a, const struct region *b);

/* @region must last until the index is cleared. Add it again whenever its place changes. */
void region_index_add(struct region_index *index, const struct region *region);
void region_index_clear(struct region_index *index);

/*
 * Calls @fn for each region whose code or mapping meets @addr, and that lives at @seq unless that
 * is UNKNOWN. Stops at, and returns, the first result that is not 0.
 */
int region_index_each(struct region_index *index, struct span addr, uint64_t seq, region_fn fn,
		      void *arg);

#endif
