/* SPDX-License-Identifier: GPL-2.0 */
/* Each CPU's count of call-function interrupts: the CAL row of /proc/interrupts. */
#ifndef KTEXT_SOURCE_INTERRUPTS_H
#define KTEXT_SOURCE_INTERRUPTS_H

#include <stdio.h>

#include "model/event.h"

/* Start with a zeroed one, and free @counts. */
struct interrupts {
	uint64_t *counts; /* by CPU; UNKNOWN for one that is offline */
	size_t nr, room;
};

/* Returns 0, or -EBADMSG in silence if there is no such row. */
int interrupts_parse(FILE *file, struct interrupts *interrupts);
/* Warns if it cannot read them, and then every count is unknown. */
void interrupts_read(struct interrupts *interrupts);

/* How many @cpu took from one reading to the other, or UNKNOWN. */
uint64_t interrupts_between(const struct interrupts *before, const struct interrupts *after,
			    size_t cpu);

#endif
