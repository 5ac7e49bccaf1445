// SPDX-License-Identifier: GPL-2.0
/* Searches and walks the batches, which are stored in the order of their positions. */
#include "base/alloc.h"
#include "base/span.h"
#include "store/store_private.h"

/* A walk remembers the sets of changes that batches repeat, if they are small. */
#define NR_MEMOS 1024
#define MEMO_SIZE_MAX 4096

struct memo {
	const struct block *block;
	struct batch_head head;
	struct arrays arrays;
};

struct walk {
	struct store *store;
	const struct store_filter *filter;
	store_batch_fn fn;
	void *arg;
	struct memo once;
	struct memo *memos;
	size_t nr_repeats;
};

/* Each piece was packed on its own. */
static void index_heads(struct block *block, struct cursor *all, void *unused)
{
	for (size_t i = 0; all->at < all->end; i++) {
		size_t start = all->at - block->data;
		size_t size = block->pieces ? block->pieces[i].size : block->size;
		struct cursor in = CURSOR(all->at, size);
		struct batch_head head = {};

		all->at += size;
		while (in.at < in.end) {
			unpack_batch_head(&in, block->data + start, block->format, &head);
			if (in.bad || !span_has(block->seq, head.seq) ||
			    !span_has(block->time, head.time_ns))
				cursor_fail(all);
			head.offset += start;
			put_raw(&block->index, &head, sizeof(head));
		}
	}
}

/* The number of blocks that start at or before @value. */
static size_t blocks_up_to(const struct block_list *list, bool by_time, uint64_t value)
{
	struct block *const *blocks = list->blocks;

	return bisect(i, list->nr, (by_time ? blocks[i]->time : blocks[i]->seq).first <= value);
}

static size_t heads_up_to(const struct block *block, bool by_time, uint64_t value)
{
	const struct batch_head *heads = (const void *)block->index.data;

	return bisect(i, NR_ITEMS(block->index, *heads),
		      (by_time ? heads[i].time_ns : heads[i].seq) <= value);
}

int batch_before(struct store *store, bool by_time, uint64_t value, struct batch_head *head)
{
	const struct block_list *list = &store->directory.lists[BLOCK_BATCHES];
	size_t nr = blocks_up_to(list, by_time, value);
	struct block *block;
	int ret;

	if (!nr)
		return 0;
	block = list->blocks[nr - 1];
	ret = block_pin_indexed(&store->directory, block, index_heads);
	if (ret)
		return ret;
	nr = heads_up_to(block, by_time, value);
	if (nr)
		*head = ((const struct batch_head *)block->index.data)[nr - 1];
	block_unpin(&store->directory, block);
	return nr > 0;
}

static struct memo *memo_for(struct walk *walk, const struct batch_head *head)
{
	/* Allocating the memos would cost a short walk more than it saves. */
	if (!head->repeat || head->size > MEMO_SIZE_MAX || ++walk->nr_repeats < NR_MEMOS / 16)
		return &walk->once;
	if (!walk->memos)
		walk->memos = xcalloc(NR_MEMOS, sizeof(*walk->memos));
	return &walk->memos[(head->offset * 0x9e3779b1U >> 16) % NR_MEMOS];
}

static int visit(struct walk *walk, const struct block *block, const struct batch_head *head)
{
	struct memo *memo = memo_for(walk, head);
	struct batch batch = { head->seq, head->time_ns, head->op, .spread_ns = head->spread_ns };

	if (memo->block != block || memo->head.offset != head->offset ||
	    memo->head.size != head->size || memo->head.addr.first != head->addr.first) {
		if (!unpack_changes(block->data, head, walk->filter->addr, &memo->arrays))
			return file_damaged(walk->store->directory.file, block);
		memo->block = block;
		memo->head = *head;
	}
	batch.changes = (const void *)memo->arrays.first.data;
	batch.nr = memo->arrays.first.size / sizeof(*batch.changes);
	return batch.nr ? walk->fn(&batch, walk->arg) : 0;
}

static int walk_block(struct walk *walk, struct block *block)
{
	const struct store_filter *filter = walk->filter;
	const struct batch_head *heads;
	size_t first, end;
	int ret;

	ret = block_pin_indexed(&walk->store->directory, block, index_heads);
	if (ret)
		return ret;
	heads = (const void *)block->index.data;
	first = filter->seq.first ? heads_up_to(block, false, filter->seq.first - 1) : 0;
	end = heads_up_to(block, false, filter->seq.last);
	for (size_t i = first; i < end && !ret; i++) {
		const struct batch_head *head = &heads[filter->backwards ? first + end - 1 - i : i];

		if (span_has(filter->op, head->op) && span_meets(filter->addr, head->addr) &&
		    span_has(filter->time, head->time_ns))
			ret = visit(walk, block, head);
	}
	block_unpin(&walk->store->directory, block);
	return ret;
}

/* During a region's life, no body but its own is written where it lies. */
static bool may_touch(const struct block *block, const struct store_filter *filter)
{
	const struct region *region = filter->within;
	bool settled = region && !span_has(block->op, region->born_op) &&
		       span_has(region_seqs(region), block->seq.first) &&
		       span_has(region_seqs(region), block->seq.last);

	return span_meets(settled ? block->edits : block->addr, filter->addr);
}

int store_batches(struct store *store, const struct store_filter *filter, store_batch_fn fn,
		  void *arg)
{
	const struct block_list *list = &store->directory.lists[BLOCK_BATCHES];
	size_t first = filter->seq.first ? blocks_up_to(list, false, filter->seq.first - 1) : 0;
	size_t end = blocks_up_to(list, false, filter->seq.last);
	struct walk walk = { .store = store, .filter = filter, .fn = fn, .arg = arg };
	int ret = 0;

	/* The last block that starts before the span may reach into it. */
	first -= first > 0;
	for (size_t i = first; i < end && !ret; i++) {
		struct block *block = list->blocks[filter->backwards ? first + end - 1 - i : i];

		if (span_meets(block->op, filter->op) && may_touch(block, filter) &&
		    span_meets(block->seq, filter->seq) && span_meets(block->time, filter->time))
			ret = walk_block(&walk, block);
	}
	for (size_t i = 0; walk.memos && i < NR_MEMOS; i++)
		arrays_free(&walk.memos[i].arrays);
	free(walk.memos);
	arrays_free(&walk.once.arrays);
	return ret;
}

struct run_search {
	uint64_t ns;
	store_batch_fn fn;
	void *arg;
	int result;
};

static int take_if_run(const struct batch *batch, void *arg)
{
	struct run_search *search = arg;

	if (search->ns < batch->time_ns && batch->time_ns - search->ns < batch->spread_ns)
		search->result = search->fn(batch, search->arg);
	return 1;
}

int store_run_at(struct store *store, uint64_t seq, uint64_t ns, store_batch_fn fn, void *arg)
{
	struct store_filter filter = STORE_FILTER_ALL;
	struct run_search search = { ns, fn, arg };
	int ret;

	filter.seq.first = seq;
	ret = store_batches(store, &filter, take_if_run, &search);
	return ret < 0 ? ret : search.result;
}
