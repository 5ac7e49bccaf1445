// SPDX-License-Identifier: GPL-2.0
/* Writes and reads the numbers and strings that blocks are made of, and compresses blocks. */
#include <string.h>

#include "base/alloc.h"
#include "format/codec.h"

void put_string(struct bytes *bytes, const char *string)
{
	size_t size = string ? strlen(string) + 1 : 0;
	uint8_t *at = encode_number(bytes_reserve(bytes, NUMBER_MAX_SIZE + size), size);

	if (size)
		memcpy(at, string, size);
	bytes->size = at + size - bytes->data;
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

struct cursor get_item(struct cursor *cursor)
{
	uint32_t size = 0;
	const uint8_t *at = get_raw(cursor, sizeof(size));

	if (at)
		memcpy(&size, at, sizeof(size));
	at = get_raw(cursor, size);
	return cursor->bad ? *cursor : CURSOR(at, size);
}

/*
 * A command waits for the snapshot, and compressing its code is half of that wait. Records are
 * compressed as they come, so only their long repeats are looked for. 0 is a level's default.
 */
static const struct {
	int level, min_match, hash_log;
} settings[] = {
	[FRAME_TABLE] = { 1 },
	[FRAME_CODE] = { -1, 6, 16 },
	[FRAME_RECORDS] = { -20, 0, 12 },
	[FRAME_DENSE] = { -(int)ZSTD_BLOCKSIZE_MAX, 0, 6 },
};

void compress_frame(ZSTD_CCtx *context, const void *data, size_t size, enum frame_content content,
		    struct bytes *out)
{
	size_t room = ZSTD_compressBound(size);

	out->size = 0;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, settings[content].level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, settings[content].min_match);
	ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, settings[content].hash_log);
	out->size = ZSTD_compress2(context, bytes_reserve(out, room), room, data, size);
	/* With that much room, only a lack of memory makes it fail. */
	if (ZSTD_isError(out->size))
		xcheck(NULL);
}

void decompress_frame(const void *frame, size_t size, size_t max, struct bytes *out)
{
	/* Its error values are above any maximum. */
	unsigned long long room = ZSTD_getFrameContentSize(frame, size);

	out->size = 0;
	if (room <= max && ZSTD_decompress(bytes_reserve(out, room), room, frame, size) == room)
		out->size = room;
}
