// SPDX-License-Identifier: GPL-2.0
/* Reads images and tables. Each block is one piece of an image or of a table. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "store/store_private.h"

struct image_place {
	uint64_t seq, handle;
};

int store_images(struct store *store, const struct store_filter *filter, store_image_fn fn,
		 void *arg)
{
	const struct block_list *list = &store->directory.lists[BLOCK_IMAGE];
	struct image_place *found = NULL;
	size_t nr = 0;
	int ret = 0;

	for (size_t i = 0; i < list->nr; i++) {
		const struct block *block = list->blocks[i];

		if (span_meets(block->addr, filter->addr) &&
		    span_has(filter->seq, block->seq.first))
			*array_push(found, nr) = (struct image_place){ block->seq.first, i };
	}
	array_sort(found, nr, compare_pairs);
	for (size_t i = 0; i < nr && !ret; i++) {
		const struct block *block = list->blocks[found[i].handle];
		struct store_image image = {
			.image.source = block->detail,
			.image.seq = block->seq.first,
			.image.region = block->owner,
			.image.addr = block->addr.first,
			.image.size = block->addr.last - block->addr.first + 1,
			.ns = block->time.first,
			.lost = !block->size,
			.same_as = block->source ? block->source->seq.first : UNKNOWN,
			.handle = found[i].handle,
		};

		ret = fn(&image, arg);
	}
	free(found);
	return ret;
}

uint64_t store_snapshot_size(const struct store *store)
{
	uint64_t size = 0;

	for (int kind = BLOCK_IMAGE; kind <= BLOCK_TABLE; kind++) {
		const struct block_list *list = &store->directory.lists[kind];

		for (size_t i = 0; i < list->nr; i++) {
			const struct block *block = list->blocks[i];

			if (block->pieces &&
			    (kind == BLOCK_TABLE || block->detail == IMAGE_SNAPSHOT))
				size += block->pieces->stored;
		}
	}
	return size;
}

int store_image_read(struct store *store, size_t handle, uint64_t addr, size_t size, void *bytes)
{
	struct block *block = store->directory.lists[BLOCK_IMAGE].blocks[handle];
	uint64_t offset = addr - block->addr.first;
	int ret;

	if (offset >= block->size || size > block->size - offset)
		return msg_fail(-ERANGE, "an image was asked for bytes that it does not hold");
	if (block->source)
		block = block->source;
	ret = block_pin(&store->directory, block);
	if (ret)
		return ret;
	memcpy(bytes, block->data + (addr - block->addr.first), size);
	block_unpin(&store->directory, block);
	return 0;
}

static void read_table(struct block *block, struct cursor *in, void *entries)
{
	unpack_table(in, block->detail, entries);
}

static bool in_file(const struct block_list *list, uint64_t object, enum ktext_table which)
{
	for (size_t i = 0; i < list->nr && list->blocks[i]->pieces; i++) {
		if (list->blocks[i]->owner == object && list->blocks[i]->detail == which)
			return true;
	}
	return false;
}

/* Has the feed fetch a table once, and narrows @seq to the positions of the pieces to show. */
static int fetch_table(struct store *store, uint64_t object, enum ktext_table which,
		       struct span *seq)
{
	uint64_t before = store->info.end_seq;
	int ret;

	for (size_t i = 0; i < store->nr_fetched; i++) {
		if (store->fetched[i].object == object && store->fetched[i].which == which) {
			*seq = store->fetched[i].seq;
			return 0;
		}
	}
	if (which != KTEXT_TABLE_SITES &&
	    in_file(&store->directory.lists[BLOCK_TABLE], object, which))
		return 0;

	ret = store->feed->fetch_table(store->feed, object, which);
	if (ret)
		return ret == -ENOENT ? 0 : ret;
	/* Older symbols still name init text, but older sites would be taken for current ones. */
	if (which == KTEXT_TABLE_SITES)
		*seq = (struct span){ before, store->info.end_seq };
	*array_push(store->fetched, store->nr_fetched) = (struct fetched){ object, which, *seq };
	return 0;
}

int store_tables(struct store *store, uint64_t object, enum ktext_table which, store_table_fn fn,
		 void *arg)
{
	const struct block_list *list = &store->directory.lists[BLOCK_TABLE];
	struct span seq = SPAN_ALL;
	struct bytes entries = {};
	int ret = store->feed ? fetch_table(store, object, which, &seq) : 0;

	for (size_t i = 0, nr = list->nr; fn && i < nr && !ret; i++) {
		struct block *block = list->blocks[i];

		if (block->owner != object || block->detail != which ||
		    !span_has(seq, block->seq.first))
			continue;
		entries.size = 0;
		ret = block_read(&store->directory, block, read_table, &entries);
		if (!ret && entries.size)
			ret = fn(&(struct table){ object, block->seq.first, entries.data,
						  entries.size },
				 arg);
	}
	bytes_free(&entries);
	return ret;
}
