/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads packed changes by the description at the top of <linux/ktext_changes.h>, and with none of
 * its code. So a mistake that its packer and its unpacker share cannot pass the tests.
 */
#ifndef KTEXT_TESTS_UNPACK_H
#define KTEXT_TESTS_UNPACK_H

#include <stddef.h>
#include <stdint.h>

struct unpacked {
	uint64_t addr;
	size_t len;
	unsigned int flags; /* without those that tell only how it was packed */
	uint8_t side[2][UINT16_MAX]; /* the old bytes, and the new */

	/* The rest is private. */
	const uint8_t *at, *end;
	struct {
		uint64_t addr;
		uint8_t side[2][8];
	} last[9]; /* by length: the last change that had bytes of its own */
};

void unpack_start(struct unpacked *change, const void *packed, size_t size);

/* Returns 1 with the next change, 0 at the end, or -1 if the bytes are malformed. */
int unpack_next(struct unpacked *change);

#endif
