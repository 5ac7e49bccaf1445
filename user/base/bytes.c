// SPDX-License-Identifier: GPL-2.0
/* A buffer of bytes that grows. */
#include <string.h>

#include "base/alloc.h"
#include "base/bytes.h"

void bytes_grow(struct bytes *bytes, size_t more)
{
	bytes->room = 2 * bytes->size + more + 64;
	bytes->data = xreallocarray(bytes->data, bytes->room, 1);
}

void bytes_free(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){};
}

void *bytes_extend(struct bytes *bytes, size_t more)
{
	void *at = bytes_reserve(bytes, more);

	bytes->size += more;
	return at;
}

void put_raw(struct bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(bytes_extend(bytes, size), data, size);
}
