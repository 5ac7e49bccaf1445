/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_REPORTS_H
#define KTEXT_CAUSE_REPORTS_H

#include "track/cause.h"

/*
 * What an architecture's hooks report to the mechanisms directly, because only they can
 * see it, or because it is on the path of every patched site.
 */

/*
 * The operation that a site at @addr belongs to, if it is a static key's, or a static
 * call's after its first. Otherwise NULL. These need text_mutex, and take no lock.
 */
struct ktext_op *ktext_static_key_claim(unsigned long addr);
struct ktext_op *ktext_static_call_claim(unsigned long addr);

/* The rest take ktext_lock. */

/* The task is about to write out the sites that it has queued. */
void ktext_ftrace_flushing(void);

/* ftrace has announced that its trampoline at @addr has @size bytes of code. */
void ktext_ftrace_trampoline_sized(unsigned long addr, size_t size);

void ktext_kprobe_slot_freed(unsigned long addr);

/* The task is about to copy to @range from @bytes, or to wipe it if that is 0. */
void ktext_bpf_expect_writes(struct ktext_range range, unsigned long bytes);

/*
 * Whether setting all of @range to @fill is part of the wipe of a dying region, and so no
 * change of its own. It needs text_mutex.
 */
bool ktext_mapping_is_wiped_by(struct ktext_range range, u8 fill);

/* Adds the regions that are older than ktext. Needs ftrace_lock, the patching locks and ktext_lock. */
void ktext_discover(void);

#endif
