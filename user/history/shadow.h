/* SPDX-License-Identifier: GPL-2.0 */
/* A sparse copy of all kernel text, for a replay that only goes forwards. */
#ifndef KTEXT_HISTORY_SHADOW_H
#define KTEXT_HISTORY_SHADOW_H

#include "store/store.h"

#define SHADOW_PAGE 4096

enum shadow_state {
	SHADOW_UNSEEN,
	SHADOW_CURRENT,
	SHADOW_STALE, /* last seen before a gap */
};

struct shadow_page {
	uint64_t addr;
	uint64_t gaps; /* how many of them the states reflect */
	uint8_t bytes[SHADOW_PAGE];
	uint8_t state[SHADOW_PAGE];
};

/* Starts out zeroed. */
struct shadow {
	struct shadow_page **pages; /* by address */
	size_t nr_pages;
	size_t room;
	uint64_t gaps;
};

void shadow_free(struct shadow *shadow);

/* The page that holds @addr, or NULL if nothing in it was ever seen. */
struct shadow_page *shadow_find(struct shadow *shadow, uint64_t addr);

/* Makes bytes current. Fails, and says so, beyond any kernel's amount of text. */
int shadow_write(struct shadow *shadow, uint64_t addr, const uint8_t *bytes, size_t size);

/* Sets the value and state of the bytes in @addr, but adds no page for them. */
void shadow_fill(struct shadow *shadow, struct span addr, uint8_t value, enum shadow_state state);

/* Makes all that is current stale. */
void shadow_gap(struct shadow *shadow);

#endif
