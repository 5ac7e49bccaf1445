/* SPDX-License-Identifier: GPL-2.0 */
/* Binary search over anything that can be indexed. */
#ifndef KTEXT_BASE_BISECT_H
#define KTEXT_BASE_BISECT_H

#include <stddef.h>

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

#endif
