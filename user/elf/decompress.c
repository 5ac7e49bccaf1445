// SPDX-License-Identifier: GPL-2.0
/* Unpacks a module file in memory, with a limit on the size of the result. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "elf/decompress.h"

#define MIB (1UL << 20)
#define LIMIT_BASE (64 * MIB)
#define LIMIT_RATIO 100
#define LIMIT_MAX (2048 * MIB)

/* "xz -9" needs 65 MiB. zstd limits itself to 128 MiB. */
#define XZ_MEMORY (128 * MIB)

struct output {
	uint8_t *bytes;
	size_t used, room, limit;
	bool over_limit;
};

/* The buffer grows with what really comes out, never by a size that the file claims. */
static bool make_room(struct output *out)
{
	if (out->used < out->room)
		return true;
	if (out->room == out->limit) {
		out->over_limit = true;
		return false;
	}
	out->room = MIN(out->room + out->room / 2 + MIB / 4, out->limit);
	out->bytes = xreallocarray(out->bytes, out->room, 1);
	return true;
}

static bool unpack_xz(const void *data, size_t size, struct output *out)
{
	lzma_stream stream = { .next_in = data, .avail_in = size };
	lzma_ret ret = lzma_stream_decoder(&stream, XZ_MEMORY, 0);

	while (ret == LZMA_OK && make_room(out)) {
		stream.next_out = out->bytes + out->used;
		stream.avail_out = out->room - out->used;
		ret = lzma_code(&stream, LZMA_FINISH);
		out->used = stream.total_out;
	}
	lzma_end(&stream);
	return ret == LZMA_STREAM_END;
}

static bool unpack_gzip(const void *data, size_t size, struct output *out)
{
	z_stream stream = { .next_in = data, .avail_in = size };
	int ret = inflateInit2(&stream, MAX_WBITS + 16); /* 16: a gzip header */

	while (ret == Z_OK && make_room(out)) {
		stream.next_out = out->bytes + out->used;
		stream.avail_out = out->room - out->used;
		ret = inflate(&stream, Z_NO_FLUSH);
		out->used = stream.total_out;
	}
	inflateEnd(&stream);
	return ret == Z_STREAM_END;
}

static bool unpack_zstd(const void *data, size_t size, struct output *out)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { data, size, 0 };
	bool whole = false;

	while (stream && !whole && make_room(out)) {
		ZSTD_outBuffer buffer = { out->bytes, out->room, out->used };
		size_t wanted = ZSTD_decompressStream(stream, &buffer, &in);

		out->used = buffer.pos;
		if (ZSTD_isError(wanted) || (wanted && in.pos == size && out->used < out->room))
			break;
		whole = !wanted;
	}
	ZSTD_freeDStream(stream);
	return whole;
}

static const struct format {
	const char *name;
	const char *magic;
	bool (*unpack)(const void *data, size_t size, struct output *out);
} formats[] = {
	{ "xz", "\3757zXZ", unpack_xz },
	{ "gzip", "\x1f\x8b", unpack_gzip },
	{ "zstd", "\x28\xb5\x2f\xfd", unpack_zstd },
};

static const struct format *format_of(const void *data, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t len = strlen(formats[i].magic);

		if (size >= len && !memcmp(data, formats[i].magic, len))
			return &formats[i];
	}
	return NULL;
}

int decompress(const char *name, const void *data, size_t size, void **out, size_t *out_size)
{
	const struct format *format = format_of(data, size);
	struct output output = {
		.limit = MIN(LIMIT_BASE + LIMIT_RATIO * size, LIMIT_MAX),
		.over_limit = size > LIMIT_MAX,
	};

	if (!format)
		return 0;
	if (!output.over_limit && format->unpack(data, size, &output)) {
		*out = output.bytes;
		*out_size = output.used;
		return 1;
	}
	free(output.bytes);
	if (output.over_limit)
		return msg_fail(-1,
				"%s: unpacks to over %zu MiB; if it is sound, unpack it with %s",
				name, output.limit / MIB, format->name);
	return msg_fail(-1, "%s: its %s data is damaged or cut short", name, format->name);
}
