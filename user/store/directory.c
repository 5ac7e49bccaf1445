// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "store/directory.h"
#include "store/file.h"

#define CACHE_SIZE (24U << 20)

bool directory_accepts(const struct directory *directory, const struct block *block)
{
	const struct block_list *list = &directory->lists[block->kind];
	const struct block *before = list->nr ? list->blocks[list->nr - 1] : NULL;
	uint64_t size = block->addr.last - block->addr.first + 1;

	if (block->kind == BLOCK_IMAGE)
		return block->addr.first <= block->addr.last && block->addr.last < UINT64_MAX &&
		       size <= UINT32_MAX && (!block->size || block->size == size) &&
		       block->detail <= IMAGE_DEATH;
	/* Searches rely on their order. */
	if (block->kind == BLOCK_BATCHES &&
	    (block->seq.first > block->seq.last || block->time.first > block->time.last ||
	     (before &&
	      (before->seq.last > block->seq.first || before->time.last > block->time.first))))
		return false;
	return block->size;
}

void directory_add(struct directory *directory, const struct block *block)
{
	struct block_list *list = &directory->lists[block->kind];

	list->blocks = xgrow(list->blocks, &list->room, list->nr + 1, sizeof(struct block *));
	list->blocks[list->nr++] = xmemdup(block, sizeof(*block));
}

static void unload(struct block *block)
{
	free(block->data);
	block->data = NULL;
	bytes_free(&block->index);
}

void directory_clear(struct directory *directory)
{
	for (size_t kind = 0; kind < NR_BLOCK_KINDS; kind++) {
		struct block_list *list = &directory->lists[kind];

		for (size_t i = 0; i < list->nr; i++) {
			unload(list->blocks[i]);
			free(list->blocks[i]);
		}
		free(list->blocks);
	}
	*directory = (struct directory){ .file = directory->file };
}

static void uncache(struct directory *directory, struct block *block)
{
	*(block->newer ? &block->newer->older : &directory->newest) = block->older;
	*(block->older ? &block->older->newer : &directory->oldest) = block->newer;
	directory->cached -= block->size + block->index.room;
}

int block_pin(struct directory *directory, struct block *block)
{
	if (block->id && block->data && !block->pins)
		uncache(directory, block);
	if (!block->data)
		block->data = file_get(directory->file, block);
	if (!block->data)
		return -EBADMSG;
	block->pins++;
	return 0;
}

void block_unpin(struct directory *directory, struct block *block)
{
	if (--block->pins || !block->id)
		return;
	block->newer = NULL;
	block->older = directory->newest;
	*(block->older ? &block->older->newer : &directory->oldest) = block;
	directory->newest = block;
	directory->cached += block->size + block->index.room;

	while (directory->cached > CACHE_SIZE && directory->oldest != block) {
		struct block *oldest = directory->oldest;

		uncache(directory, oldest);
		unload(oldest);
	}
}

int block_pin_indexed(struct directory *directory, struct block *block,
		      void (*make_index)(struct block *block, struct cursor *in))
{
	int err = block_pin(directory, block);
	struct cursor in;

	if (err || block->index.size)
		return err;
	in = CURSOR(block->data, block->size);
	make_index(block, &in);
	if (!in.bad)
		return 0;
	bytes_free(&block->index);
	block_unpin(directory, block);
	return block_damaged(directory, block);
}

int block_damaged(const struct directory *directory, const struct block *block)
{
	char what[32];

	snprintf(what, sizeof(what), "block %" PRIu64, block->id);
	return file_damaged(directory->file, what);
}
