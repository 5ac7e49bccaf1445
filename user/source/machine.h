/* SPDX-License-Identifier: GPL-2.0 */
/* The machine that a source describes. */
#ifndef KTEXT_SOURCE_MACHINE_H
#define KTEXT_SOURCE_MACHINE_H

#include <stdio.h>
#include <sys/utsname.h>

#include "source/source.h"

/* Makes @source->info an empty history at the head of @status. It points into both arguments. */
void source_describe(struct source *source, const struct module_status *status,
		     const struct utsname *names);

#define ZONE_MAX 128

/* The rule of this machine's time zone, as a value for TZ, or NULL. It may lie in @buf. */
const char *zone_read(char buf[ZONE_MAX]);

/* Each CPU's count of call-function interrupts. Start with a zeroed one, and free @counts. */
struct interrupts {
	uint64_t *counts; /* by CPU; UNKNOWN for one that is offline */
	size_t nr;
};

/* Returns 0, or -EBADMSG in silence if there is no such row. */
int interrupts_parse(FILE *file, struct interrupts *interrupts);
/* Warns if it cannot read them, and then every count is unknown. */
void interrupts_read(struct interrupts *interrupts);

/* How many @cpu took from one reading to the other, or UNKNOWN. */
uint64_t interrupts_between(const struct interrupts *before, const struct interrupts *after,
			    size_t cpu);

/* The tasks that hold up the transition of livepatch @module, as "comm[pid], ...", or NULL. Free it. */
char *machine_patch_blockers(const char *module);

#endif
