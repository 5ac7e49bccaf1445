// SPDX-License-Identifier: GPL-2.0
/*
 * Regions that cover the same addresses share an extent, and are searched there
 * by time. The extents, sorted by address, are an implicit interval tree: the
 * middle of any range of them is its root.
 */
#include "base/alloc.h"
#include "base/bisect.h"
#include "symbols/intervals.h"

struct life {
	const struct region *region;
	uint64_t first, last; /* addresses */
	uint64_t from; /* its first position */
	uint64_t reach; /* the latest death in its extent, up to this life */
};

struct extent {
	uint64_t first, last;
	uint64_t reach; /* the highest address in its subtree */
	const struct life *lives;
	size_t nr_lives;
};

struct search {
	uint64_t first, last, seq;
	int (*fn)(void *arg, const struct region *region);
	void *arg;
};

static void cover(struct life *life, uint64_t addr, uint32_t size)
{
	if (!size || addr + size < addr)
		return;
	life->first = MIN(life->first, addr);
	life->last = MAX(life->last, addr + size - 1);
}

static int by_extent_and_birth(const void *left, const void *right)
{
	const struct life *a = left, *b = right;

	if (a->first != b->first)
		return compare_u64(a->first, b->first);
	return compare_u64(a->last, b->last) ?: compare_u64(a->from, b->from);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is logarithmic */
static uint64_t set_reach(struct extent *extents, size_t nr)
{
	struct extent *root = extents + nr / 2;
	uint64_t left, right;

	if (!nr)
		return 0;
	left = set_reach(extents, nr / 2);
	right = set_reach(root + 1, nr - nr / 2 - 1);
	root->reach = MAX(left, right);
	root->reach = MAX(root->reach, root->last);
	return root->reach;
}

void intervals_build(struct intervals *index, const struct region *const *regions, size_t nr)
{
	struct extent *extent = NULL;
	size_t nr_lives = 0;

	intervals_free(index);
	index->lives = xcalloc(nr + 1, sizeof(*index->lives));
	index->extents = xcalloc(nr + 1, sizeof(*index->extents));

	for (size_t i = 0; i < nr; i++) {
		const struct region *region = regions[i];
		struct life life = {
			.region = region,
			.first = UINT64_MAX,
			.from = region->born_seq == UNKNOWN ? 0 : region->born_seq + 1,
			.reach = region->died_seq,
		};

		cover(&life, region->addr, region->size);
		cover(&life, region->map_addr, region->map_size);
		if (life.first <= life.last)
			index->lives[nr_lives++] = life;
	}
	qsort(index->lives, nr_lives, sizeof(*index->lives), by_extent_and_birth);

	for (struct life *life = index->lives; life < index->lives + nr_lives; life++) {
		if (extent && extent->first == life->first && extent->last == life->last) {
			life->reach = MAX(life->reach, life[-1].reach);
		} else {
			extent = &index->extents[index->nr_extents++];
			extent->first = life->first;
			extent->last = life->last;
			extent->lives = life;
		}
		extent->nr_lives++;
	}
	set_reach(index->extents, index->nr_extents);
}

void intervals_free(struct intervals *index)
{
	free(index->extents);
	free(index->lives);
	*index = (struct intervals){};
}

static int search_extent(const struct extent *extent, const struct search *search)
{
	uint64_t earliest = search->seq == UNKNOWN ? 0 : search->seq;
	size_t born = bisect(i, extent->nr_lives, extent->lives[i].from <= search->seq);

	while (born-- && extent->lives[born].reach >= earliest) {
		const struct region *region = extent->lives[born].region;
		int ret = region->died_seq >= earliest ? search->fn(search->arg, region) : 0;

		if (ret)
			return ret;
	}
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is logarithmic */
static int search_tree(const struct extent *extents, size_t nr, const struct search *search)
{
	while (nr && extents[nr / 2].reach >= search->first) {
		const struct extent *root = extents + nr / 2;
		int ret = search_tree(extents, nr / 2, search);

		if (ret || root->first > search->last)
			return ret;
		ret = root->last >= search->first ? search_extent(root, search) : 0;
		if (ret)
			return ret;
		extents = root + 1;
		nr -= nr / 2 + 1;
	}
	return 0;
}

int intervals_each(const struct intervals *index, uint64_t first, uint64_t last, uint64_t seq,
		   int (*fn)(void *arg, const struct region *region), void *arg)
{
	const struct search search = { first, last, seq, fn, arg };

	return search_tree(index->extents, index->nr_extents, &search);
}
