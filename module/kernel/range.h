/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_RANGE_H
#define KTEXT_KERNEL_RANGE_H

#include <linux/types.h>

/* The addresses from @start up to, but not including, @end. */
struct ktext_range {
	unsigned long start;
	unsigned long end;
};

static inline bool ktext_range_has(struct ktext_range range, unsigned long addr)
{
	return addr >= range.start && addr < range.end;
}

static inline bool ktext_range_is_empty(struct ktext_range range)
{
	return range.start == range.end;
}

#endif
