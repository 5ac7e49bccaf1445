/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a recording of a source that has no more news. */
#ifndef KTEXT_CAPTURE_DUMP_H
#define KTEXT_CAPTURE_DUMP_H

#include "capture/capture.h"

/* Records all of a dump's @source to @output, which this closes. */
int capture_whole(struct source *source, struct output *output);

/* The part of store_open() that reads a crash dump. */
struct store *store_open_dump(const char *path);

#endif
