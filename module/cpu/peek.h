/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CPU_PEEK_H
#define KTEXT_CPU_PEEK_H

#include "cpu/arch.h"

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

#endif
