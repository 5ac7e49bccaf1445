/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of the text and tables that stand now. Errors are as in capture.h. */
#ifndef KTEXT_CAPTURE_SNAPSHOT_H
#define KTEXT_CAPTURE_SNAPSHOT_H

#include "capture/capture.h"

/* Copies what is executable in [@addr, @addr + @size). */
int snapshot_text(struct capture *capture, uint64_t addr, uint64_t size);

/* Silent: -ENOENT, the object is not loaded, or left meanwhile. */
int snapshot_table(struct capture *capture, uint64_t object, enum ktext_table which);

/*
 * Copies the regions, their text and their tables, except for the symbols and
 * layouts that an earlier snapshot took. Between parts it calls @step, which may
 * commit. A gap on the way leaves @capture stale.
 */
int snapshot_all(struct capture *capture, int (*step)(void *arg), void *arg);

#endif
