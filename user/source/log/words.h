/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the kernel's own words in a line of its log, whatever stands before them. */
#ifndef KTEXT_SOURCE_LOG_WORDS_H
#define KTEXT_SOURCE_LOG_WORDS_H

#include "arch/arch.h"

struct words {
	const struct report_sign *sign; /* never NULL */
	/* Offsets into the line. For a frame both are its start, and for LINE_OTHER both are 0. */
	size_t start, end;
};

struct words words_find(const struct arch *arch, const char *line);

/* Returns the end of @pattern, which is as in a struct report_sign, if @text starts with it. */
const char *words_match(const char *text, const char *pattern);

/* Whether the frame at @text is one that ends a call trace on this architecture. */
bool words_end_trace(const struct arch *arch, const char *text);

#endif
