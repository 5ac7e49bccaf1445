/* SPDX-License-Identifier: GPL-2.0 */
/* Short lists of words, each kept as one string with a space before and after every word. */
#ifndef KTEXT_BASE_WORDS_H
#define KTEXT_BASE_WORDS_H

#include <stdbool.h>
#include <string.h>

/* Whether the @len bytes at @word are in @list, in either case. */
static inline bool word_is_listed(const char *list, const char *word, size_t len)
{
	for (; list[1]; list = strchr(list + 1, ' '))
		if (!strncasecmp(list + 1, word, len) && list[len + 1] == ' ')
			return true;
	return false;
}

#endif
