/* SPDX-License-Identifier: GPL-2.0 */
/* Reads text by lines, without waiting for more input than there is. */
#ifndef KTEXT_BASE_LINES_H
#define KTEXT_BASE_LINES_H

#include <stdbool.h>
#include <stddef.h>

#define LINE_SIZE_MAX 65536

/* Set fd and cr_ends_line, and zero the rest. */
struct line_reader {
	int fd;
	bool cr_ends_line; /* even with no LF after it, as some spreadsheets save text */
	unsigned long number; /* of the line last returned */
	size_t start, end;
	bool overlong, at_end, after_cr;
	bool begun, wide; /* the text is in UTF-16, as PowerShell saves it */
	char buf[LINE_SIZE_MAX + 1];
};

/*
 * The next line that has been read, without its end, or NULL if it takes a
 * line_reader_fill() first. @problem is set if it is no text, or too long.
 */
char *line_reader_next(struct line_reader *reader, const char **problem);

/* Waits for input. Returns 1, 0 once all lines are taken, or a negative errno. */
int line_reader_fill(struct line_reader *reader);

#endif
