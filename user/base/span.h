/* SPDX-License-Identifier: GPL-2.0 */
/* Ranges of addresses, times, positions or ids. */
#ifndef KTEXT_BASE_SPAN_H
#define KTEXT_BASE_SPAN_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

/* A time, position or id that is not known, or has not come. */
#define UNKNOWN UINT64_MAX

/* From @first to @last, both included. It is empty if @first is the greater. */
struct span {
	uint64_t first, last;
};

#define SPAN_ALL ((struct span){ 0, UINT64_MAX })

/* Narrows @span to @size bytes at @addr. Returns false if nothing is left. */
static inline bool span_clip(struct span *span, uint64_t addr, uint64_t size)
{
	if (!size || addr + size - 1 < addr)
		return false;
	span->first = MAX(span->first, addr);
	span->last = MIN(span->last, addr + size - 1);
	return span->first <= span->last;
}

#endif
