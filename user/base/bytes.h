/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_BASE_BYTES_H
#define KTEXT_BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>

/* A buffer that grows. Start with a zeroed one. */
struct bytes {
	uint8_t *data;
	size_t size;
	size_t room;
};

/* For bytes that are used as an array. */
#define NR_ITEMS(bytes, type) ((bytes).size / sizeof(type))

void bytes_grow(struct bytes *bytes, size_t more);
void bytes_free(struct bytes *bytes);

/* Makes room for @more bytes after the last, and returns where they go. */
static inline void *bytes_reserve(struct bytes *bytes, size_t more)
{
	if (!bytes->data || more > bytes->room - bytes->size)
		bytes_grow(bytes, more);
	return bytes->data + bytes->size;
}

/* The same, and counts them as added. */
void *bytes_extend(struct bytes *bytes, size_t more);
void put_raw(struct bytes *bytes, const void *data, size_t size);

#endif
