// SPDX-License-Identifier: GPL-2.0
/* Wrappers for the allocator that exit when it fails. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/status.h"

void *xcheck(void *ptr)
{
	if (!ptr) {
		fflush(stdout);
		fputs("ktextctl: out of memory\n", stderr);
		exit(status_code(STATUS_TROUBLE));
	}
	return ptr;
}

void *xmalloc(size_t size)
{
	return xcheck(malloc(size ?: 1));
}

void *xcalloc(size_t nr, size_t size)
{
	return xcheck(calloc(nr ?: 1, size ?: 1));
}

void *xreallocarray(void *ptr, size_t nr, size_t size)
{
	return xcheck(reallocarray(ptr, nr ?: 1, size ?: 1));
}

void *xmemdup(const void *ptr, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, ptr, size) : copy;
}

char *xstrdup(const char *string)
{
	return string ? xcheck(strdup(string)) : NULL;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *string;
	int len;

	va_start(args, format);
	len = vasprintf(&string, format, args);
	va_end(args);
	return xcheck(len < 0 ? NULL : string);
}

void *xextend(void *array, size_t nr, size_t size)
{
	if (!(nr & (nr - 1)))
		array = xreallocarray(array, 2 * nr, size);
	memset((char *)array + nr * size, 0, size);
	return array;
}

void sort_items(void *array, size_t nr, size_t size, int (*compare)(const void *, const void *))
{
	for (size_t i = 1; i < nr; i++) {
		if (compare((char *)array + (i - 1) * size, (char *)array + i * size) > 0) {
			qsort(array, nr, size, compare);
			return;
		}
	}
}
