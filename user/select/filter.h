/* SPDX-License-Identifier: GPL-2.0 */
/* The filters that watch, query and stat share. selection.h applies them to a history. */
#ifndef KTEXT_SELECT_FILTER_H
#define KTEXT_SELECT_FILTER_H

#include "base/when.h"
#include "model/subject.h"
#include "select/scope.h"

enum term_kind {
	TERM_CAUSE,
	TERM_VIA,
	TERM_SUBJECT,
	TERM_PID,
	TERM_COMM,
	TERM_ISOLATED,
	TERM_CPU,
	TERM_SYMBOL,
	TERM_MODULE,
	TERM_ADDR,
	TERM_SINCE,
	TERM_UNTIL,
	NR_TERM_KINDS,
};

struct term {
	enum term_kind kind;
	bool inverted;
	char *text;
	uint64_t number;
	struct span cpus;
	struct scope *scope; /* of SYMBOL, MODULE and ADDR, and of a SUBJECT that names a region */
	struct span extent; /* of that scope, once it has searched */
	struct when when; /* of SINCE and UNTIL */
	uint64_t time_ns; /* @when; UNKNOWN for an operation that has not been found */
	struct attachment_set handlers; /* those whose handler a SUBJECT names */
	bool seen; /* some operation or handler has matched it */
};

/* Start with a zeroed one, and end with filter_free(). */
struct filter {
	struct term *terms;
	size_t nr;
	unsigned int needs; /* STORE_*: what a history must hold for its terms */
};

void filter_free(struct filter *filter);

/* Adds a copy of @term, and takes over its text and its scope. */
void filter_add(struct filter *filter, const struct term *term);

/* Whether it has a term of @kind that is not inverted. */
bool filter_has(const struct filter *filter, enum term_kind kind);

/* Works out the terms' times, and fails as when_check() does. The functions below need that. */
int filter_set_clock(struct filter *filter, struct store *store);

/* The part of a history in which an operation must start, if it is to match. */
struct question filter_question(const struct filter *filter);

/* No change outside these addresses matches. The scopes must have searched. */
struct span filter_addresses(const struct filter *filter);

/* With @generously, it matches if it might. The scopes must have noted what @op did. */
bool filter_matches(const struct filter *filter, const struct op *op, bool generously);
/* Whether the filter asks for CPUs of which the machine in @info had none. */
bool filter_lacks_cpus(const struct filter *filter, const struct store_info *info);
/* Whether @change, made in record @seq, is itself at the filter's scopes. */
bool filter_matches_change(const struct filter *filter, struct addrmap *map,
			   const struct change *change, uint64_t seq);

#endif
