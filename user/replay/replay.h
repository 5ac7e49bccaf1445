/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel as it stood at any position of a history, live or recorded.
 *
 * Errors are as in store.h: whoever fails has printed why.
 */
#ifndef KTEXT_REPLAY_REPLAY_H
#define KTEXT_REPLAY_REPLAY_H

#include "capture/live.h"
#include "replay/excerpt.h"
#include "symbols/addrmap.h"

struct replay;

/* Reads @store, which must outlast it. Fails on an unknown architecture. */
struct replay *replay_open(struct store *store);
void replay_close(struct replay *replay);

/* Takes in what a live store has gained since. Only regions stay valid in the map. */
int replay_update(struct replay *replay);
/* store_fetch_text() and replay_update(): a live history has no text until then. */
int replay_fetch(struct replay *replay, uint64_t addr, uint64_t size);
/* store_forget(), for the map too. No region that the map has lent stays valid. */
int replay_forget(struct replay *replay, uint64_t seq);

struct store *replay_store(const struct replay *replay);
/* Owners and names, for location.h and addr_spec.h. Tables are read when first needed. */
struct addrmap *replay_map(const struct replay *replay);
/* The last position, as of the last update. */
uint64_t replay_end(const struct replay *replay);
/* The first position, after any gap that the history begins with. */
uint64_t replay_start(const struct replay *replay);

/* The gaps that hide records between two positions, given in either order. */
const struct gap *replay_gaps(const struct replay *replay, uint64_t a, uint64_t b, size_t *nr);
bool replay_gap_between(const struct replay *replay, uint64_t a, uint64_t b);
/* Whether both the record before @seq and the one after are in one gap. */
bool replay_inside_gap(const struct replay *replay, uint64_t seq);

/* False if a gap leaves it in doubt that @owner (or nothing, for NULL) is right at @seq. */
bool replay_owner_certain(const struct replay *replay, const struct region *owner, uint64_t seq);

/* Fills in @text, which excerpt_init() has prepared, as it stood at @seq. */
int replay_text(struct replay *replay, uint64_t seq, struct excerpt *text);

#endif
