/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing a recording. Errors are as in store.h. After one, every call fails
 * without a word, and the file keeps what was last committed.
 */
#ifndef KTEXT_STORE_WRITER_H
#define KTEXT_STORE_WRITER_H

#include "store/store.h"

struct writer;

/*
 * Creates @path with mode 0600; fails if it exists, unless @force. Of @info,
 * state and the end are ignored, strings may be NULL, and 0 holds STORE_ALL.
 */
struct writer *writer_create(const char *path, bool force, const struct store_info *info);

/*
 * Takes the events. Batches must come by position, with times that never fall;
 * the rest may come in any order. The history's end follows the latest event.
 */
struct sink *writer_sink(struct writer *writer);

/* Moves the history's end on to at least position @seq and time @ns. */
void writer_advance(struct writer *writer, uint64_t seq, uint64_t ns);

/* Makes all that was taken so far durable, and visible to readers. */
int writer_commit(struct writer *writer);

/* Commits with @state, which is normally STORE_COMPLETE, and frees @writer in any case. */
int writer_close(struct writer *writer, enum store_state state);

#endif
