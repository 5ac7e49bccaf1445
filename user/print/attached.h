/* SPDX-License-Identifier: GPL-2.0 */
/* What dis says of the attachments at one instruction. */
#ifndef KTEXT_PRINT_ATTACHED_H
#define KTEXT_PRINT_ATTACHED_H

#include "base/json.h"
#include "replay/replay.h"
#include "symbols/location.h"

/* Start with a zeroed one, and free @items. */
struct attached {
	const struct attachment **items;
	size_t nr;
	const struct attachment
		*replacement; /* the one among them that runs in place of the body */
};

/*
 * Finds those of @set that stand at the instruction @insn at @location, at position @seq and at
 * time @ns. That time is UNKNOWN for the end of the history.
 */
void attached_find(struct attached *attached, const struct attachment_set *set, struct addrmap *map,
		   const struct location *location, struct insn insn, uint64_t seq, uint64_t ns);

/* Prints them as a comment at the end of the instruction's line. */
void attached_put(const struct attached *attached);
/* Prints a whole line, if the function's body has been replaced. */
void attached_print_replacement(const struct attached *attached);
void attached_json(struct json *json, const struct attached *attached);

#endif
