/* SPDX-License-Identifier: GPL-2.0 */
/* An index of a recording's inner regions, by their lives. */
#ifndef KTEXT_STORE_LIVES_H
#define KTEXT_STORE_LIVES_H

#include "format/block.h"

struct writer;

typedef int (*lives_put_fn)(struct writer *writer, struct block *block, const void *data,
			    size_t size);

/* Whether @regions, all that no index has as ended, are due to be indexed. */
bool lives_are_due(const struct region_set *regions);

/*
 * Passes the blocks for the inner ones to @put, as the set number @set of a part that starts at
 * @start_seq, and drops the regions that have ended. Stops at an error of @put.
 */
int lives_write(struct region_set *regions, uint64_t set, uint64_t start_seq, lives_put_fn put,
		struct writer *writer);
void lives_drop_ended(struct region_set *regions);

/* The addresses, and either the times or the positions, at which inner regions are wanted. */
struct window {
	struct span addr, time, seq;
};

#define WINDOW_ALL ((struct window){ SPAN_ALL, SPAN_ALL, SPAN_ALL })
#define WINDOW_NONE ((struct window){ SPAN_EMPTY, SPAN_EMPTY, SPAN_EMPTY })

bool window_meets(struct window window, struct span addr, struct span time, struct span seq);
bool window_has_region(struct window window, const struct region *region);

#endif
