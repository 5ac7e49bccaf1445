/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of addresses, as profilers pipe them and as people save them. */
#ifndef KTEXT_SYMBOLS_SAMPLES_H
#define KTEXT_SYMBOLS_SAMPLES_H

#include "base/when.h"
#include "symbols/addr_spec.h"

#define SAMPLE_LINE_MAX 65536

struct sample {
	bool blank; /* the line asks nothing */
	bool timed;
	struct when when;
	struct addr_spec addr;
};

/*
 * Parses "ADDR" or "WHEN ADDR", and may write to @line. Returns NULL, or a phrase
 * that says what is wrong.
 */
const char *sample_parse(char *line, struct sample *sample);

/* Set fd, and zero the rest. */
struct line_reader {
	int fd;
	unsigned long number; /* of the line last returned */
	size_t start, end;
	bool overlong, at_end;
	char buf[SAMPLE_LINE_MAX + 1];
};

/*
 * The next line that has been read, without its end, or NULL if it takes a
 * line_reader_fill() first. @problem is set if it is no text, or too long.
 */
char *line_reader_next(struct line_reader *reader, const char **problem);

/* Waits for input. Returns 1, 0 once all lines are taken, or a negative errno. */
int line_reader_fill(struct line_reader *reader);

#endif
