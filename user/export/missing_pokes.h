/* SPDX-License-Identifier: GPL-2.0 */
/* The writes that a processor trace needs, and that perf has no record of. */
#ifndef KTEXT_EXPORT_MISSING_POKES_H
#define KTEXT_EXPORT_MISSING_POKES_H

#include "export/profile.h"

struct missing_poke {
	uint64_t time; /* on the profile's clock */
	uint64_t seq, order;
	uint64_t addr;
	size_t len;
	size_t bytes; /* the offset of the new bytes */
	bool has_old; /* the old bytes follow them */
};

/* Start with a zeroed one, and free @items and @bytes. */
struct missing_pokes {
	struct missing_poke *items; /* by time */
	size_t nr;
	struct bytes bytes;
};

/*
 * Each piece of @profile that is hit must have been placed. With @all_of_vmlinux, the first pokes
 * put all of its code in place. Errors are as in message.h.
 */
int missing_pokes_find(struct missing_pokes *pokes, struct profile *profile, bool all_of_vmlinux);

#endif
