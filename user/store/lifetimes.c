// SPDX-License-Identifier: GPL-2.0
/*
 * Regions and gaps, and the conversion between times and positions that needs
 * them. They are unpacked once, and a live history only adds its new blocks.
 */
#include "base/alloc.h"
#include "store/store_private.h"

/* A gap goes before the deaths that are put at its end. */
static int compare_marks(const void *a, const void *b)
{
	const struct mark *x = a, *y = b;

	return x->seq != y->seq ? compare_u64(x->seq, y->seq) :
				  compare_u64(x->since_ns, y->since_ns);
}

static void add_mark(struct lifetimes *all, uint64_t record, uint64_t ns, uint64_t since_ns)
{
	if (record != UNKNOWN && ns != UNKNOWN)
		*array_push(all->marks, all->nr_marks) = (struct mark){ record + 1, ns, since_ns };
}

static void read_region(struct store *store, struct cursor *in)
{
	struct lifetimes *all = &store->lifetimes;
	struct region region = {};

	code_region(NULL, in, &region);
	if (!region.id) {
		*array_push(all->listings, all->nr_listings) = region.born_seq;
		return;
	}
	region_set_merge(&all->regions, &region, store->info.start_ns);
	add_mark(all, region.born_seq, region.born_ns, UNKNOWN);
	add_mark(all, region.died_seq, region.died_ns, UNKNOWN);
}

static void read_gap(struct store *store, struct cursor *in)
{
	struct lifetimes *all = &store->lifetimes;
	struct gap *gap = array_push(all->gaps, all->nr_gaps);

	code_gap(NULL, in, gap);
	if (!gap->missed && gap->lost)
		add_mark(all, gap_end(gap) - 1,
			 gap->until_ns == UNKNOWN ? store->info.end_ns : gap->until_ns,
			 gap->since_ns == UNKNOWN ? 0 : gap->since_ns);
}

static int read_block(struct store *store, struct block *block)
{
	int ret = block_pin(&store->directory, block);
	struct cursor in;

	if (ret)
		return ret;
	for (in = CURSOR(block->data, block->size); in.at < in.end;)
		(block->kind == BLOCK_REGIONS ? read_region : read_gap)(store, &in);
	block_unpin(&store->directory, block);
	return in.bad ? block_damaged(&store->directory, block) : 0;
}

void lifetimes_sort(struct lifetimes *all)
{
	region_set_sort(&all->regions);
	array_sort(all->listings, all->nr_listings, compare_u64_at);
	array_sort(all->gaps, all->nr_gaps, compare_u64_at);
	array_sort(all->marks, all->nr_marks, compare_marks);
	/* The BIRTH of a rewrite has the time of the first birth, but searches need rising times. */
	for (size_t i = 1; i < all->nr_marks; i++)
		all->marks[i].ns = MAX(all->marks[i].ns, all->marks[i - 1].ns);
}

int lifetimes_load(struct store *store, enum block_kind kind)
{
	const struct block_list *list = &store->directory.lists[kind];
	struct lifetimes *all = &store->lifetimes;

	if (all->error || all->nr_read[kind] == list->nr)
		return all->error;
	while (!all->error && all->nr_read[kind] < list->nr)
		all->error = read_block(store, list->blocks[all->nr_read[kind]++]);
	lifetimes_sort(all);
	return all->error;
}

const struct region_set *store_regions(struct store *store)
{
	return lifetimes_load(store, BLOCK_REGIONS) ? NULL : &store->lifetimes.regions;
}

const uint64_t *store_listings(const struct store *store, size_t *nr)
{
	*nr = store->lifetimes.nr_listings;
	return store->lifetimes.listings;
}

/* A file's gaps were read when it was opened, and those in memory cannot be damaged. */
const struct gap *store_gaps(struct store *store, size_t *nr)
{
	lifetimes_load(store, BLOCK_GAPS);
	*nr = store->lifetimes.nr_gaps;
	return store->lifetimes.gaps;
}

struct coverage store_coverage(struct store *store, struct question question)
{
	size_t nr;
	const struct gap *gaps = store_gaps(store, &nr);

	return coverage_of(&store->info, gaps, nr, question);
}

/* Loads all marks, and then is batch_before(). */
static int last_batch(struct store *store, bool by_time, uint64_t value, struct batch_head *head)
{
	if (lifetimes_load(store, BLOCK_GAPS) || lifetimes_load(store, BLOCK_REGIONS))
		return store->lifetimes.error;
	return batch_before(store, by_time, value, head);
}

int store_seq_at(struct store *store, uint64_t ns, uint64_t *seq)
{
	const struct lifetimes *all = &store->lifetimes;
	const struct store_info *info = &store->info;
	struct batch_head head = {};
	bool in_gap;
	size_t nr;
	int ret;

	*seq = ns >= info->end_ns ? info->end_seq : info->start_seq;
	if (ns >= info->end_ns || ns < info->start_ns)
		return 0;
	ret = last_batch(store, true, ns, &head);
	if (ret < 0)
		return ret;
	if (ret)
		*seq = MAX(*seq, head.seq + 1);

	nr = bisect(i, all->nr_marks, all->marks[i].ns <= ns);
	/* At since_ns itself, the record before the gap is the last. */
	in_gap = nr < all->nr_marks && all->marks[nr].since_ns < ns;
	nr += in_gap;
	if (nr)
		*seq = MAX(*seq, all->marks[nr - 1].seq);
	*seq = MIN(*seq, info->end_seq);
	return in_gap;
}

int store_time_at(struct store *store, uint64_t seq, uint64_t *ns)
{
	const struct lifetimes *all = &store->lifetimes;
	struct batch_head head = {};
	int ret = seq ? last_batch(store, false, seq - 1, &head) : 0;
	size_t nr = bisect(i, all->nr_marks, all->marks[i].seq <= seq);

	*ns = MAX(store->info.start_ns, nr ? all->marks[nr - 1].ns : 0);
	if (ret > 0)
		*ns = MAX(*ns, head.time_ns);
	return MIN(ret, 0);
}
