// SPDX-License-Identifier: GPL-2.0
/* Writes and reads the numbers and strings that blocks are made of. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "store/codec.h"

void *bytes_reserve(struct bytes *bytes, size_t more)
{
	if (!bytes->data || more > bytes->room - bytes->size) {
		bytes->room = 2 * bytes->size + more + 64;
		bytes->data = xreallocarray(bytes->data, bytes->room, 1);
	}
	return bytes->data + bytes->size;
}

void bytes_free(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){};
}

void put_raw(struct bytes *bytes, const void *data, size_t size)
{
	if (!size)
		return;
	memcpy(bytes_reserve(bytes, size), data, size);
	bytes->size += size;
}

void put_number(struct bytes *bytes, uint64_t value)
{
	uint8_t *end = encode_number(bytes_reserve(bytes, NUMBER_MAX_SIZE), value);

	bytes->size = end - bytes->data;
}

void put_string(struct bytes *bytes, const char *string)
{
	size_t size = string ? strlen(string) + 1 : 0;

	put_number(bytes, size);
	put_raw(bytes, string, size);
}

void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->bad = true;
}

const void *get_raw(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (size > (size_t)(cursor->end - start)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return start;
}

uint64_t get_at_most(struct cursor *cursor, uint64_t max)
{
	uint64_t value = get_number(cursor);

	if (value <= max)
		return value;
	cursor_fail(cursor);
	return 0;
}

uint32_t get_u32(struct cursor *cursor)
{
	return get_at_most(cursor, UINT32_MAX);
}

const char *get_string(struct cursor *cursor)
{
	/* The module can send none longer. */
	size_t size = get_at_most(cursor, UINT16_MAX);
	const char *string = size ? get_raw(cursor, size) : NULL;

	if (string && memchr(string, 0, size) != string + size - 1) {
		cursor_fail(cursor);
		return NULL;
	}
	return string;
}
