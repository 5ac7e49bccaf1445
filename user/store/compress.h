/* SPDX-License-Identifier: GPL-2.0 */
/* zstd frames that state their size and carry a checksum. */
#ifndef KTEXT_STORE_COMPRESS_H
#define KTEXT_STORE_COMPRESS_H

#include <zstd.h>

#include "store/codec.h"

#define LEVEL_FASTEST (-1000)
#define LEVEL_BLOCKS 1

/* Both replace what @out held. A context saves time if it is used again, but may be NULL. */
void compress_frame(ZSTD_CCtx *context, const void *data, size_t size, int level,
		    struct bytes *out);
/* False, with @out empty, if the frame is damaged or holds more than @max bytes. */
bool decompress_frame(ZSTD_DCtx *context, const void *frame, size_t size, size_t max,
		      struct bytes *out);

#endif
