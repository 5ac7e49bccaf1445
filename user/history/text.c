// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "history/text.h"

int text_init(struct text *text, uint64_t addr, size_t size, bool writers)
{
	*text = (struct text){ .addr = addr, .size = size };
	if (addr + size < addr)
		return -ERANGE;

	text->bytes = calloc(size + 1, 1);
	text->state = calloc(size + 1, 1);
	if (writers)
		text->writer = calloc(size + 1, sizeof(*text->writer));
	if (!text->bytes || !text->state || (writers && !text->writer)) {
		text_free(text);
		return -ENOMEM;
	}
	return 0;
}

void text_free(struct text *text)
{
	free(text->bytes);
	free(text->state);
	free(text->writer);
	*text = (struct text){};
}

size_t text_known(const struct text *text, size_t offset, size_t size)
{
	size_t n = 0;

	while (n < size && offset + n < text->size && text->state[offset + n] == BYTE_KNOWN)
		n++;
	return n;
}
