/* SPDX-License-Identifier: GPL-2.0 */
/* The state of a static key or a static call at some position of a history. */
#ifndef KTEXT_REPLAY_KEY_STATE_H
#define KTEXT_REPLAY_KEY_STATE_H

#include "arch/arch.h"
#include "store/store.h"

/* The operations on each key that are nearest to some positions, on either side of them. */
struct key_log {
	struct span seq;
	struct span clear; /* the positions that no gap parts from the nearer end of @seq */
	void *keys; /* a tsearch() tree */
};

struct key_state {
	bool enabled; /* of a key */
	bool retargeted; /* a call no longer has, or does not yet have, the target in its table */
	const char *target; /* the name of the one that it has instead, if that is known */
	bool unsure; /* a gap may hide an operation on it */
};

void key_log_init(struct key_log *log, struct store *store, struct span seq);
void key_log_free(struct key_log *log);

/* Takes note of an operation that lies before or after the positions, in the order of ids. */
void key_log_note(struct key_log *log, const struct op *op, bool is_later);

/* The state of @key at the nearer end of the positions. A site had @flags for it at @read_at. */
struct key_state key_log_state(const struct key_log *log, uint64_t key, uint8_t flags,
			       uint64_t read_at);

/* Whether the key of a site with @flags is enabled at the position of its table. */
static inline bool site_is_enabled(uint8_t flags)
{
	return !(flags & KTEXT_SITE_ENABLED) != !(flags & SITE_FLIPPED);
}

enum site_role site_role(uint8_t type, uint8_t flags);

#endif
