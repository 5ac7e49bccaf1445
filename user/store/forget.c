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
#include "base/span.h"
#include "store/store_private.h"

/* With no more regions than this, the dead are freed at once. */
#define FEW_REGIONS 1024
/* A module's tables take about as much memory as this many regions. */
#define OBJECT_WEIGHT 4096

struct kept {
	struct store *store;
	uint64_t seq; /* the first position that stays */
	struct open_op *held; /* those with records before @seq */
	size_t nr_held;
	struct sink *ops; /* takes the operations that stay */
	struct span_set objects; /* those with a region that stays */
	uint64_t last_object; /* the highest that has had a region */
};

size_t store_open_ops(const struct store *store, const struct open_op **ops)
{
	return writer_open_ops(store->writer, ops);
}

/* Whether one of the operations @ids that are held has a record among the positions @seq. */
static bool is_held(const struct kept *keep, struct span ids, struct span seq)
{
	for (size_t i = 0; i < keep->nr_held; i++) {
		if (span_has(ids, keep->held[i].id) && span_meets(seq, keep->held[i].seq))
			return true;
	}
	return false;
}

static int sort_out_op(const struct op *op, void *arg)
{
	struct open_op records = { op->id, { op->first_seq, op->last_seq } };
	struct kept *keep = arg;

	if (op->last_seq < keep->seq &&
	    (op->ended || !is_held(keep, (struct span){ op->id, op->id }, SPAN_ALL)))
		return 0;
	if (op->ended && op->first_seq < keep->seq)
		*array_push(keep->held, keep->nr_held) = records;
	return keep->ops->op(keep->ops, op);
}

/* One block mixes operations that stay with others, so those that stay are written anew. */
static int forget_ops(struct kept *keep)
{
	struct store *store = keep->store;
	struct block_list old = store->directory.lists[BLOCK_OPS];
	struct store_info info = {};
	struct directory fresh = {};
	struct writer *writer = writer_in_memory(&fresh, &info);
	const struct open_op *open;
	size_t nr = store_open_ops(store, &open);
	int ret;

	for (size_t i = 0; i < nr; i++)
		*array_push(keep->held, keep->nr_held) = open[i];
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
	free(info.wall.steps);
	return ret;
}

static bool needs_region(struct region *region, void *arg)
{
	struct kept *keep = arg;
	const struct lifetimes *all = &keep->store->lifetimes;
	struct span life = { 0, region->died_seq };

	/* Once the old gaps are merged, the place of a lost birth cannot be found. */
	region->born_seq = region_birth(region, all->gaps, all->nr_gaps);
	if (region->born_seq != UNKNOWN)
		life.first = region->born_seq;
	keep->last_object = MAX(keep->last_object, region->object);
	if (life.last < keep->seq && !is_held(keep, SPAN_ALL, life))
		return false;
	if (region->object)
		span_set_add(&keep->objects, (struct span){ region->object, region->object });
	return true;
}

/* The regions are known at @seq if they were listed after the last gap that @hides them. */
static void forget_listings(const struct lifetimes *all, struct listings *listings, uint64_t seq,
			    bool (*hides)(const struct gap *gap))
{
	size_t old = bisect(i, listings->nr, listings->seqs[i] <= seq);
	size_t gaps = bisect(i, all->nr_gaps, all->gaps[i].first_seq < seq);

	while (gaps && !hides(&all->gaps[gaps - 1]))
		gaps--;
	if (old && (!gaps || listings->seqs[old - 1] >= gap_end(&all->gaps[gaps - 1])))
		*array_push(listings->seqs, listings->nr) = seq;
	array_keep(listings->seqs, listings->nr, i, i >= old);
}

/* Makes one gap of all that is forgotten, which ends at time @ns. */
static void forget_gaps(const struct kept *keep, struct lifetimes *all, uint64_t ns)
{
	const struct store_info *info = &keep->store->info;
	const uint64_t seq = keep->seq;
	size_t gaps = bisect(i, all->nr_gaps, all->gaps[i].first_seq < seq);
	struct gap missed = { info->start_seq, 0, info->start_ns, ns, true };
	struct gap lost = { info->start_seq, 0, info->start_ns, ns, false };

	forget_listings(all, &all->listings[LISTED_APART], seq, gap_hides_changes);
	forget_listings(all, &all->listings[LISTED_ALL], seq, gap_hides_filters);

	/* Missed events stay known, since the module may have lost track of a region for good. */
	for (size_t i = 0; i < gaps; i++)
		if (all->gaps[i].missed && gap_hides_changes(&all->gaps[i]))
			missed.lost += all->gaps[i].lost;
	if (missed.lost) {
		*array_push(all->gaps, all->nr_gaps) = missed;
		lost.first_seq++;
	}
	lost.lost = seq - lost.first_seq;
	if (lost.lost)
		*array_push(all->gaps, all->nr_gaps) = lost;

	array_keep(all->gaps, all->nr_gaps, i, i >= gaps);
	array_keep(all->marks, all->nr_marks, i, all->marks[i].seq > seq);
	*array_push(all->marks, all->nr_marks) = (struct mark){ seq, info->start_ns, ns };
	lifetimes_sort(all);
}

/* The tables of a module that is still loading may come before its regions. */
static bool needs_object(const struct kept *keep, uint64_t object)
{
	return object > keep->last_object || span_set_has(&keep->objects, object);
}

static bool needs_block(const struct block *block, void *arg)
{
	const struct kept *keep = arg;

	if (block->seq.last >= keep->seq || block->is_source)
		return true;
	if (block->kind == BLOCK_TABLE)
		return needs_object(keep, block->owner);
	return block->kind == BLOCK_BATCHES && is_held(keep, block->op, block->seq);
}

static void forget_blocks(struct kept *keep)
{
	struct store *store = keep->store;

	directory_filter(&store->directory, BLOCK_BATCHES, 0, SIZE_MAX, needs_block, keep);
	directory_filter(&store->directory, BLOCK_IMAGE, 0, SIZE_MAX, needs_block, keep);
	/* These have all been unpacked into the lifetimes. */
	directory_filter(&store->directory, BLOCK_REGIONS, 0, SIZE_MAX, NULL, NULL);
	directory_filter(&store->directory, BLOCK_GAPS, 0, SIZE_MAX, NULL, NULL);
	memset(store->lifetimes.nr_read, 0, sizeof(store->lifetimes.nr_read));
}

static void forget_regions(struct kept *keep)
{
	struct store *store = keep->store;
	struct lifetimes *all = &store->lifetimes;
	struct region *region;

	region_set_filter(&all->regions, needs_region, keep);
	all->nr_markers = 0;
	for_each_region(region, &all->regions)
		if (region->flags & KTEXT_REGION_UNTRACKED)
			*array_push(all->markers, all->nr_markers) = region;
	all->nr_dead_objects = 0;
	all->nr_news = 0;
	all->keeps_news = false;

	span_set_merge(&keep->objects);
	directory_filter(&store->directory, BLOCK_TABLE, 0, SIZE_MAX, needs_block, keep);
	array_keep(store->fetched, store->nr_fetched, i,
		   needs_object(keep, store->fetched[i].object));
}

/* That walks all regions, which must not be the price of each operation. */
static bool regions_are_due(const struct lifetimes *all)
{
	return all->regions.nr <= FEW_REGIONS ||
	       all->regions.nr_dead + all->nr_dead_objects * OBJECT_WEIGHT > all->regions.nr / 4;
}

int store_forget(struct store *store, uint64_t seq)
{
	struct kept keep = { .store = store, .seq = MIN(seq, store->info.end_seq) };
	size_t nr;
	const struct gap *gaps = store_gaps(store, &nr);
	bool new_gap;
	uint64_t ns;
	int ret;

	if (keep.seq <= MAX(store->info.start_seq, store->forgotten))
		return 0;
	nr = bisect(i, nr, gaps[i].first_seq < keep.seq);
	if (nr)
		keep.seq = MAX(keep.seq, gap_end(&gaps[nr - 1]));
	new_gap = nr && gaps[nr - 1].first_seq >= store->forgotten;

	ret = store_time_at(store, keep.seq, &ns);
	if (!ret)
		ret = forget_ops(&keep);
	if (!ret) {
		/* Regions that were born in a gap must be given their place before it goes. */
		if (new_gap || regions_are_due(&store->lifetimes))
			forget_regions(&keep);
		forget_gaps(&keep, &store->lifetimes, ns);
		forget_blocks(&keep);
		attachments_forget(store, ns);
		store->forgotten = keep.seq;
	}
	free(keep.held);
	free(keep.objects.items);
	return ret;
}
