/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A block is a run of items of one kind. Its entry has the spans that the items
 * cover, so that a reader can pass over a block without loading it.
 */
#ifndef KTEXT_FORMAT_BLOCK_H
#define KTEXT_FORMAT_BLOCK_H

#include "format/codec.h"
#include "model/coverage.h"

/* These values are in recordings. */
enum block_kind {
	BLOCK_OPS,
	BLOCK_BATCHES,
	BLOCK_REGIONS,
	BLOCK_GAPS,
	BLOCK_IMAGE,
	BLOCK_TABLE,
	BLOCK_ATTACHMENTS,
	BLOCK_LIVES,
	BLOCK_INNER, /* as BLOCK_REGIONS, for the inner ones */
	BLOCK_LOG,
	NR_BLOCK_KINDS,
};

/* The detail of a BLOCK_LIVES. */
#define LIVES_ENDED 0
#define LIVES_LASTING 1

/* Before compression. */
#define BLOCK_MAX (4U << 20)

/* Where a file has some of a block's bytes. A reader joins small blocks, so as to have few. */
struct piece {
	int fd;
	uint32_t size, stored; /* before and after compression */
	uint64_t offset;
};

struct block {
	uint32_t kind;
	uint32_t size; /* 0 for an image that was lost */
	struct span seq, time, addr, op;
	/* Of batches: @addr without the bodies of BPF code that come or go. */
	struct span edits;
	uint64_t owner; /* an image's region, a table's object; see lives.c */
	uint32_t detail; /* enum image_source, enum ktext_table */
	uint32_t filters; /* 0, or if it is of filters alone, the enum gap_filters of its loss */

	/* The rest is not stored. */
	uint64_t nr_changes; /* known only while it is written */
	unsigned int format; /* of the file that it is from; 0 if it is from none */
	/* A snapshot with an @op has the same bytes as an earlier image, whose position that is. */
	struct block *source;
	bool is_source;
	struct piece *pieces; /* none if it is only in memory */
	size_t nr_pieces;
	uint8_t *data; /* while it is loaded */
	struct bytes index; /* of the items in data, made by whoever first needs it */
	unsigned int pins;
	struct block *newer, *older; /* while it is cached but not pinned */
};

/* In the order in which they were begun. A block never moves. */
struct block_list {
	struct block **blocks;
	size_t nr;
};

/* The blocks of a history, and a cache of their bytes. Start with a zeroed one. */
struct directory {
	struct block_list lists[NR_BLOCK_KINDS];
	struct file *file; /* has the pieces */
	/* Births or deaths are missing from this position on, unknown to those who listed regions later. */
	bool lacks_regions;
	uint64_t lacks_regions_seq;
	uint64_t filter_size; /* how much of the file is blocks of filters */
	struct block *newest, *oldest;
	size_t cached;
};

/* Whether @block, from a file, is fit to be added. */
bool directory_accepts(const struct directory *directory, const struct block *block);
/* Adds a copy of @block, which takes over its data and its pieces. */
void directory_add(struct directory *directory, const struct block *block);
/* Frees those from @from to @to - 1 that @keep refuses, or all for NULL. None may be cached. */
void directory_filter(struct directory *directory, enum block_kind kind, size_t from, size_t to,
		      bool (*keep)(const struct block *block, void *arg), void *arg);
void directory_clear(struct directory *directory);
void block_unload(struct block *block);

#endif
