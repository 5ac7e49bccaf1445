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
 * Returns @array with room for at least @need elements of @size bytes, and
 * updates @room. New elements are zeroed, so appending is:
 *
 *	list = xgrow(list, &room, nr + 1, sizeof(*list));
 *	list[nr++].member = value;
 */
void *xgrow(void *array, size_t *room, size_t need, size_t size);

#endif
