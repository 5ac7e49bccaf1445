// SPDX-License-Identifier: GPL-2.0
/*
 * Operations are stored as they begin and as they end, so blocks overlap in their
 * ids, and one operation may be in two items. The later item wins.
 */
#include "base/alloc.h"
#include "base/span.h"
#include "store/store_private.h"

/* Blocks overlap only where a long operation spans others. */
#define OVERLAP_MAX (128U << 20)

struct op_index {
	uint64_t id, offset;
};

static void index_ops(struct block *block, struct cursor *in, void *unused)
{
	struct op_index item;

	while (in->at < in->end) {
		struct cursor fields;

		item.offset = in->at - block->data;
		fields = get_item(in);
		item.id = get_number(&fields);
		if (fields.bad || !span_has(block->op, item.id))
			cursor_fail(in);
		put_raw(&block->index, &item, sizeof(item));
	}
	sort_items(block->index.data, NR_ITEMS(block->index, item), sizeof(item), compare_pairs);
}

/* The number of items whose id is at most @id. */
static size_t items_up_to(const struct block *block, uint64_t id)
{
	const struct op_index *index = (const void *)block->index.data;

	return bisect(i, NR_ITEMS(block->index, struct op_index), index[i].id <= id);
}

/* Returns 1 if the pinned @block has operation @id, else 0. */
static int read_op(struct store *store, const struct block *block, uint64_t id, struct op *op,
		   struct arrays *arrays)
{
	const struct op_index *index = (const void *)block->index.data;
	size_t nr = items_up_to(block, id);
	struct cursor in;

	if (!nr || index[nr - 1].id != id)
		return 0;
	in = CURSOR(block->data, block->size);
	in.at += index[nr - 1].offset;
	*op = (struct op){};
	unpack_op(&in, block->format, op, arrays);
	/* It may have begun in a part of the recording that has been dropped. */
	if (op->first_seq < store->info.start_seq)
		op->first_seq = MIN(store->info.start_seq, op->last_seq);
	return in.bad ? file_damaged(store->directory.file, block) : 1;
}

int store_op(struct store *store, uint64_t id, struct op *op)
{
	const struct block_list *list = &store->directory.lists[BLOCK_OPS];
	int ret = 0;

	if (store->op_block) {
		ret = read_op(store, store->op_block, id, op, &store->op_arrays);
		if (ret < 0 || (ret && op->ended))
			return ret;
		block_unpin(&store->directory, store->op_block);
		store->op_block = NULL;
	}
	for (size_t i = list->nr; i--;) {
		struct block *block = list->blocks[i];

		if (!span_has(block->op, id))
			continue;
		ret = block_pin_indexed(&store->directory, block, index_ops);
		if (ret)
			return ret;
		ret = read_op(store, block, id, op, &store->op_arrays);
		if (ret) {
			store->op_block = block;
			return ret;
		}
		block_unpin(&store->directory, block);
	}
	return 0;
}

/* A block in a merge. Its keys are ids, inverted if the walk goes backwards. */
struct input {
	uint64_t key; /* no item that is left has a lower one */
	struct block *block;
	size_t age; /* its place in the directory */
};

struct merge {
	struct store *store;
	const struct store_filter *filter;
	uint64_t invert;
	/* Inputs below nr_open are pinned; those from next on are untouched, by key. */
	struct input *inputs;
	size_t nr_open, next, nr;
	size_t open_size;
};

/* Moves the open input @i on to its first key from @key on, or closes it. */
static void seek(struct merge *merge, size_t i, uint64_t key, bool none)
{
	struct input *input = &merge->inputs[i];
	struct block *block = input->block;
	const struct op_index *index = (const void *)block->index.data;
	uint64_t id = key ^ merge->invert;
	size_t at;

	if (merge->invert)
		at = items_up_to(block, id) - 1;
	else
		at = id ? items_up_to(block, id - 1) : 0;
	if (!none && at < NR_ITEMS(block->index, struct op_index) &&
	    span_has(merge->filter->op, index[at].id)) {
		input->key = index[at].id ^ merge->invert;
		return;
	}
	merge->open_size -= block->size;
	block_unpin(&merge->store->directory, block);
	*input = merge->inputs[--merge->nr_open];
}

/* Sets *@best to the input of the next operation, or NULL at the end. */
static int choose(struct merge *merge, const struct input **best)
{
	for (;;) {
		struct input *next = &merge->inputs[merge->next];
		int ret;

		*best = NULL;
		for (size_t i = 0; i < merge->nr_open; i++) {
			const struct input *input = &merge->inputs[i];

			if (!*best || input->key < (*best)->key ||
			    (input->key == (*best)->key && input->age > (*best)->age))
				*best = input;
		}
		if (merge->next == merge->nr || (*best && (*best)->key < next->key))
			return 0;
		if (merge->open_size > OVERLAP_MAX)
			return file_damaged(merge->store->directory.file, next->block);
		ret = block_pin_indexed(&merge->store->directory, next->block, index_ops);
		if (ret)
			return ret;
		merge->open_size += next->block->size;
		merge->next++;
		merge->inputs[merge->nr_open++] = *next;
		seek(merge, merge->nr_open - 1, next->key, false);
	}
}

static void merge_init(struct merge *merge)
{
	const struct block_list *list = &merge->store->directory.lists[BLOCK_OPS];
	const struct store_filter *filter = merge->filter;
	uint64_t start = filter->backwards ? ~filter->op.last : filter->op.first;

	merge->invert = filter->backwards ? UINT64_MAX : 0;
	merge->inputs = xcalloc(list->nr + 1, sizeof(*merge->inputs));
	for (size_t i = 0; i < list->nr; i++) {
		struct block *block = list->blocks[i];
		uint64_t key = filter->backwards ? ~block->op.last : block->op.first;

		if (span_meets(block->op, filter->op) && span_meets(block->time, filter->time))
			merge->inputs[merge->nr++] = (struct input){ MAX(key, start), block, i };
	}
	array_sort(merge->inputs, merge->nr, compare_u64_at);
}

int store_ops(struct store *store, const struct store_filter *filter, store_op_fn fn, void *arg)
{
	struct merge merge = { .store = store, .filter = filter };
	struct arrays arrays = {};
	const struct input *best;
	int ret;

	merge_init(&merge);
	for (;;) {
		struct op op = {};
		uint64_t key;

		ret = choose(&merge, &best);
		if (ret || !best)
			break;
		key = best->key;
		if (!filter->wants_op || filter->wants_op(key ^ merge.invert, arg))
			ret = read_op(store, best->block, key ^ merge.invert, &op, &arrays);
		if (ret > 0)
			ret = span_has(filter->time, op.time_ns) ? fn(&op, arg) : 0;
		if (ret)
			break;
		for (size_t i = merge.nr_open; i--;) {
			if (merge.inputs[i].key == key)
				seek(&merge, i, key + 1, key == UINT64_MAX);
		}
	}
	while (merge.nr_open)
		seek(&merge, 0, 0, true);
	arrays_free(&arrays);
	free(merge.inputs);
	return ret;
}
