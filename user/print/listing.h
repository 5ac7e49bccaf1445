/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What watch and query print: operations with their stacks and changes, and
 * gaps, as text or JSON. Those that return an int give stdout_check().
 */
#ifndef KTEXT_PRINT_LISTING_H
#define KTEXT_PRINT_LISTING_H

#include <stdio.h>

#include "select/selection.h"

/* Start with a zeroed one, which lists operations alone, as text. */
struct listing {
	bool json;
	bool stack;
	bool changes;
	bool matching; /* like @changes, but only those at the scopes of the filter */
	bool all; /* nothing is folded */
	const struct selection *selection; /* needed for those four */
	uint64_t nr_folded;

	/* The table. */
	bool started;
	int subject_width;
	bool narrow; /* the terminal has no room for the cost */
	uint64_t request; /* of the line before */
};

/* Whether @op is to be left out, which this counts. Only text that no filter narrows is folded. */
bool listing_folds(struct listing *listing, const struct op *op);
/* Says how many were, if any. */
void listing_tell_folded(const struct listing *listing);

/* Widens the table for an operation that is to come. Call it before the first line. */
void listing_fit(struct listing *listing, const struct op *op);
/* Prints the headings, unless that has been done or there are none. */
void listing_start(struct listing *listing);

/* Lists @op, with all that @listing asks for. */
int listing_op(struct listing *listing, const struct op *op);
int listing_gap(struct listing *listing, const struct gap *gap);

/* The parts of an operation's line. */
void op_put_title(FILE *out, const struct op *op);
void op_put_task(FILE *out, const struct op *op);
/* The CPUs that it hit, as ranges like those of isolcpus. @flags is as for op_next_cpu(). */
void op_put_cpus(FILE *out, const struct op *op, unsigned int flags);
/* The place of frame @i of its stack. */
void op_find_caller(struct addrmap *map, const struct op *op, size_t i, struct location *location);

/* An operation's place in a listing. */
struct listed {
	uint64_t id;
	uint64_t request;
	size_t leader; /* private */
	void *data;
};

/* For text, moves each operation up to the first one of its request. */
void listing_arrange(const struct listing *listing, struct listed *ops, size_t nr);

#endif
