/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_MEMORY_H
#define KTEXT_KERNEL_MEMORY_H

#include <linux/types.h>

/*
 * Copies @size bytes from any address, in any context. If they are not all mapped,
 * the result is false and @dst is zeroed.
 */
bool ktext_memory_read(void *dst, unsigned long addr, size_t size);

/* Whether every one of the @size bytes at @addr is mapped and equals @value. */
bool ktext_memory_is(unsigned long addr, size_t size, u8 value);

#endif
