/* SPDX-License-Identifier: GPL-2.0 */
/* The owners of an address over time. */
#ifndef KTEXT_REPLAY_OWNERS_H
#define KTEXT_REPLAY_OWNERS_H

#include "replay/replay.h"

/* Whether @addr has certainly had one owner, or none, between the two moment_ends(). */
bool moments_agree(struct replay *replay, const struct moment *ends, uint64_t addr);

/* As location_find(), but this loads the inner regions that it needs. Errors are as in store.h. */
int replay_locate(struct replay *replay, uint64_t addr, uint64_t seq, struct location *location);

/* As addrmap_each_at(), and likewise. For one position, @seq must be that of a moment_find(). */
int replay_each_region(struct replay *replay, struct span addr, uint64_t seq, region_fn fn,
		       void *arg);

/*
 * Finds what last stood at @addr, and was freed before position @seq. Returns 1, or 0 if the
 * history has no such code, nor such data of a module.
 */
int replay_last_owner(struct replay *replay, uint64_t addr, uint64_t seq, struct location *was);
/* The same for all of them, the latest first. @all starts out zeroed. */
int replay_former_owners(struct replay *replay, uint64_t addr, uint64_t seq, struct locations *all);

#endif
