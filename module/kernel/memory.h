/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_MEMORY_H
#define KTEXT_KERNEL_MEMORY_H

#include "kernel/arch.h"

/*
 * Copies @size bytes from any address, in any context. If they are not all mapped,
 * the result is false and @dst is zeroed.
 */
bool ktext_memory_read(void *dst, unsigned long addr, size_t size);

/* Whether every one of the @size bytes at @addr is mapped and equals @value. */
bool ktext_memory_is(unsigned long addr, size_t size, u8 value);

bool ktext_memory_is_executable(unsigned long addr);

/* The first run of pages of that @kind within @range. If there is none, an empty range. */
struct ktext_range ktext_memory_first_run(struct ktext_range range, enum ktext_page kind);

#endif
