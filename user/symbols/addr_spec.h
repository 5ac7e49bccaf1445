/* SPDX-License-Identifier: GPL-2.0 */
/* ADDR, as users write it: a number, or "name+0x5c/0x90 [module]". And lists of them. */
#ifndef KTEXT_SYMBOLS_ADDR_SPEC_H
#define KTEXT_SYMBOLS_ADDR_SPEC_H

#include "base/when.h"
#include "symbols/location.h"

#define ADDR_NAME_MAX 512
#define ADDR_MODULE_MAX 64

struct addr_spec {
	uint64_t offset; /* the address itself if there is no name */
	uint64_t size; /* of the symbol; 0 if not given */
	char name[ADDR_NAME_MAX];
	char module[ADDR_MODULE_MAX]; /* empty if not given */
};

/*
 * Also takes what surrounds an address in an oops: "RIP: 0010:", "? ", "[<...>]"
 * and a module's build ID. Returns NULL, or a phrase that says what is wrong.
 */
const char *addr_parse(const char *text, struct addr_spec *spec);

/*
 * Calls @fn for each address that @spec means at @seq (or ANY_POSITION): once
 * for a number, owned or not, and once for each owner of a name. Returns how
 * many there were, or @fn's negative result.
 */
int addr_each(struct addrmap *map, const struct addr_spec *spec, uint64_t seq, location_fn fn,
	      void *arg);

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
