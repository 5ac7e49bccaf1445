/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_MEMORY_H
#define KTEXT_KERNEL_MEMORY_H

#include <linux/gfp.h>

#include "cpu/peek.h"

/* An allocation of ktext's fails, in silence, where it would start the OOM killer. */
#define KTEXT_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * cond_resched() and preempt_enable_notrace() hold a static call, each site of which would cost all
 * CPUs interrupts at load. From 7.0, so do WARN() and a fortified copy of no fixed size.
 */
void ktext_preempt_enable(void);
void ktext_yield(void);

/* Whether the system can spare @size bytes, and still have some for its own work. */
bool ktext_memory_can_spare(size_t size);

/* Zeroed pages, or NULL if they cannot be spared. The second is for the load, and logs that. */
void *ktext_memory_alloc(size_t size);
void *ktext_memory_reserve(size_t size);
void ktext_memory_free(void *memory);
/* kmalloc(), likewise, for objects that are taken by the thousand. */
void *ktext_memory_alloc_small(size_t size);

bool ktext_memory_is_executable(unsigned long addr);

/*
 * The first run of pages of that @kind within @range. If there is none, an empty range. It may
 * sleep if @range has this many pages.
 */
#define KTEXT_RUN_PAGES 1024
struct ktext_range ktext_memory_first_run(struct ktext_range range, enum ktext_page kind);

#endif
