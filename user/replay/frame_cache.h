/* SPDX-License-Identifier: GPL-2.0 */
/* Frame state at any position, analysing each version of a region's code once. */
#ifndef KTEXT_REPLAY_FRAME_CACHE_H
#define KTEXT_REPLAY_FRAME_CACHE_H

#include "replay/replay.h"

struct frame_cache *frame_cache_new(struct replay *replay);
void frame_cache_free(struct frame_cache *cache);

/* Whether @region is generated code that is called at its first byte. A kprobe's slot is not. */
bool region_has_frames(const struct region *region);

/*
 * Returns 1 and fills in @frame, 0 if the code does not tell, -ENODATA in silence
 * if its bytes are unknown, or an error as in store.h. May update the replay.
 */
int frame_cache_find(struct frame_cache *cache, const struct region *region, uint64_t seq,
		     uint64_t addr, struct frame *frame);

#endif
