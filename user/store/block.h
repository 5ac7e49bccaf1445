/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A block is a run of items of one kind. Its entry has the spans that the items
 * cover, so that a reader can pass over a block without loading it.
 */
#ifndef KTEXT_STORE_BLOCK_H
#define KTEXT_STORE_BLOCK_H

#include "model/info.h"
#include "store/codec.h"

/* These values are in recordings. */
enum block_kind {
	BLOCK_OPS,
	BLOCK_BATCHES,
	BLOCK_REGIONS,
	BLOCK_GAPS,
	BLOCK_IMAGE,
	BLOCK_TABLE,
	NR_BLOCK_KINDS,
};

/* Blocks of the kinds up to here grow until they are full. */
#define NR_GROWING_KINDS BLOCK_IMAGE

/* Before compression. */
#define BLOCK_MAX (4U << 20)

struct block {
	uint32_t kind;
	uint32_t size; /* 0 for an image that was lost */
	struct span seq, time, addr, op;
	uint64_t owner; /* an image's region, a table's object */
	uint32_t detail; /* enum image_source, enum ktext_table */

	/* The rest is not stored. */
	uint64_t id; /* in the file; 0 if it is only in memory */
	uint8_t *data; /* while it is loaded */
	struct bytes index; /* of the items in data, made by whoever first needs it */
	unsigned int pins;
	struct block *newer, *older; /* while it is cached but not pinned */
};

#define SPAN_EMPTY ((struct span){ UINT64_MAX, 0 })

static inline bool span_has(struct span span, uint64_t value)
{
	return span.first <= value && value <= span.last;
}

static inline bool span_meets(struct span a, struct span b)
{
	return (a.first > b.first ? a.first : b.first) <= (a.last < b.last ? a.last : b.last);
}

static inline void span_add(struct span *span, uint64_t first, uint64_t last)
{
	if (first < span->first)
		span->first = first;
	if (last > span->last)
		span->last = last;
}

#endif
