/* SPDX-License-Identifier: GPL-2.0 */
/* Where two texts of the same addresses differ, in whole instructions. */
#ifndef KTEXT_CHECK_DIFFERENCE_H
#define KTEXT_CHECK_DIFFERENCE_H

#include "replay/excerpt.h"
#include "symbols/location.h"

/* Offsets are into both texts. */
struct difference {
	const struct arch *arch;
	const struct excerpt *before;
	const struct excerpt *after;
	size_t start, end; /* the instructions */
	size_t first, last; /* the bytes in them that differ, both included */
};

typedef int (*difference_fn)(const struct difference *difference, void *arg);

/*
 * Calls @fn for the bytes that are known in both texts and differ. Stops at, and
 * returns, a result that is not 0. @map at @seq says where decoding can begin.
 */
int differences_each(struct addrmap *map, uint64_t seq, const struct excerpt *before,
		     const struct excerpt *after, difference_fn fn, void *arg);

/* Where a text should begin so that the instruction at @addr can be found. */
uint64_t difference_lead_in(struct addrmap *map, uint64_t seq, uint64_t addr);

#endif
