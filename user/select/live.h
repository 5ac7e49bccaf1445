/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The operations that a filter picks from the stream, each as it ends. Memory is
 * held only for the operations under way. Errors are as in client.h.
 */
#ifndef KTEXT_SELECT_LIVE_H
#define KTEXT_SELECT_LIVE_H

#include "select/filter.h"
#include "source/stream.h"

struct pending;

struct selector {
	/* The caller sets these. A callback's negative return stops the stream. */
	struct filter *filter;
	bool details; /* op() will want @map and the batches */
	int (*op)(struct selector *selector, const struct op *op, const struct batch *batches,
		  size_t nr_batches);
	int (*rejected)(struct selector *selector, const struct op *op); /* may be NULL */
	int (*gap)(struct selector *selector, const struct gap *gap);

	struct client *client;
	struct stream stream;
	struct addrmap *map; /* NULL unless the caller or the filter needs it */
	uint64_t start_ns;

	struct sink sink;
	struct pending *pending;
	size_t nr_pending, pending_room;
	size_t nr_lapped; /* the first so many of them may have ended in a gap */
	uint64_t past_seq;
};

/* Connects, and starts the stream now, or in the past for --since. Close it even if this fails. */
int selector_open(struct selector *selector);
void selector_close(struct selector *selector);

/* Hands over the operations that have begun and not ended. */
int selector_finish(struct selector *selector);

#endif
