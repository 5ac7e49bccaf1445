// SPDX-License-Identifier: GPL-2.0
/* Loads blocks from the file when they are pinned, and keeps those that were used last. */
#include <errno.h>

#include "store/store_private.h"

#define CACHE_SIZE (24U << 20)

static void uncache(struct directory *directory, struct block *block)
{
	*(block->newer ? &block->newer->older : &directory->newest) = block->older;
	*(block->older ? &block->older->newer : &directory->oldest) = block->newer;
	directory->cached -= block->size + block->index.room;
}

int block_pin(struct directory *directory, struct block *block)
{
	if (block->pieces && block->data && !block->pins)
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
	if (--block->pins || !block->pieces)
		return;
	block->newer = NULL;
	block->older = directory->newest;
	*(block->older ? &block->older->newer : &directory->oldest) = block;
	directory->newest = block;
	directory->cached += block->size + block->index.room;

	while (directory->cached > CACHE_SIZE && directory->oldest != block) {
		struct block *oldest = directory->oldest;

		uncache(directory, oldest);
		block_unload(oldest);
	}
}

int block_read(struct directory *directory, struct block *block,
	       void (*read)(struct block *block, struct cursor *in, void *arg), void *arg)
{
	int err = block_pin(directory, block);
	struct cursor in;

	if (err)
		return err;
	for (in = CURSOR(block->data, block->size); in.at < in.end;)
		read(block, &in, arg);
	block_unpin(directory, block);
	return in.bad ? file_damaged(directory->file, block) : 0;
}

int block_pin_indexed(struct directory *directory, struct block *block,
		      void (*make_index)(struct block *block, struct cursor *in, void *arg))
{
	int err = block_pin(directory, block);

	if (err || block->index.size)
		return err;
	err = block_read(directory, block, make_index, NULL);
	if (err) {
		bytes_free(&block->index);
		block_unpin(directory, block);
	}
	return err;
}
