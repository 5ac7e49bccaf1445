/* SPDX-License-Identifier: GPL-2.0 */
/* What the code that sees each write and each mapping can tell. */
#ifndef KTEXT_WRITES_WRITES_H
#define KTEXT_WRITES_WRITES_H

#include "cpu/arch.h"

struct ktext_anchor;

/**
 * struct ktext_batch - the patch of live code that is under way
 * @sites: how many it has begun on; 0 if there is no such patch
 * @first: the address of the first
 * @last: the address of the last
 * @step: what is being written
 * @op: the operation of the last
 */
struct ktext_batch {
	unsigned int sites;
	unsigned long first;
	unsigned long last;
	const char *step;
	u64 op;
};

/* This is for a crash report, and so takes no lock. */
void ktext_arch_peek_batch(struct ktext_batch *batch);

/* Fills in its no_exec and, if a patch takes several steps, where the state of its batch is. */
void ktext_arch_describe(struct ktext_anchor *anchor);

/*
 * Whether setting all of @range to @fill is part of the wipe of a dying region, and so no
 * change of its own. It needs text_mutex, and takes ktext_lock.
 */
bool ktext_mapping_is_wiped_by(struct ktext_range range, u8 fill);

/* Adds the regions that are older than ktext. Needs ftrace_lock and the patching locks. */
void ktext_discover(void);

#endif
