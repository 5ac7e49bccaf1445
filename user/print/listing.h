/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What watch and query print: operations with their stacks and changes, and
 * gaps, as text or JSON. Those that return an int give stdout_check().
 */
#ifndef KTEXT_PRINT_LISTING_H
#define KTEXT_PRINT_LISTING_H

#include "print/op.h"
#include "replay/replay.h"
#include "select/filter.h"

struct listing {
	bool json;
	bool stack;
	bool changes;
	const struct filter *only; /* if set, the changes are just those at its scopes */
	struct addrmap *map; /* needed for stacks and changes */
	struct replay *replay; /* if set, completes an instruction that was changed in part */
	struct op_table table;
};

int listing_op(struct listing *listing, const struct op *op);
int listing_batch(struct listing *listing, const struct batch *batch);
int listing_gap(struct listing *listing, const struct gap *gap);

/* An operation's place in a listing. */
struct listed {
	uint64_t id;
	uint64_t request;
	size_t index; /* private */
	size_t leader; /* private */
	void *data;
};

/* For text, moves each operation up to the first one of its request. */
void listing_arrange(const struct listing *listing, struct listed *ops, size_t nr);

#endif
