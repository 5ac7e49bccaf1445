/* SPDX-License-Identifier: GPL-2.0 */
/* All that a mechanism's file needs of the engine. Functions here need ktext_lock. */
#ifndef KTEXT_CAUSE_CAUSE_H
#define KTEXT_CAUSE_CAUSE_H

#include "log/ring.h"
#include "track/taps.h"
#include "track/region.h"
#include "track/mechanism.h"
#include "track/subject.h"
#include "track/task.h"

/* The published operation that the current task's write is part of. The second takes the lock. */
struct ktext_op *ktext_cause_of_write_locked(unsigned long addr, size_t len,
					     struct ftrace_regs *regs);
struct ktext_op *ktext_cause_of_write(unsigned long addr, size_t len, struct ftrace_regs *regs);

/* The operation that makes @region executable. This also fills in what kind of region it is. */
struct ktext_op *ktext_cause_of_birth(struct ktext_region *region, const struct ktext_stack *stack);

/* The current task is making other CPUs flush their TLBs. Counts that if it is for text. */
void ktext_cause_of_flush(struct ftrace_regs *regs);

/* Ends @region, by the operation that frees it, which is returned. @image may be NULL. */
struct ktext_op *ktext_region_dies(struct ktext_region *region, const struct ktext_image *image,
				   const struct ktext_stack *stack);

/* Prepares an operation that frees @region, with the subject and the asker that it gives. */
struct ktext_op *ktext_op_for_death(enum ktext_cause cause, const struct ktext_region *region,
				    const struct ktext_stack *stack);

/* The operation of the static key that has queued the site at @addr, or NULL. */
struct ktext_op *ktext_static_key_op_at(unsigned long addr);

/*
 * Whether ftrace is still at the update of @op, which is the current task's. It needs ftrace_lock
 * alone, and is only a shortcut: it may say no to an update that does go on.
 */
bool ktext_ftrace_goes_on(const struct ktext_op *op);

/* These two need text_mutex, and take ktext_lock themselves. */

/* The operation of the current task's write to @addr, if that is for a static call, or NULL. */
struct ktext_op *ktext_static_call_op(unsigned long addr, struct ftrace_regs *regs);
/* The task is about to write out the sites that it has queued. */
void ktext_ftrace_flushing(struct ftrace_regs *regs);

/* The slot that the task is filling for a new kprobe, or 0. */
unsigned long ktext_kprobe_new_slot(const struct ktext_stack *stack);

#endif
