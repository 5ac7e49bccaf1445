/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A live history is a store in memory that is filled from a source, as far as it
 * is asked for. Errors are as in store.h.
 */
#ifndef KTEXT_CAPTURE_LIVE_H
#define KTEXT_CAPTURE_LIVE_H

#include "store/store.h"

struct capture;
struct output;
struct source;

/* With these beside the STORE_* flags, a live history leaves out more. */
#define LIVE_FROM_NOW 0x10000 /* it starts now, without the module's older records */
#define LIVE_NO_REGIONS 0x20000
#define LIVE_QUIET 0x40000 /* it is a second one, which repeats no warning */

/*
 * Opens the recording or crash dump @path or, for NULL, the history that the running kernel's
 * module has kept. What the module has overwritten is then a gap from position 0,
 * and what is not in @needs is left out.
 */
struct store *store_open(const char *path, unsigned int needs);

/* Records all of a @source that has no more news to @output, which this closes. */
int capture_whole(struct source *source, struct output *output);

/* Opens the history of @source. The store closes the source, as does a failure. */
struct store *store_open_source(struct source *source, unsigned int needs);

/*
 * Makes a recording live, in memory only: adds the module's records from the
 * recording's end on, with a gap for those that it no longer has. Fails if the
 * module is another instance.
 */
int store_go_live(struct store *store);

/* Adds the records made since the last fetch. Does nothing unless the history is live. */
int store_refresh(struct store *store);

/*
 * Adds the text that is executable now in [@addr, @addr + @size) as
 * IMAGE_SNAPSHOT images, and the records up to them. Each call reads it anew.
 * Does nothing unless the history is live.
 */
int store_fetch_text(struct store *store, uint64_t addr, uint64_t size);

/* The first position that the module still held at the last refresh, or 0 for a recording. */
uint64_t live_oldest(const struct store *store);
/* What fills a live history, for follow.h. */
struct capture *live_capture(const struct store *store);

#endif
