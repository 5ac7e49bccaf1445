/* SPDX-License-Identifier: GPL-2.0 */
/* The numbers, strings and zstd frames that blocks are made of; see Documentation/format.rst. */
#ifndef KTEXT_FORMAT_CODEC_H
#define KTEXT_FORMAT_CODEC_H

#include <stdbool.h>

#include <zstd.h>

#include "base/bytes.h"

#define NUMBER_MAX_SIZE 10

void put_string(struct bytes *bytes, const char *string);

/*
 * Reads untrusted bytes. Whatever does not fit sets @bad, moves to the end and
 * gives 0 or NULL, so one check after a whole item is enough.
 */
struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool bad;
};

#define CURSOR(data, size) \
	((struct cursor){ (const uint8_t *)(data), (const uint8_t *)(data) + (size), false })

void cursor_fail(struct cursor *cursor);
const void *get_raw(struct cursor *cursor, uint64_t size);
uint64_t get_at_most(struct cursor *cursor, uint64_t max);
const char *get_string(struct cursor *cursor);
/* Steps over an item that starts with its size, and returns the rest of that item. */
struct cursor get_item(struct cursor *cursor);

enum frame_content {
	FRAME_TABLE,
	FRAME_CODE,
	FRAME_RECORDS,
	FRAME_DENSE, /* too little is to be gained from it */
};

/* Both replace what @out held. */
void compress_frame(ZSTD_CCtx *context, const void *data, size_t size, enum frame_content content,
		    struct bytes *out);
/* Leaves @out empty if the frame is damaged or holds more than @max bytes. */
void decompress_frame(const void *frame, size_t size, size_t max, struct bytes *out);

/* The rest are inline, because they run once or twice for each change. */
static inline uint8_t *encode_number(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)value | 0x80;
	*at++ = (uint8_t)value;
	return at;
}

static inline void put_number(struct bytes *bytes, uint64_t value)
{
	uint8_t *end = encode_number(bytes_reserve(bytes, NUMBER_MAX_SIZE), value);

	bytes->size = end - bytes->data;
}

static inline uint64_t get_number(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->at = cursor->end;
	cursor->bad = true;
	return 0;
}

/* Makes a small difference of either sign, or a kernel address, a small number. */
static inline uint64_t zigzag(uint64_t value)
{
	return (value << 1) ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
	return (value >> 1) ^ -(value & 1);
}

#endif
