// SPDX-License-Identifier: GPL-2.0
/* Compresses and decompresses blocks with zstd. */
#include "base/alloc.h"
#include "store/compress.h"

/*
 * A snapshot must be quick, so no level above 1. Code repeats in short runs, and
 * looking for those saves a tenth of its size. 0 is the level's default.
 */
static const struct {
	int level, min_match, hash_log;
} settings[] = {
	[COMPRESS_HARDLY] = { -1000, 0, 0 },
	[COMPRESS_DATA] = { 1, 0, 0 },
	[COMPRESS_CODE] = { 1, 4, 16 },
};

void compress_frame(ZSTD_CCtx *context, const void *data, size_t size, enum compression how,
		    struct bytes *out)
{
	ZSTD_CCtx *used = context ?: xcheck(ZSTD_createCCtx());
	size_t room = ZSTD_compressBound(size);

	out->size = 0;
	ZSTD_CCtx_setParameter(used, ZSTD_c_compressionLevel, settings[how].level);
	ZSTD_CCtx_setParameter(used, ZSTD_c_minMatch, settings[how].min_match);
	ZSTD_CCtx_setParameter(used, ZSTD_c_hashLog, settings[how].hash_log);
	ZSTD_CCtx_setParameter(used, ZSTD_c_checksumFlag, 1);
	out->size = ZSTD_compress2(used, bytes_reserve(out, room), room, data, size);
	/* With that much room, only a lack of memory makes it fail. */
	if (ZSTD_isError(out->size))
		xcheck(NULL);
	if (!context)
		ZSTD_freeCCtx(used);
}

bool decompress_frame(ZSTD_DCtx *context, const void *frame, size_t size, size_t max,
		      struct bytes *out)
{
	/* Its error values are above any maximum. */
	unsigned long long room = ZSTD_getFrameContentSize(frame, size);
	size_t done;
	void *data;

	out->size = 0;
	if (room > max)
		return false;
	data = bytes_reserve(out, room);
	done = context ? ZSTD_decompressDCtx(context, data, room, frame, size) :
			 ZSTD_decompress(data, room, frame, size);
	if (done != room)
		return false;
	out->size = done;
	return true;
}
