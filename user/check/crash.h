/* SPDX-License-Identifier: GPL-2.0 */
/* Holds a report from the kernel's log against the history. */
#ifndef KTEXT_CHECK_CRASH_H
#define KTEXT_CHECK_CRASH_H

#include "check/oops.h"
#include "replay/replay.h"

enum code_state {
	CODE_UNKNOWN, /* the log does not say where it is */
	CODE_NONE,
	CODE_FREED,
	CODE_UNCHANGED,
	CODE_PATCHED,
	CODE_CORRUPT,
};

/* What stood at one address of a report. */
struct finding {
	const struct addr_spec *logged; /* NULL if the report has no such address */
	bool doubted;
	uint64_t addr;
	enum code_state state;
	struct location location; /* for freed code, what it was */
	struct location
		before; /* other code that had the address earlier; its region may be NULL */
	/* The operation that freed it or last patched it, and when. */
	uint64_t op, op_ns;
	uint64_t stale_ns; /* if the log's name is stale, when the code of that name was freed */
	bool from_register; /* the address is a guess */
	/* Why its owner is not certain, and why that or its state is not; or NULL. */
	const char *owner_doubt, *doubt;
};

enum code_match {
	MATCH_UNTOLD,
	MATCH_AGREES,
	MATCH_DIFFERS,
};

struct crash {
	const struct oops *oops;
	struct moment moment;
	struct finding fault;
	/* How the log's bytes compare with the replay, and the first that differs. */
	enum code_match match;
	uint64_t differs_at;
	uint8_t logged_byte, replayed_byte;
	struct finding frames[OOPS_FRAMES_MAX];
	size_t nr_frames;
	uint64_t unfinished_op; /* was halfway through a patch */
	bool involved; /* a change to the code may have had a part in it */
	const char *doubt; /* of any finding */
};

/* Returns -EDOM, having said why, if @oops is from another boot or another build. */
int crash_examine(struct replay *replay, const struct oops *oops, struct crash *crash);

#endif
