/* SPDX-License-Identifier: GPL-2.0 */
/* Checksums of the text that a file holds so far, by which a later copy can refer to that. */
#ifndef KTEXT_STORE_DIGEST_H
#define KTEXT_STORE_DIGEST_H

#include "model/event.h"

/* Start with a zeroed one. */
struct digest {
	void *pages; /* a tsearch() tree */
	uint64_t nr_blocks;
};

/* Forgets everything. */
void digest_clear(struct digest *digest);

/*
 * Shortens @image to what belongs in one block. If those bytes equal an earlier block's, it returns
 * that block's position. Otherwise it takes note of them, and returns UNKNOWN.
 */
uint64_t digest_take(struct digest *digest, struct image *image);

#endif
