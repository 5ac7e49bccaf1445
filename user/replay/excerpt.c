// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "replay/excerpt.h"

int excerpt_init(struct excerpt *text, uint64_t addr, size_t size, bool writers)
{
	*text = (struct excerpt){ .addr = addr, .size = size };
	if (addr + size < addr)
		return -ERANGE;

	text->bytes = calloc(size + 1, 1);
	text->state = calloc(size + 1, 1);
	if (writers)
		text->writer = calloc(size + 1, sizeof(*text->writer));
	if (!text->bytes || !text->state || (writers && !text->writer)) {
		excerpt_free(text);
		return -ENOMEM;
	}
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
