/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Allocation that does not return on failure: it ends the program with
 * STATUS_TROUBLE. Check a size that comes from a file before asking for it.
 */
#ifndef KTEXT_BASE_ALLOC_H
#define KTEXT_BASE_ALLOC_H

#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))

/* Checks what a library has allocated: returns @ptr, or exits if it is NULL. */
void *xcheck(void *ptr);

void *xmalloc(size_t size);
void *xcalloc(size_t nr, size_t size);
void *xreallocarray(void *ptr, size_t nr, size_t size);
void *xmemdup(const void *ptr, size_t size);
/* NULL gives NULL. */
char *xstrdup(const char *string);
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Adds a zeroed element to @array, which has @nr, and gives its address. The room follows
 * from @nr, so nothing else may allocate @array. It starts as NULL, and free() ends it.
 */
#define array_push(array, nr) \
	((array) = xextend(array, nr, sizeof(typeof(*(array)))), &(array)[(nr)++])
void *xextend(void *array, size_t nr, size_t size);

/* This is quick if the array is in order already. It may be empty. */
#define array_sort(array, nr, compare) sort_items(array, nr, sizeof(typeof(*(array))), compare)
void sort_items(void *array, size_t nr, size_t size, int (*compare)(const void *, const void *));

/* Keeps only the elements for which @holds, an expression of the index @i, is true. */
#define array_keep(array, nr, i, holds)                        \
	do {                                                   \
		size_t kept_ = 0;                              \
		for (size_t i = 0; (i) < (nr); (i)++)          \
			if (holds)                             \
				(array)[kept_++] = (array)[i]; \
		(nr) = kept_;                                  \
	} while (0)

#endif
