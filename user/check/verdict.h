/* SPDX-License-Identifier: GPL-2.0 */
/* What has been found out about one report in the kernel's log. */
#ifndef KTEXT_CHECK_VERDICT_H
#define KTEXT_CHECK_VERDICT_H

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

/* What stood at the program counter, or in one frame. */
struct spot {
	const struct addr_spec *logged; /* NULL if the report has no such address */
	bool doubted;
	uint64_t addr;
	enum code_state state;
	struct location location; /* for freed code, what it was */
	/* The operation that freed it or last patched it, and when. */
	uint64_t op, op_ns;
	bool restored; /* later patches have undone the earlier ones */
	uint64_t stale_ns; /* if the log's name is stale, when the code of that name was freed */
	const char *doubt; /* why its owner or its state is not certain, or NULL */
};

enum why {
	WHY_FREED_CODE,
	WHY_FREED_DATA,
	WHY_REUSED_ADDRESS,
	WHY_PATCHED,
	WHY_CORRUPT,
	WHY_PATCH_IN_FLIGHT,
	WHY_ATTACHMENT,
};

/* The part of the report that points to a suspect. */
enum evidence {
	BY_INSTRUCTION,
	BY_ADDRESS,
	BY_TARGET,
	BY_REGISTER,
	BY_FRAME,
	BY_NEIGHBOUR, /* it lies in a function of the trace, or in one that those call */
	BY_TIME,
};

/* A change to the code that has had a part in a crash or, unless it @fits, may have. */
struct suspect {
	enum why why;
	enum evidence evidence;
	bool fits;
	struct location location; /* for what has been freed, what it was */
	struct location heir; /* what has a reused address now */
	const struct attachment *attachment;
	uint64_t op, op_ns;
	uint8_t expected, found; /* a corrupt byte */
	char registers[32]; /* the names of those that point there, between blanks */
	const char *doubt;
};

enum code_match {
	MATCH_UNTOLD,
	MATCH_AGREES,
	MATCH_DIFFERS,
};

/* What the faulting function has been compared with. */
enum basis {
	BASIS_NONE, /* only with itself, as it was after the crash */
	BASIS_EARLIER, /* with a copy from before the crash */
	BASIS_ORIGINAL, /* with the code as it was made, or with its file */
};

enum involved {
	INVOLVED_UNKNOWN,
	INVOLVED_NO,
	INVOLVED_YES,
};

struct crash {
	const struct oops *oops;
	bool timed;
	struct moment moment;
	struct spot fault;
	enum code_match match; /* of the log's bytes */
	enum basis basis;
	struct spot *frames;
	struct suspect *suspects; /* the likeliest first */
	size_t nr_frames, nr_suspects;
	size_t nr_rivals; /* more owners that could fit, beyond those among the suspects */
	uint64_t unfinished_op; /* was halfway through a patch */
	enum involved involved;
	const char *doubt; /* NULL if the verdict is certain */
};

/* The line that says what happened, and why. Free it. */
char *verdict_text(const struct crash *crash);

/* The processes that wanted these done. Each lasts until the store is next asked for an operation. */
struct task store_who_did(struct store *store, uint64_t id);
struct task suspect_task(struct store *store, const struct suspect *suspect);

/* A symbol as the kernel writes it, with an offset even at its start; or NULL. */
const char *location_kernel_text(const struct location *location, char text[LOCATION_TEXT_MAX]);
const char *spot_logged_text(const struct spot *spot, char text[LOCATION_TEXT_MAX]);

/* Whether @was, which has been freed, went with its whole module. */
bool location_was_unloaded(const struct location *was);

#endif
