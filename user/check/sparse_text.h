/* SPDX-License-Identifier: GPL-2.0 */
/* A sparse copy of all kernel text, for a replay that only goes forwards. */
#ifndef KTEXT_CHECK_SPARSE_TEXT_H
#define KTEXT_CHECK_SPARSE_TEXT_H

#include "store/store.h"

#define SPARSE_TEXT_PAGE 4096

enum sparse_text_state {
	SPARSE_TEXT_UNSEEN,
	SPARSE_TEXT_CURRENT,
	SPARSE_TEXT_STALE, /* last seen before a gap */
};

struct sparse_text_page {
	uint64_t addr;
	uint64_t gaps; /* how many of them the states reflect */
	uint8_t bytes[SPARSE_TEXT_PAGE];
	uint8_t state[SPARSE_TEXT_PAGE];
};

/* Starts out zeroed. */
struct sparse_text {
	struct sparse_text_page **pages; /* by address */
	size_t nr_pages;
	size_t room;
	uint64_t gaps;
};

void sparse_text_free(struct sparse_text *sparse_text);

/* The page that holds @addr, or NULL if nothing in it was ever seen. */
struct sparse_text_page *sparse_text_find(struct sparse_text *sparse_text, uint64_t addr);

/* Makes bytes current. Fails, and says so, beyond any kernel's amount of text. */
int sparse_text_write(struct sparse_text *sparse_text, uint64_t addr, const uint8_t *bytes,
		      size_t size);

/* Sets the value and state of the bytes in @addr, but adds no page for them. */
void sparse_text_fill(struct sparse_text *sparse_text, struct span addr, uint8_t value,
		      enum sparse_text_state state);

/* Makes all that is current stale. */
void sparse_text_gap(struct sparse_text *sparse_text);

#endif
