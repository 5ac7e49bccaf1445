/* SPDX-License-Identifier: GPL-2.0 */
/* zstd frames that state their size and carry a checksum. */
#ifndef KTEXT_STORE_COMPRESS_H
#define KTEXT_STORE_COMPRESS_H

#include <zstd.h>

#include "store/codec.h"

enum compression {
	COMPRESS_HARDLY,
	COMPRESS_DATA,
	COMPRESS_CODE,
};

/* Both replace what @out held. A context saves time if it is used again, but may be NULL. */
void compress_frame(ZSTD_CCtx *context, const void *data, size_t size, enum compression how,
		    struct bytes *out);
/* False, with @out empty, if the frame is damaged or holds more than @max bytes. */
bool decompress_frame(ZSTD_DCtx *context, const void *frame, size_t size, size_t max,
		      struct bytes *out);

#endif
