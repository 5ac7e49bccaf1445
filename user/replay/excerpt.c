// SPDX-License-Identifier: GPL-2.0
/* Allocates excerpts. text_at.c fills them in. */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/message.h"
#include "replay/excerpt.h"

int excerpt_init(struct excerpt *text, uint64_t addr, size_t size, bool writers)
{
	*text = (struct excerpt){ .addr = addr, .size = size };
	if (addr + size < addr)
		return msg_fail(-ERANGE, "the range at 0x%016" PRIx64 " runs past the last address",
				addr);
	text->bytes = xcalloc(size + 1, 1);
	text->state = xcalloc(size + 1, 1);
	if (writers)
		text->writer = xcalloc(size + 1, sizeof(*text->writer));
	return 0;
}

void excerpt_free(struct excerpt *text)
{
	free(text->bytes);
	free(text->state);
	free(text->writer);
	*text = (struct excerpt){};
}

size_t text_known(const struct excerpt *text, size_t offset, size_t size)
{
	size_t n = 0;

	while (n < size && offset + n < text->size && text->state[offset + n] == BYTE_KNOWN)
		n++;
	return n;
}
