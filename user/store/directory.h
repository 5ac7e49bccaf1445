/* SPDX-License-Identifier: GPL-2.0 */
/* The blocks of a history, by kind, and a cache of their bytes. */
#ifndef KTEXT_STORE_DIRECTORY_H
#define KTEXT_STORE_DIRECTORY_H

#include "store/block.h"

/* In the order in which they were begun. A block never moves. */
struct block_list {
	struct block **blocks;
	size_t nr, room;
};

/* All zeroes is an empty one. */
struct directory {
	struct block_list lists[NR_BLOCK_KINDS];
	struct file *file; /* has the bytes of each block with an id */
	struct block *newest, *oldest;
	size_t cached;
};

/* Whether @block, from a file, is fit to be added. */
bool directory_accepts(const struct directory *directory, const struct block *block);
/* Adds a copy of @block, which takes over its data. */
void directory_add(struct directory *directory, const struct block *block);
/* Frees the blocks of @kind that @keep refuses, or all for NULL. None of them may be cached. */
void directory_filter(struct directory *directory, enum block_kind kind,
		      bool (*keep)(const struct block *block, void *arg), void *arg);
void directory_clear(struct directory *directory);
void block_unload(struct block *block);

#endif
