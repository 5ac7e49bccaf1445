/* SPDX-License-Identifier: GPL-2.0 */
/* All that a mechanism's file needs of the engine. Functions here need ktext_lock. */
#ifndef KTEXT_TRACK_CAUSE_H
#define KTEXT_TRACK_CAUSE_H

#include "log/ring.h"
#include "track/hooks.h"
#include "track/operation.h"
#include "track/region.h"

/* This one is for the load: it gives each mechanism's marks their bits, and wants their functions. */
int ktext_stack_want(void);

/* The current task's stack, from the hook that got @regs. It lasts until ktext_lock is dropped. */
const struct ktext_stack *ktext_stack_take(struct ftrace_regs *regs);

/* The published operation that the current task's write is part of. The second takes the lock. */
struct ktext_op *ktext_cause_of_write_locked(unsigned long addr, size_t len,
					     struct ftrace_regs *regs);
struct ktext_op *ktext_cause_of_write(unsigned long addr, size_t len, struct ftrace_regs *regs);

/* The operation that makes @region executable. This also fills in what kind of region it is. */
struct ktext_op *ktext_cause_of_birth(struct ktext_region *region, const struct ktext_stack *stack);

/* Whether a mechanism says that the memory being made executable is not finished. */
bool ktext_cause_is_filling(const struct ktext_stack *stack);

/* The current task is making other CPUs flush their TLBs. Counts that if it is for text. */
void ktext_cause_of_flush(struct ftrace_regs *regs);

/* Ends @region, by the operation that frees it, which is returned. @image may be NULL. */
struct ktext_op *ktext_region_dies(struct ktext_region *region, const struct ktext_image *image,
				   const struct ktext_stack *stack);

/* Prepares an operation that frees @region, with the subject and the asker that it gives. */
struct ktext_op *ktext_op_for_death(enum ktext_cause cause, const struct ktext_region *region,
				    const struct ktext_stack *stack);

/* Lets the mechanism that @op came via describe it, at its start and at its first @site. */
void ktext_subject_from_site(struct ktext_op *op, unsigned long site);

/* Sets the subject to what @region is called, or to the name of the module at @addr. */
void ktext_subject_from_region(struct ktext_op *op, const struct ktext_region *region);
void ktext_subject_from_module(struct ktext_op *op, unsigned long addr);

/* Sets the subject to "owner@function", or to the one of the two that is known. */
void ktext_subject_join(struct ktext_op *op, const char *owner, unsigned long function);

/* Cuts @prefix off the start of the subject, and says whether it was there. */
bool ktext_subject_strip(struct ktext_op *op, const char *prefix);

#endif
