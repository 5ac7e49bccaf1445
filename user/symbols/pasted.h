/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the time and the address in a line that some tool has printed. There is one rule, and no
 * parser for each tool: take off what a log puts before a message, pass over a line that starts
 * with a label, and in the rest take the first kernel address, or else the first symbol with an
 * offset. Documentation/man/ktextctl-resolve.rst has it in full.
 */
#ifndef KTEXT_SYMBOLS_PASTED_H
#define KTEXT_SYMBOLS_PASTED_H

#include "symbols/addr_spec.h"
#include "symbols/row.h"

struct stamp {
	bool timed;
	bool logged; /* a log or a tracer has printed the line, and not the user */
	struct when when;
	bool unread; /* the log has put something before the message that may be its time */
};

/* Takes out what a terminal, a browser or an editor has put in, and the blanks at the end. */
void pasted_clean(char *line);

/* Finds the first kernel address in @text, or else the first symbol with an offset. */
bool pasted_find(const char *text, struct addr_spec *spec);

/* Start with a zeroed one, and use it for each line of a list in turn. */
struct sample {
	bool ignores_stamps; /* set by the caller, if it has no use for the time of a log */
	bool blank; /* the line asks nothing */
	struct stamp stamp;
	struct addr_spec addr;

	/* The rest is private. A call chain's frames follow a line that has their time. */
	bool begun;
	bool has_times; /* an earlier line has come with a time that no log gave it */
	struct row_heading heading;
	struct stamp chain;
	unsigned int depth;
};

/* May write to @line. Returns NULL, or a phrase that says what is wrong. */
const char *sample_parse(char *line, struct sample *sample);

#endif
