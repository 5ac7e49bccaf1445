/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The filters that watch, query and stat share. stored.h applies them to a
 * history, and live.h to the stream.
 */
#ifndef KTEXT_SELECT_FILTER_H
#define KTEXT_SELECT_FILTER_H

#include "commands/options.h"
#include "select/scope.h"

enum term_kind {
	TERM_CAUSE,
	TERM_VIA,
	TERM_SUBJECT,
	TERM_PID,
	TERM_COMM,
	TERM_ISOLATED,
	TERM_SYMBOL,
	TERM_MODULE,
	TERM_ADDR,
	TERM_SINCE,
	TERM_UNTIL,
};

struct term {
	enum term_kind kind;
	bool inverted;
	const char *text;
	uint64_t number;
	struct scope *scope; /* of SYMBOL, MODULE and ADDR */
	struct when when; /* of SINCE and UNTIL */
	uint64_t time_ns; /* @when; UNKNOWN for an operation that has not been found */
};

struct filter {
	struct term *terms;
	size_t nr, room;
	bool invert_next;
	bool has_scopes;
};

extern const struct option_spec filter_options[];

struct filter *filter_new(void);
void filter_free(struct filter *filter);

/* Takes the current option of @args. Exits on a usage error. */
void filter_option(struct filter *filter, const struct args *args);
/* Exits with a usage error if a --not still waits for its filter. */
void filter_finish(const struct filter *filter, const struct args *args);

/* Whether it has a term of @kind that is not inverted. */
bool filter_has(const struct filter *filter, enum term_kind kind);

/* Works out the terms' times, as when_time() does. The functions below need that. */
void filter_set_clock(struct filter *filter, uint64_t start_ns, uint64_t end_ns,
		      int64_t wall_offset_ns);

/* No operation that starts outside these times matches. */
struct span filter_window(const struct filter *filter);

/* No change outside these addresses matches. The scopes must have searched. */
struct span filter_addresses(const struct filter *filter);

/* The scopes must have noted what @op did. */
bool filter_matches(const struct filter *filter, const struct op *op);
/* Whether @change, made in record @seq, is itself at the filter's scopes. */
bool filter_matches_change(const struct filter *filter, struct addrmap *map,
			   const struct change *change, uint64_t seq);
/* Whether @gap may hide an operation that would match. */
bool filter_touches(const struct filter *filter, const struct gap *gap);

#endif
