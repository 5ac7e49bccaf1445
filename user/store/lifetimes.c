// SPDX-License-Identifier: GPL-2.0
/*
 * Regions and gaps, and the conversion between times and positions that needs
 * them. They are unpacked once, and a live history only adds its new blocks.
 */
#include <string.h>

#include "base/alloc.h"
#include "store/store_private.h"

static void add_mark(struct lifetimes *all, uint64_t record, uint64_t ns, uint64_t since_ns)
{
	if (record != UNKNOWN && ns != UNKNOWN)
		*array_push(all->marks, all->nr_marks) = (struct mark){ record + 1, since_ns, ns };
}

/* All that a life can add to a region that is known already is its end. */
static bool wants_life(const struct lifetimes *all, const struct block *block, struct region life)
{
	const struct region *known = region_set_find(&all->regions, life.id);

	if (known)
		return known->died_seq == UNKNOWN && life.died_seq != UNKNOWN;
	if (block->seq.last == UNKNOWN)
		life.died_seq = life.died_ns = UNKNOWN;
	return window_has_region(all->window, &life);
}

/* An item with no id says that regions were listed. With the flag, filters are left out of that. */
static void add_listing(struct lifetimes *all, const struct region *item)
{
	int last = item->flags & KTEXT_REGION_FILTER ? LISTED_APART : LISTED_ALL;

	for (int kind = 0; kind <= last; kind++)
		*array_push(all->listings[kind].seqs, all->listings[kind].nr) = item->born_seq;
}

static void read_region(struct block *block, struct cursor *in, void *arg)
{
	struct store *store = arg;
	struct lifetimes *all = &store->lifetimes;
	const struct directory *directory = &store->directory;
	size_t known = all->regions.nr;
	struct region news = {}, *region;

	code_region(NULL, in, &news);
	if (!news.id) {
		if (!block->pieces || !directory->lacks_regions ||
		    news.born_seq < directory->lacks_regions_seq)
			add_listing(all, &news);
		return;
	}
	/* It was born in a part of the recording that has been dropped. */
	if (news.born_seq < store->info.start_seq)
		news.born_seq = news.born_op = UNKNOWN;
	if (block->kind == BLOCK_LIVES && !wants_life(all, block, news))
		return;
	region = region_set_merge(&all->regions, &news, store->info.start_ns);
	if (all->regions.nr > known && (region->flags & KTEXT_REGION_UNTRACKED))
		*array_push(all->markers, all->nr_markers) = region;
	if (all->keeps_news)
		*array_push(all->news, all->nr_news) = region;
	all->nr_dead_objects += region->object && news.died_seq != UNKNOWN;
	add_mark(all, news.born_seq, news.born_ns, UNKNOWN);
	/* A filter that vanished has the earliest position that it may, but the latest time. */
	if (!(news.flags & KTEXT_REGION_FILTER) || news.died_op != UNKNOWN)
		add_mark(all, news.died_seq, news.died_ns, UNKNOWN);
}

static void read_gap(struct block *block, struct cursor *in, void *arg)
{
	struct store *store = arg;
	struct lifetimes *all = &store->lifetimes;
	struct gap *gap = array_push(all->gaps, all->nr_gaps);

	code_gap(NULL, in, gap);
	if (gap->missed || !gap->lost)
		return;
	/* A time within a gap of filters has its exact position among the other records. */
	if (gap_is_of_filters(gap)) {
		add_mark(all, gap->first_seq - 1, gap->since_ns, UNKNOWN);
		add_mark(all, gap_end(gap) - 1, gap->until_ns, UNKNOWN);
		return;
	}
	add_mark(all, gap_end(gap) - 1,
		 gap->until_ns == UNKNOWN ? store->info.end_ns : gap->until_ns,
		 gap->since_ns == UNKNOWN ? 0 : gap->since_ns);
}

void lifetimes_sort(struct lifetimes *all)
{
	for (int kind = 0; kind < NR_LISTINGS; kind++)
		array_sort(all->listings[kind].seqs, all->listings[kind].nr, compare_u64_at);
	array_sort(all->gaps, all->nr_gaps, compare_u64_at);
	/* By seq and since_ns, so a gap goes before the deaths that are put at its end. */
	array_sort(all->marks, all->nr_marks, compare_pairs);
	/* The BIRTH of a rewrite has the time of the first birth, but searches need rising times. */
	for (size_t i = 1; i < all->nr_marks; i++)
		all->marks[i].ns = MAX(all->marks[i].ns, all->marks[i - 1].ns);
	/* Damage leaves some births and deaths within its gap, and the times before them are in it too. */
	for (size_t i = all->nr_marks; i-- > 1;)
		if (all->marks[i].since_ns < all->marks[i - 1].ns)
			all->marks[i - 1].since_ns = MIN(all->marks[i - 1].since_ns,
							 all->marks[i].since_ns);
}

static bool load_new(struct store *store, enum block_kind kind)
{
	const struct block_list *list = &store->directory.lists[kind];
	struct lifetimes *all = &store->lifetimes;
	size_t before = all->nr_read[kind];

	while (!all->error && all->nr_read[kind] < list->nr)
		all->error = block_read(&store->directory, list->blocks[all->nr_read[kind]++],
					kind == BLOCK_GAPS ? read_gap : read_region, store);
	return all->nr_read[kind] > before;
}

int lifetimes_load(struct store *store, enum block_kind kind)
{
	bool news = load_new(store, kind);

	/* These come second, since a file may have the name of a mapping among them. */
	if ((kind == BLOCK_REGIONS && load_new(store, BLOCK_INNER)) || news)
		lifetimes_sort(&store->lifetimes);
	return store->lifetimes.error;
}

static void load_lives(struct store *store)
{
	const struct block_list *list = &store->directory.lists[BLOCK_LIVES];
	struct lifetimes *all = &store->lifetimes;

	for (size_t i = 0; !all->error && i < list->nr; i++) {
		struct block *block = list->blocks[i];

		if (window_meets(all->window, block->addr, block->time, block->seq))
			all->error = block_read(&store->directory, block, read_region, store);
	}
	all->whole = !list->nr || !memcmp(&all->window, &WINDOW_ALL, sizeof(all->window));
	lifetimes_sort(all);
}

const struct region_set *store_some_regions(struct store *store, struct window window)
{
	struct lifetimes *all = &store->lifetimes;

	all->asked = true;
	all->window = window;
	if (!lifetimes_load(store, BLOCK_REGIONS) && !all->whole)
		load_lives(store);
	if (all->error)
		return NULL;
	region_set_sort(&all->regions);
	return &all->regions;
}

const struct region_set *store_regions(struct store *store)
{
	return store_some_regions(store, WINDOW_ALL);
}

bool store_region_news(struct store *store, struct region *const **news, size_t *nr)
{
	struct lifetimes *all = &store->lifetimes;
	bool kept = all->keeps_news;

	*news = kept ? all->news : all->regions.items;
	*nr = kept ? all->nr_news : all->regions.nr;
	all->nr_news = 0;
	all->keeps_news = true;
	return kept;
}

const uint64_t *store_listings(const struct store *store, enum listing_kind kind, size_t *nr)
{
	*nr = store->lifetimes.listings[kind].nr;
	return store->lifetimes.listings[kind].seqs;
}

/* A file's gaps were read when it was opened, and those in memory cannot be damaged. */
const struct gap *store_gaps(struct store *store, size_t *nr)
{
	lifetimes_load(store, BLOCK_GAPS);
	*nr = store->lifetimes.nr_gaps;
	return store->lifetimes.gaps;
}

static int note_lost(const struct store_image *found, void *arg)
{
	struct bytes *lost = arg;

	if (found->lost)
		put_raw(lost, &found->image, sizeof(found->image));
	return 0;
}

struct coverage store_coverage(struct store *store, struct question question)
{
	struct lifetimes *all = &store->lifetimes;
	struct shortfalls shortfalls = {};
	struct coverage coverage;
	struct bytes lost = {};

	if (question.asks & (ASKS_MAPPINGS | ASKS_OWNERS))
		lifetimes_load(store, BLOCK_REGIONS);
	if (question.asks & ASKS_IMAGES)
		store_images(store, &STORE_FILTER_ALL, note_lost, &lost);
	shortfalls.gaps = store_gaps(store, &shortfalls.nr_gaps);
	shortfalls.markers = all->markers;
	shortfalls.nr_markers = all->nr_markers;
	shortfalls.lost_images = (const void *)lost.data;
	shortfalls.nr_lost_images = NR_ITEMS(lost, struct image);
	coverage = coverage_of(&store->info, &shortfalls, question);
	coverage.incomplete |= !!all->error;
	bytes_free(&lost);
	return coverage;
}

/* Loads all marks, and then is batch_before(). */
static int last_batch(struct store *store, bool by_time, uint64_t value, struct batch_head *head)
{
	if (!store->lifetimes.asked)
		store_regions(store);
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
