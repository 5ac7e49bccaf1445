/* SPDX-License-Identifier: GPL-2.0 */
/* Where two texts of the same addresses differ, in whole instructions. */
#ifndef KTEXT_CHECK_DIFFERENCE_H
#define KTEXT_CHECK_DIFFERENCE_H

#include "replay/replay.h"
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

/*
 * Prepares two empty texts that hold @addr, with enough before and after it to decode its
 * instructions. @after gets @writers. The caller frees both.
 */
void difference_texts_init(struct addrmap *map, uint64_t seq, struct span addr,
			   struct excerpt *before, struct excerpt *after, bool writers);

#endif
