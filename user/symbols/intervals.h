/* SPDX-License-Identifier: GPL-2.0 */
/* Finds regions by address and position, however often an address was reused. */
#ifndef KTEXT_SYMBOLS_INTERVALS_H
#define KTEXT_SYMBOLS_INTERVALS_H

#include "model/event.h"

/* Starts out zeroed. */
struct intervals {
	struct extent *extents;
	size_t nr_extents;
	struct life *lives;
};

/* Replaces what @index holds. */
void intervals_build(struct intervals *index, const struct region *const *regions, size_t nr);
void intervals_free(struct intervals *index);

/* As addrmap_each(), for the regions that live at @seq, or for all if that is UNKNOWN. */
int intervals_each(const struct intervals *index, uint64_t first, uint64_t last, uint64_t seq,
		   int (*fn)(void *arg, const struct region *region), void *arg);

#endif
