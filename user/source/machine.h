/* SPDX-License-Identifier: GPL-2.0 */
/* What the module does not say about the running machine, read from the kernel itself. */
#ifndef KTEXT_SOURCE_MACHINE_H
#define KTEXT_SOURCE_MACHINE_H

#include <stdio.h>
#include <sys/utsname.h>

#include "source/source.h"

/* Holds what the info points to. Start with a zeroed one, and free @cpus. */
struct machine {
	struct utsname names;
	struct ktext_cpus *cpus;
	size_t nr_cpus;
};

/* Fills in @info for a history that starts and ends at the head of @status, and points into it. */
void machine_describe(struct machine *machine, const struct module_status *status,
		      struct store_info *info);

/* Each CPU's count of call-function interrupts. Start with a zeroed one, and free @counts. */
struct interrupts {
	uint64_t *counts; /* by CPU; UNKNOWN for one that is offline */
	size_t nr, room;
};

/* Returns 0, or -EBADMSG in silence if there is no such row. */
int interrupts_parse(FILE *file, struct interrupts *interrupts);
/* Warns if it cannot read them, and then every count is unknown. */
void interrupts_read(struct source *source, struct interrupts *interrupts);

/* How many @cpu took from one reading to the other, or UNKNOWN. */
uint64_t interrupts_between(const struct interrupts *before, const struct interrupts *after,
			    size_t cpu);

#endif
