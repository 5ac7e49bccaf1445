/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel as it stood at any position of a history, live or recorded.
 *
 * Functions that return an int give 0 or a negative errno.
 */
#ifndef KTEXT_HISTORY_REPLAY_H
#define KTEXT_HISTORY_REPLAY_H

#include "history/addrmap.h"
#include "history/text.h"

struct history;
struct replay;

/* Reads the regions and gaps of @history, which must outlast @replay. */
int replay_open(struct history *history, struct replay **replay);
void replay_close(struct replay *replay);

/* Owners and names, for place.h and addr.h. Tables are read when first needed. */
struct addrmap *replay_map(struct replay *replay);

/* Fills in @text, which text_init() has prepared, as it stood at @seq. */
int replay_text(struct replay *replay, uint64_t seq, struct text *text);

/* Whether records were lost or missed between two positions, in either order. */
bool replay_gap_between(const struct replay *replay, uint64_t a, uint64_t b);

/* False if a gap leaves it in doubt that @owner (or nothing, for NULL) is right at @seq. */
bool replay_owner_certain(const struct replay *replay, const struct region *owner, uint64_t seq);

#endif
