/* SPDX-License-Identifier: GPL-2.0 */
/* Checksums of what the text should be, by the images and the changes that were seen so far. */
#ifndef KTEXT_CAPTURE_DIGEST_H
#define KTEXT_CAPTURE_DIGEST_H

#include "model/event.h"

struct digest;

struct digest *digest_new(void);
void digest_free(struct digest *digest);

/* Give images and batches in the order of their positions. */
void digest_image(struct digest *digest, const struct image *image);
void digest_batch(struct digest *digest, const struct batch *batch);

/*
 * Finds the first stretch of @rest that is not as it should be, or of which nothing is known, and
 * moves @rest past it. Returns false if there is none.
 */
bool digest_next_difference(struct digest *digest, struct image *rest, struct image *found);

#endif
