// SPDX-License-Identifier: GPL-2.0
/*
 * Regions and gaps, and the conversion between times and positions that needs
 * them. They are unpacked once, and a live history only adds its new blocks.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/bisect.h"
#include "store/store_private.h"

/* One thing that was said of a region. */
struct report {
	struct region region;
	size_t order;
};

static int compare_reports(const void *a, const void *b)
{
	const struct report *x = a, *y = b;

	if (x->region.id != y->region.id)
		return compare_u64(x->region.id, y->region.id);
	return compare_u64(x->order, y->order);
}

static int compare_regions(const void *a, const void *b)
{
	return compare_u64(((const struct region *)a)->id, ((const struct region *)b)->id);
}

static int compare_gaps(const void *a, const void *b)
{
	return compare_u64(((const struct gap *)a)->first_seq, ((const struct gap *)b)->first_seq);
}

/* A gap goes before the deaths that are put at its end. */
static int compare_marks(const void *a, const void *b)
{
	const struct mark *x = a, *y = b;

	return x->seq != y->seq ? compare_u64(x->seq, y->seq) :
				  compare_u64(x->since_ns, y->since_ns);
}

/* Sorts an array whose first @nr_sorted items are in order already. */
static void sort(struct bytes *array, size_t size, size_t nr_sorted,
		 int (*by)(const void *, const void *))
{
	for (size_t at = (nr_sorted ?: 1) * size; at < array->size; at += size) {
		if (by(array->data + at - size, array->data + at) > 0) {
			qsort(array->data, array->size / size, size, by);
			return;
		}
	}
}

/* Keeps memory that a caller may still hold until lifetimes_release(). */
static void retire(struct lifetimes *all, const void *memory)
{
	if (all->lent)
		put_raw(&all->retired, &memory, sizeof(memory));
	else
		free((void *)memory);
}

/* Moves @array to new memory, so that whoever holds the old sees no items shift or vanish. */
static void replace(struct lifetimes *all, struct bytes *array)
{
	struct bytes old = *array;

	*array = (struct bytes){};
	bytes_reserve(array, 2 * old.size);
	put_raw(array, old.data, old.size);
	retire(all, old.data);
}

static void append(struct lifetimes *all, struct bytes *array, const void *item, size_t size)
{
	if (all->lent && size > array->room - array->size)
		replace(all, array);
	put_raw(array, item, size);
}

static void add_mark(struct lifetimes *all, uint64_t record, uint64_t ns, uint64_t since_ns)
{
	struct mark mark = { record + 1, ns, since_ns };

	if (record != UNKNOWN && ns != UNKNOWN)
		put_raw(&all->marks, &mark, sizeof(mark));
}

static void read_region(struct store *store, struct cursor *in, struct bytes *reports)
{
	struct report report = { .order = reports->size };
	struct lifetimes *all = &store->lifetimes;
	struct region *region = &report.region;

	unpack_region(in, region);
	if (!region->id) {
		append(all, &all->listings, &region->born_seq, sizeof(region->born_seq));
		return;
	}
	region->name = xstrdup(region->name);
	put_raw(reports, &report, sizeof(report));
	add_mark(all, region->born_seq, region->born_ns, UNKNOWN);
	add_mark(all, region->died_seq, region->died_ns, UNKNOWN);
}

static void read_gap(struct store *store, struct cursor *in)
{
	struct lifetimes *all = &store->lifetimes;
	struct gap gap;

	unpack_gap(in, &gap);
	append(all, &all->gaps, &gap, sizeof(gap));
	if (!gap.missed && gap.lost)
		add_mark(all, gap_end(&gap) - 1,
			 gap.until_ns == UNKNOWN ? store->info.end_ns : gap.until_ns,
			 gap.since_ns == UNKNOWN ? 0 : gap.since_ns);
}

static int read_blocks(struct store *store, enum block_kind kind, struct bytes *reports)
{
	const struct block_list *list = &store->directory.lists[kind];
	size_t *nr_read = &store->lifetimes.nr_read[kind];

	while (*nr_read < list->nr) {
		struct block *block = list->blocks[(*nr_read)++];
		int ret = block_pin(&store->directory, block);
		struct cursor in;

		if (ret)
			return ret;
		for (in = CURSOR(block->data, block->size); in.at < in.end;) {
			if (kind == BLOCK_REGIONS)
				read_region(store, &in, reports);
			else
				read_gap(store, &in);
		}
		block_unpin(&store->directory, block);
		if (in.bad)
			return block_damaged(&store->directory, block);
	}
	return 0;
}

/* Returns the region with @id among the @nr_sorted first ones, or the last one, or NULL. */
static struct region *find_region(struct lifetimes *all, size_t nr_sorted, uint64_t id)
{
	struct region *regions = (void *)all->regions.data;
	size_t nr = NR_ITEMS(all->regions, struct region), at;

	if (nr && regions[nr - 1].id == id)
		return &regions[nr - 1];
	at = bisect(i, nr_sorted, regions[i].id < id);
	return at < nr_sorted && regions[at].id == id ? &regions[at] : NULL;
}

/* Takes over the names in @reports. */
static void merge_reports(struct lifetimes *all, struct bytes *reports, uint64_t start_ns)
{
	size_t nr_known = NR_ITEMS(all->regions, struct region);
	const struct region *regions;

	sort(reports, sizeof(struct report), 0, compare_reports);
	for (size_t i = 0; i < NR_ITEMS(*reports, struct report); i++) {
		struct region *news = &((struct report *)reports->data)[i].region;
		struct region *region = find_region(all, nr_known, news->id);

		if (!region) {
			append(all, &all->regions, news, sizeof(*news));
			continue;
		}
		if (news->name && region->name && !strcmp(news->name, region->name)) {
			free((char *)news->name);
			news->name = NULL;
		} else if (news->name) {
			retire(all, region->name);
		}
		region_merge(region, news, start_ns);
	}

	/* A new list may bring regions that are older than some of the known ones. */
	regions = (const void *)all->regions.data;
	if (nr_known && nr_known < NR_ITEMS(all->regions, struct region) &&
	    regions[nr_known].id < regions[nr_known - 1].id) {
		replace(all, &all->regions);
		sort(&all->regions, sizeof(*regions), nr_known, compare_regions);
	}
}

/* The BIRTH of a rewrite has the time of the first birth, but searches need times that rise. */
static void order_marks(struct lifetimes *all, size_t nr_sorted)
{
	struct mark *marks = (void *)all->marks.data;

	sort(&all->marks, sizeof(*marks), nr_sorted, compare_marks);
	for (size_t i = 1; i < NR_ITEMS(all->marks, struct mark); i++)
		marks[i].ns = MAX(marks[i].ns, marks[i - 1].ns);
}

int lifetimes_load(struct store *store)
{
	const struct block_list *lists = store->directory.lists;
	struct lifetimes *all = &store->lifetimes;
	size_t nr_marks = NR_ITEMS(all->marks, struct mark);
	struct bytes reports = {};

	if (all->error || (all->nr_read[BLOCK_REGIONS] == lists[BLOCK_REGIONS].nr &&
			   all->nr_read[BLOCK_GAPS] == lists[BLOCK_GAPS].nr))
		return all->error;
	all->error = read_blocks(store, BLOCK_REGIONS, &reports);
	if (!all->error)
		all->error = read_blocks(store, BLOCK_GAPS, NULL);
	merge_reports(all, &reports, store->info.start_ns);
	bytes_free(&reports);
	sort(&all->listings, sizeof(uint64_t), 0, compare_u64_at);
	sort(&all->gaps, sizeof(struct gap), 0, compare_gaps);
	order_marks(all, nr_marks);
	all->lent = true;
	return all->error;
}

void lifetimes_release(struct lifetimes *all)
{
	for (size_t i = 0; i < NR_ITEMS(all->retired, void *); i++)
		free(((void **)all->retired.data)[i]);
	bytes_free(&all->retired);
}

void lifetimes_free(struct lifetimes *all)
{
	lifetimes_release(all);
	for (size_t i = 0; i < NR_ITEMS(all->regions, struct region); i++)
		free((char *)((struct region *)all->regions.data)[i].name);
	bytes_free(&all->regions);
	bytes_free(&all->listings);
	bytes_free(&all->gaps);
	bytes_free(&all->marks);
}

int store_regions(struct store *store, const struct region **regions, size_t *nr)
{
	int ret = lifetimes_load(store);

	*regions = (const void *)store->lifetimes.regions.data;
	*nr = NR_ITEMS(store->lifetimes.regions, struct region);
	return ret;
}

int store_listings(struct store *store, const uint64_t **seqs, size_t *nr)
{
	int ret = lifetimes_load(store);

	*seqs = (const void *)store->lifetimes.listings.data;
	*nr = NR_ITEMS(store->lifetimes.listings, uint64_t);
	return ret;
}

int store_gaps(struct store *store, const struct gap **gaps, size_t *nr)
{
	int ret = lifetimes_load(store);

	*gaps = (const void *)store->lifetimes.gaps.data;
	*nr = NR_ITEMS(store->lifetimes.gaps, struct gap);
	return ret;
}

int store_coverage(struct store *store, struct question question, struct coverage *coverage)
{
	const struct gap *gaps;
	size_t nr;
	int ret = store_gaps(store, &gaps, &nr);

	*coverage = coverage_of(&store->info, gaps, nr, question);
	return ret;
}

/* The number of marks whose time (or, unless @by_time, position) is at most @value. */
static size_t marks_up_to(const struct lifetimes *all, bool by_time, uint64_t value)
{
	const struct mark *marks = (const void *)all->marks.data;

	return bisect(i, NR_ITEMS(all->marks, struct mark),
		      (by_time ? marks[i].ns : marks[i].seq) <= value);
}

int store_seq_at(struct store *store, uint64_t ns, uint64_t *seq)
{
	const struct store_info *info = &store->info;
	const struct mark *marks;
	struct batch_head head;
	bool in_gap;
	size_t nr;
	int ret;

	*seq = ns >= info->end_ns ? info->end_seq : info->start_seq;
	if (ns >= info->end_ns || ns < info->start_ns)
		return 0;
	ret = lifetimes_load(store);
	if (ret)
		return ret;
	ret = batch_before(store, true, ns, &head);
	if (ret < 0)
		return ret;
	if (ret && head.seq >= *seq)
		*seq = head.seq + 1;

	marks = (const void *)store->lifetimes.marks.data;
	nr = marks_up_to(&store->lifetimes, true, ns);
	/* At since_ns itself, the record before the gap is the last. */
	in_gap = nr < NR_ITEMS(store->lifetimes.marks, struct mark) && marks[nr].since_ns < ns;
	nr += in_gap;
	if (nr && marks[nr - 1].seq > *seq)
		*seq = marks[nr - 1].seq;
	if (*seq > info->end_seq)
		*seq = info->end_seq;
	return in_gap;
}

int store_time_at(struct store *store, uint64_t seq, uint64_t *ns)
{
	const struct mark *marks;
	struct batch_head head;
	size_t nr;
	int ret;

	*ns = store->info.start_ns;
	ret = lifetimes_load(store);
	if (ret)
		return ret;
	if (seq)
		ret = batch_before(store, false, seq - 1, &head);
	if (ret < 0)
		return ret;
	if (ret && head.time_ns > *ns)
		*ns = head.time_ns;
	marks = (const void *)store->lifetimes.marks.data;
	nr = marks_up_to(&store->lifetimes, false, seq);
	if (nr && marks[nr - 1].ns > *ns)
		*ns = marks[nr - 1].ns;
	return 0;
}
