/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_MEMORY_H
#define KTEXT_KERNEL_MEMORY_H

#include <linux/gfp.h>

#include "kernel/arch.h"

/* An allocation of ktext's fails, in silence, where it would start the OOM killer. */
#define KTEXT_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* cond_resched() is a static call, each site of which would cost all CPUs interrupts at load. */
void ktext_yield(void);

/* Whether the system can spare @size bytes, and still have some for its own work. */
bool ktext_memory_can_spare(size_t size);

/* Zeroed pages, or NULL if they cannot be spared. The second is for the load, and logs that. */
void *ktext_memory_alloc(size_t size);
void *ktext_memory_reserve(size_t size);
void ktext_memory_free(void *memory);
/* kmalloc(), likewise, for objects that are taken by the thousand. */
void *ktext_memory_alloc_small(size_t size);

/*
 * Copies @size bytes from any address, in any context. If they are not all mapped,
 * the result is false and @dst is zeroed.
 */
bool ktext_memory_read(void *dst, unsigned long addr, size_t size);

/* The value of a scalar that may lie in freed memory, or 0 if it is not mapped. */
#define ktext_peek(scalar) ((__force typeof(scalar))ktext_memory_value(&(scalar), sizeof(scalar)))
unsigned long ktext_memory_value(const void *addr, size_t size);

/* Copies as much of a string as is mapped and fits into @size bytes, with its terminator. */
void ktext_memory_string(char *dst, const char *src, size_t size);

/* Whether the @size bytes at @addr are mapped and repeat @pattern, from its lowest byte on. */
bool ktext_memory_is(unsigned long addr, size_t size, u32 pattern);

bool ktext_memory_is_executable(unsigned long addr);

/*
 * The first run of pages of that @kind within @range. If there is none, an empty range. It may
 * sleep if @range has this many pages.
 */
#define KTEXT_RUN_PAGES 1024
struct ktext_range ktext_memory_first_run(struct ktext_range range, enum ktext_page kind);

#endif
