// SPDX-License-Identifier: GPL-2.0
/* Regions and gaps, and with them the way between times and positions. */
#include "base/alloc.h"
#include "base/bisect.h"
#include "store/store_private.h"

#define NR(bytes, type) ((bytes).size / sizeof(type))

/* One thing that was said of a region. */
struct report {
	struct region region;
	size_t order;
};

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_reports(const void *a, const void *b)
{
	const struct report *x = a, *y = b;

	if (x->region.id != y->region.id)
		return compare(x->region.id, y->region.id);
	return compare(x->order, y->order);
}

static int compare_seqs(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_gaps(const void *a, const void *b)
{
	return compare(((const struct gap *)a)->first_seq, ((const struct gap *)b)->first_seq);
}

/* A gap goes before the deaths that are put at its end. */
static int compare_marks(const void *a, const void *b)
{
	const struct mark *x = a, *y = b;

	return x->seq != y->seq ? compare(x->seq, y->seq) : compare(x->since_ns, y->since_ns);
}

static void sort(struct bytes *array, size_t size, int (*by)(const void *, const void *))
{
	if (array->size)
		qsort(array->data, array->size / size, size, by);
}

static void add_mark(struct lifetimes *all, uint64_t record, uint64_t ns, uint64_t since_ns)
{
	struct mark mark = { record + 1, ns, since_ns };

	if (record != UNKNOWN && ns != UNKNOWN)
		put_raw(&all->marks, &mark, sizeof(mark));
}

static void learn(uint64_t *value, uint64_t news)
{
	if (*value == UNKNOWN)
		*value = news;
}

/* A list may know of a birth before its record is read. Any other BIRTH only rewrites. */
static bool is_first_birth(const struct region *region, const struct region *news,
			   uint64_t start_ns)
{
	if (region->born_seq != UNKNOWN)
		return false;
	if (region->born_ns == UNKNOWN)
		return !region->map_size;
	return news->born_ns == region->born_ns && news->born_ns >= start_ns;
}

static void merge_region(struct region *region, const struct region *news, uint64_t start_ns)
{
	if (is_first_birth(region, news, start_ns)) {
		region->born_seq = news->born_seq;
		region->born_ns = news->born_ns;
		region->born_op = news->born_op;
	}
	if (news->kind != KTEXT_REGION_OTHER)
		region->kind = news->kind;
	region->flags |= news->flags;
	if (news->size) {
		region->addr = news->addr;
		region->size = news->size;
	}
	if (news->map_size) {
		region->map_addr = news->map_addr;
		region->map_size = news->map_size;
	}
	if (news->name)
		region->name = news->name;
	if (news->object)
		region->object = news->object;
	if (news->origin)
		region->origin = news->origin;
	learn(&region->died_seq, news->died_seq);
	learn(&region->died_ns, news->died_ns);
	learn(&region->died_op, news->died_op);
}

/* The blocks stay pinned, as the names are in them. */
static int read_reports(struct store *store, struct lifetimes *all, struct bytes *reports)
{
	const struct block_list *list = &store->directory.lists[BLOCK_REGIONS];
	struct report report = {};

	for (size_t i = 0; i < list->nr; i++) {
		struct block *block = list->blocks[i];
		const struct region *region = &report.region;
		int ret = block_pin(&store->directory, block);
		struct cursor in;

		if (ret)
			return ret;
		for (in = CURSOR(block->data, block->size); in.at < in.end; report.order++) {
			unpack_region(&in, &report.region);
			if (!region->id) {
				put_raw(&all->listings, &region->born_seq, sizeof(uint64_t));
				continue;
			}
			put_raw(reports, &report, sizeof(report));
			add_mark(all, region->born_seq, region->born_ns, UNKNOWN);
			add_mark(all, region->died_seq, region->died_ns, UNKNOWN);
		}
		if (in.bad)
			return block_damaged(&store->directory, block);
	}
	return 0;
}

static int read_regions(struct store *store, struct lifetimes *all)
{
	struct region *region = NULL;
	struct bytes reports = {};
	int ret = read_reports(store, all, &reports);

	sort(&reports, sizeof(struct report), compare_reports);
	for (size_t i = 0; !ret && i < NR(reports, struct report); i++) {
		const struct region *news = &((const struct report *)reports.data)[i].region;

		if (region && region->id == news->id) {
			merge_region(region, news, store->info.start_ns);
			continue;
		}
		region = bytes_reserve(&all->regions, sizeof(*region));
		all->regions.size += sizeof(*region);
		*region = *news;
	}
	bytes_free(&reports);
	return ret;
}

static int read_gaps(struct store *store, struct lifetimes *all)
{
	const struct block_list *list = &store->directory.lists[BLOCK_GAPS];

	for (size_t i = 0; i < list->nr; i++) {
		struct block *block = list->blocks[i];
		int ret = block_pin(&store->directory, block);
		struct cursor in;

		if (ret)
			return ret;
		for (in = CURSOR(block->data, block->size); in.at < in.end;) {
			struct gap gap;

			unpack_gap(&in, &gap);
			put_raw(&all->gaps, &gap, sizeof(gap));
			if (!gap.missed && gap.lost)
				add_mark(all, gap.first_seq + gap.lost - 1,
					 gap.until_ns == UNKNOWN ? store->info.end_ns :
								   gap.until_ns,
					 gap.since_ns == UNKNOWN ? 0 : gap.since_ns);
		}
		block_unpin(&store->directory, block);
		if (in.bad)
			return block_damaged(&store->directory, block);
	}
	return 0;
}

/* A rewrite carries the time of its region's birth, but searches need times that rise. */
static void order_marks(struct lifetimes *all)
{
	struct mark *marks = (void *)all->marks.data;

	sort(&all->marks, sizeof(*marks), compare_marks);
	for (size_t i = 1; i < NR(all->marks, struct mark); i++) {
		if (marks[i].ns < marks[i - 1].ns)
			marks[i].ns = marks[i - 1].ns;
	}
}

int lifetimes_load(struct store *store)
{
	const struct block_list *lists = store->directory.lists;
	size_t nr_blocks = lists[BLOCK_REGIONS].nr + lists[BLOCK_GAPS].nr;
	struct lifetimes *all = store->lifetimes;
	int ret;

	if (all && all->nr_blocks == nr_blocks)
		return 0;
	all = xcalloc(1, sizeof(*all));
	all->older = store->lifetimes;
	store->lifetimes = all;
	ret = read_regions(store, all);
	if (!ret)
		ret = read_gaps(store, all);
	all->nr_blocks = ret ? SIZE_MAX : nr_blocks;
	sort(&all->listings, sizeof(uint64_t), compare_seqs);
	sort(&all->gaps, sizeof(struct gap), compare_gaps);
	order_marks(all);
	return ret;
}

void lifetimes_free(struct store *store)
{
	while (store->lifetimes) {
		struct lifetimes *all = store->lifetimes;

		store->lifetimes = all->older;
		bytes_free(&all->regions);
		bytes_free(&all->listings);
		bytes_free(&all->gaps);
		bytes_free(&all->marks);
		free(all);
	}
}

int store_regions(struct store *store, const struct region **regions, size_t *nr)
{
	int ret = lifetimes_load(store);

	*regions = (const void *)store->lifetimes->regions.data;
	*nr = NR(store->lifetimes->regions, struct region);
	return ret;
}

int store_listings(struct store *store, const uint64_t **seqs, size_t *nr)
{
	int ret = lifetimes_load(store);

	*seqs = (const void *)store->lifetimes->listings.data;
	*nr = NR(store->lifetimes->listings, uint64_t);
	return ret;
}

int store_gaps(struct store *store, const struct gap **gaps, size_t *nr)
{
	int ret = lifetimes_load(store);

	*gaps = (const void *)store->lifetimes->gaps.data;
	*nr = NR(store->lifetimes->gaps, struct gap);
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

	return bisect(i, NR(all->marks, struct mark),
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
	if (!ret)
		ret = batch_before(store, true, ns, &head);
	if (ret < 0)
		return ret;
	if (ret && head.seq >= *seq)
		*seq = head.seq + 1;

	marks = (const void *)store->lifetimes->marks.data;
	nr = marks_up_to(store->lifetimes, true, ns);
	/* At since_ns itself, the record before the gap is the last. */
	in_gap = nr < NR(store->lifetimes->marks, struct mark) && marks[nr].since_ns < ns;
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
	if (!ret && seq)
		ret = batch_before(store, false, seq - 1, &head);
	if (ret < 0)
		return ret;
	if (ret && head.time_ns > *ns)
		*ns = head.time_ns;
	marks = (const void *)store->lifetimes->marks.data;
	nr = marks_up_to(store->lifetimes, false, seq);
	if (nr && marks[nr - 1].ns > *ns)
		*ns = marks[nr - 1].ns;
	return 0;
}
