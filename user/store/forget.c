// SPDX-License-Identifier: GPL-2.0
/*
 * Frees the old part of a live history, so that following the kernel takes no
 * more memory or time as the history gets older.
 *
 * What is needed from the given position on stays. So does what the operations that
 * had not ended by then have done so far. Only the positions between their first
 * and last records are held for them, so one whose end was lost holds little.
 */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/bisect.h"
#include "store/store_private.h"

struct keep {
	struct store *store;
	uint64_t seq; /* the first position that stays */
	struct bytes held; /* struct open_op, for those with records before @seq */
	struct sink *ops; /* takes the operations that stay */
	struct span_set objects; /* those with a region that stays */
	uint64_t last_object; /* the highest that has had a region */
};

size_t store_open_ops(const struct store *store, const struct open_op **ops)
{
	return writer_open_ops(store->writer, ops);
}

/* Whether one of the operations @ids that are held has a record among the positions @seq. */
static bool is_held(const struct keep *keep, struct span ids, struct span seq)
{
	const struct open_op *held = (const void *)keep->held.data;

	for (size_t i = 0; i < NR_ITEMS(keep->held, *held); i++) {
		if (span_has(ids, held[i].id) && span_meets(seq, held[i].seq))
			return true;
	}
	return false;
}

static int sort_out_op(const struct op *op, void *arg)
{
	struct open_op records = { op->id, { op->first_seq, op->last_seq } };
	struct keep *keep = arg;

	if (op->last_seq < keep->seq &&
	    (op->ended || !is_held(keep, (struct span){ op->id, op->id }, SPAN_ALL)))
		return 0;
	if (op->ended && op->first_seq < keep->seq)
		put_raw(&keep->held, &records, sizeof(records));
	return keep->ops->op(keep->ops, op);
}

/* One block mixes operations that stay with others, so those that stay are written anew. */
static int forget_ops(struct keep *keep)
{
	struct store *store = keep->store;
	struct block_list old = store->directory.lists[BLOCK_OPS];
	struct store_info info = store->info;
	struct directory fresh = {};
	struct writer *writer = writer_in_memory(&fresh, &info);
	const struct open_op *open;
	size_t nr = store_open_ops(store, &open);
	int ret;

	put_raw(&keep->held, open, nr * sizeof(*open));
	keep->ops = writer_sink(writer);
	ret = store_ops(store, &STORE_FILTER_ALL, sort_out_op, keep);
	if (writer_close(writer, STORE_LIVE))
		ret = -EINVAL;
	if (!ret) {
		store->directory.lists[BLOCK_OPS] = fresh.lists[BLOCK_OPS];
		fresh.lists[BLOCK_OPS] = old;
		store->op_block = NULL;
	}
	directory_clear(&fresh);
	return ret;
}

static void forget_regions(struct keep *keep, struct lifetimes *all)
{
	struct region *regions = (void *)all->regions.data;
	size_t kept = 0;

	for (size_t i = 0; i < NR_ITEMS(all->regions, *regions); i++) {
		struct region *region = &regions[i];
		struct span life = { 0, region->died_seq };

		/* Once the old gaps are merged, the place of a lost birth cannot be found. */
		region->born_seq = region_birth(region, (const void *)all->gaps.data,
						NR_ITEMS(all->gaps, struct gap));
		if (region->born_seq != UNKNOWN)
			life.first = region->born_seq;
		keep->last_object = MAX(keep->last_object, region->object);
		if (life.last < keep->seq && !is_held(keep, SPAN_ALL, life)) {
			free((char *)region->name);
			continue;
		}
		if (region->object)
			span_set_add(&keep->objects,
				     (struct span){ region->object, region->object });
		regions[kept++] = *region;
	}
	all->regions.size = kept * sizeof(*regions);
	span_set_merge(&keep->objects);
}

/* Replaces the first @nr items of @array, of @size bytes each, with those in @items. */
static void replace_first(struct bytes *array, size_t nr, size_t size, struct bytes items)
{
	if (nr * size < array->size)
		put_raw(&items, array->data + nr * size, array->size - nr * size);
	bytes_free(array);
	*array = items;
}

/* Makes one gap of all that is forgotten, which ends at time @ns. */
static void forget_gaps(const struct keep *keep, struct lifetimes *all, uint64_t ns)
{
	const struct store_info *info = &keep->store->info;
	const uint64_t *listings = (const void *)all->listings.data, seq = keep->seq;
	const struct mark *marks = (const void *)all->marks.data;
	const struct gap *gaps = (const void *)all->gaps.data;
	size_t nr_listings = bisect(i, NR_ITEMS(all->listings, *listings), listings[i] <= seq);
	size_t nr_marks = bisect(i, NR_ITEMS(all->marks, *marks), marks[i].seq <= seq);
	size_t nr_gaps = bisect(i, NR_ITEMS(all->gaps, *gaps), gaps[i].first_seq < seq);
	struct gap missed = { info->start_seq, 0, info->start_ns, ns, true };
	struct gap lost = { info->start_seq, 0, info->start_ns, ns, false };
	struct bytes new_listings = {}, new_marks = {}, new_gaps = {};

	/* The regions are known at @seq if they were listed after the last real gap. */
	if (nr_listings && (!nr_gaps || listings[nr_listings - 1] >= gap_end(&gaps[nr_gaps - 1])))
		put_raw(&new_listings, &seq, sizeof(seq));

	/* Missed events stay known, since the module may have lost track of a region for good. */
	for (size_t i = 0; i < nr_gaps; i++)
		missed.lost += gaps[i].missed ? gaps[i].lost : 0;
	if (missed.lost) {
		put_raw(&new_gaps, &missed, sizeof(missed));
		lost.first_seq++;
	}
	lost.lost = seq - lost.first_seq;
	if (lost.lost)
		put_raw(&new_gaps, &lost, sizeof(lost));
	put_raw(&new_marks, &(struct mark){ seq, ns, info->start_ns }, sizeof(*marks));

	replace_first(&all->listings, nr_listings, sizeof(*listings), new_listings);
	replace_first(&all->marks, nr_marks, sizeof(*marks), new_marks);
	replace_first(&all->gaps, nr_gaps, sizeof(*gaps), new_gaps);
}

/* The tables of a module that is still loading may come before its regions. */
static bool needs_object(const struct keep *keep, uint64_t object)
{
	const struct span *spans = keep->objects.items;
	size_t at = bisect(i, keep->objects.nr, spans[i].last < object);

	return object > keep->last_object || (at < keep->objects.nr && spans[at].first <= object);
}

static bool needs_block(const struct block *block, void *arg)
{
	const struct keep *keep = arg;

	if (block->seq.last >= keep->seq)
		return true;
	if (block->kind == BLOCK_TABLE)
		return needs_object(keep, block->owner);
	return block->kind == BLOCK_BATCHES && is_held(keep, block->op, block->seq);
}

static void forget_blocks(struct keep *keep)
{
	struct store *store = keep->store;
	size_t kept = 0;

	directory_filter(&store->directory, BLOCK_BATCHES, needs_block, keep);
	directory_filter(&store->directory, BLOCK_IMAGE, needs_block, keep);
	directory_filter(&store->directory, BLOCK_TABLE, needs_block, keep);
	/* These have all been unpacked into the lifetimes. */
	directory_filter(&store->directory, BLOCK_REGIONS, NULL, NULL);
	directory_filter(&store->directory, BLOCK_GAPS, NULL, NULL);
	memset(store->lifetimes.nr_read, 0, sizeof(store->lifetimes.nr_read));

	for (size_t i = 0; i < store->nr_fetched; i++) {
		if (needs_object(keep, store->fetched[i].object))
			store->fetched[kept++] = store->fetched[i];
	}
	store->nr_fetched = kept;
}

int store_forget(struct store *store, uint64_t seq)
{
	struct keep keep = { .store = store, .seq = MIN(seq, store->info.end_seq) };
	const struct gap *gaps;
	uint64_t ns;
	size_t nr;
	int ret = store_gaps(store, &gaps, &nr);

	if (ret || keep.seq <= MAX(store->info.start_seq, store->forgotten))
		return ret;
	nr = bisect(i, nr, gaps[i].first_seq < keep.seq);
	if (nr)
		keep.seq = MAX(keep.seq, gap_end(&gaps[nr - 1]));

	ret = store_time_at(store, keep.seq, &ns);
	if (!ret)
		ret = forget_ops(&keep);
	if (!ret) {
		lifetimes_release(&store->lifetimes);
		forget_regions(&keep, &store->lifetimes);
		forget_gaps(&keep, &store->lifetimes, ns);
		forget_blocks(&keep);
		store->forgotten = keep.seq;
	}
	bytes_free(&keep.held);
	free(keep.objects.items);
	return ret;
}
