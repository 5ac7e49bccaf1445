/* SPDX-License-Identifier: GPL-2.0 */
/* From a WHEN to a position in a history. */
#ifndef KTEXT_REPLAY_MOMENT_H
#define KTEXT_REPLAY_MOMENT_H

#include "base/when.h"
#include "replay/replay.h"

enum moment_doubt {
	MOMENT_EXACT,
	/* With these, seq is only the nearest position that the history has. */
	MOMENT_IN_GAP,
	MOMENT_TOO_EARLY,
	MOMENT_TOO_LATE,
};

struct moment {
	uint64_t seq;
	uint64_t ns; /* UNKNOWN for an operation whose time is not known */
	enum moment_doubt doubt;
};

/* Fails, and says so, if @when names an operation that the history lacks. */
int moment_find(struct replay *replay, const struct when *when, struct moment *moment);

/* The same, but a time outside the history is an error too. */
int moment_find_within(struct replay *replay, const struct when *when, struct moment *moment);

/* replay_owner_certain(), with the moment's own doubt. */
bool moment_owner_certain(const struct replay *replay, const struct moment *moment,
			  const struct region *owner);

/* Whether the history holds all that happened between two positions. */
bool history_is_complete(const struct replay *replay, uint64_t since, uint64_t until);

#endif
