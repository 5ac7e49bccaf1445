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
void directory_clear(struct directory *directory);

/* Loads @block->data and keeps it, and its index, until it is unpinned. Errors as in store.h. */
int block_pin(struct directory *directory, struct block *block);
void block_unpin(struct directory *directory, struct block *block);

/* Likewise, and has @make_index read the bytes if there is no index. It fails @in on damage. */
int block_pin_indexed(struct directory *directory, struct block *block,
		      void (*make_index)(struct block *block, struct cursor *in));

/* Says that @block is damaged, and returns -EBADMSG. */
int block_damaged(const struct directory *directory, const struct block *block);

#endif
