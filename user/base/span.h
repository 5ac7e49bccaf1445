/* SPDX-License-Identifier: GPL-2.0 */
/* Ranges of addresses, times, positions or ids, and searches among them. */
#ifndef KTEXT_BASE_SPAN_H
#define KTEXT_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

/* A time, position or id that is not known, or that belongs to something yet to happen. */
#define UNKNOWN UINT64_MAX

/* From @first to @last, both included. It is empty if @first is the greater. */
struct span {
	uint64_t first, last;
};

#define SPAN_ALL ((struct span){ 0, UINT64_MAX })
#define SPAN_EMPTY ((struct span){ UINT64_MAX, 0 })

static inline bool span_has(struct span span, uint64_t value)
{
	return span.first <= value && value <= span.last;
}

static inline bool span_meets(struct span a, struct span b)
{
	return MAX(a.first, b.first) <= MIN(a.last, b.last);
}

/* Widens @span to take in @first to @last. */
static inline void span_add(struct span *span, uint64_t first, uint64_t last)
{
	span->first = MIN(span->first, first);
	span->last = MAX(span->last, last);
}

/* The same for another span, which may be empty. */
static inline void span_join(struct span *span, struct span more)
{
	span_add(span, more.first, more.last);
}

/* Narrows @span to @size bytes at @addr. Returns false if nothing is left. */
static inline bool span_clip(struct span *span, uint64_t addr, uint64_t size)
{
	if (!size || addr + size - 1 < addr)
		return false;
	span->first = MAX(span->first, addr);
	span->last = MIN(span->last, addr + size - 1);
	return span->first <= span->last;
}

/* Returns -1, 0 or 1, as the comparison of qsort() does. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* The same for qsort() itself, on numbers or on structures that start with one. */
int compare_u64_at(const void *a, const void *b);
/* The same on pointers to such structures. */
int compare_ids(const void *a, const void *b);

/* A set of values, kept as spans. Start with a zeroed one, and free @items. */
struct span_set {
	struct span *items;
	size_t nr, room;
};

/* Adds a span that is not empty. Adding the same spans again and again takes no more memory. */
void span_set_add(struct span_set *set, struct span span);

/* Sorts the items, and joins those that overlap or touch. Call it before reading them. */
void span_set_merge(struct span_set *set);

/* Whether a set that has been merged has all of @span, or @value. */
bool span_set_covers(const struct span_set *set, struct span span);

static inline bool span_set_has(const struct span_set *set, uint64_t value)
{
	return span_set_covers(set, (struct span){ value, value });
}

/*
 * How many of the indices from 0 to @nr - 1 satisfy @holds, an expression of @i
 * that is true up to some index and false from there on. Unlike bsearch(), this
 * also finds the place of what is not there.
 */
#define bisect(i, nr, holds)                                  \
	({                                                    \
		size_t low_ = 0, high_ = (nr);                \
		while (low_ < high_) {                        \
			size_t i = low_ + (high_ - low_) / 2; \
			if (holds)                            \
				low_ = (i) + 1;               \
			else                                  \
				high_ = (i);                  \
		}                                             \
		low_;                                         \
	})

static inline uint64_t distance_between(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

#endif
