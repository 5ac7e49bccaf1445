/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A spot is the code that one --symbol, --module or --addr names. It collects
 * the operations that wrote there, or that made or freed a region there.
 */
#ifndef KTEXT_SELECT_SPOT_H
#define KTEXT_SELECT_SPOT_H

#include "history/addrmap.h"
#include "store/store.h"

struct spot;

/* The argument must outlast the spot. */
struct spot *spot_symbol(const char *glob);
struct spot *spot_module(const char *name);
/* From "A" or "A-B". Returns NULL, and a phrase in *@problem, if @text is unfit. */
struct spot *spot_addr(const char *text, const char **problem);
void spot_free(struct spot *spot);

/* Whether @change, made in record @seq, is at the spot. */
bool spot_has_change(const struct spot *spot, struct addrmap *map, const struct change *change,
		     uint64_t seq);

void spot_note_batch(struct spot *spot, struct addrmap *map, const struct batch *batch);
void spot_note_region(struct spot *spot, const struct region *region);
/* Notes all of a history, reading only the batches near the spot. Errors are as in store.h. */
int spot_search(struct spot *spot, struct store *store, struct addrmap *map);

/* After spot_search(), the spot lies within these addresses. */
struct span spot_extent(const struct spot *spot);

bool spot_has_op(const struct spot *spot, uint64_t id);
void spot_forget_ops(struct spot *spot);

#endif
