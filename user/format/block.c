// SPDX-License-Identifier: GPL-2.0
/* The directory, which lists the blocks of a history by kind. */
#include "base/alloc.h"
#include "format/block.h"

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

	*array_push(list->blocks, list->nr) = xmemdup(block, sizeof(*block));
}

void block_unload(struct block *block)
{
	free(block->data);
	block->data = NULL;
	bytes_free(&block->index);
}

void directory_filter(struct directory *directory, enum block_kind kind, size_t from, size_t to,
		      bool (*keep)(const struct block *block, void *arg), void *arg)
{
	struct block_list *list = &directory->lists[kind];
	size_t kept = from;

	for (size_t i = from; i < list->nr; i++) {
		struct block *block = list->blocks[i];

		if (i >= to || (keep && keep(block, arg))) {
			list->blocks[kept++] = block;
		} else {
			block_unload(block);
			free(block->pieces);
			free(block);
		}
	}
	list->nr = kept;
}

void directory_clear(struct directory *directory)
{
	for (size_t kind = 0; kind < NR_BLOCK_KINDS; kind++) {
		directory_filter(directory, kind, 0, SIZE_MAX, NULL, NULL);
		free(directory->lists[kind].blocks);
	}
	*directory = (struct directory){ .file = directory->file };
}
