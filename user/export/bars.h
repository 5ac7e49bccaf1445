/* SPDX-License-Identifier: GPL-2.0 */
/* What lasts in a history: the time for which each attachment, key and module was on or loaded. */
#ifndef KTEXT_EXPORT_BARS_H
#define KTEXT_EXPORT_BARS_H

#include "replay/replay.h"

#define BARS_NEED (STORE_TABLES | STORE_CHANGES | STORE_ATTACHMENTS)

#define BAR_OLDER 0x1 /* it began before the window */
#define BAR_STAYS 0x2 /* it goes on after the window */
#define BAR_UNSURE 0x4 /* it came or went unseen, or a gap may hide some of it */

/* The strings are not escaped. A number is UNKNOWN where it does not apply. */
struct bar {
	const char *kind; /* "module", "key", or that of an attachment */
	char *name;
	char *maker; /* "comm[pid]", or NULL */
	struct span time; /* within the window */
	unsigned int flags;
	uint64_t dangles_ns; /* from then on, it leads into freed code */
	uint64_t op, end_op; /* the second has ended it, or made it dangle */
};

/* Start with a zeroed one, and set @window to a span of time. */
struct bars {
	struct span window;
	struct bar *items;
	size_t nr;
};

static inline bool bar_is_lasting(const struct bar *bar)
{
	return (bar->flags & BAR_OLDER) && (bar->flags & BAR_STAYS) && bar->dangles_ns == UNKNOWN;
}

/* Finds those that touch the window, by their starts. Errors are as in store.h. */
int bars_find(struct bars *bars, struct replay *replay);
void bars_free(struct bars *bars);

#endif
