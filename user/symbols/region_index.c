// SPDX-License-Identifier: GPL-2.0
/*
 * Regions that cover the same addresses share an extent, and are searched there by time. The
 * extents, sorted by address, are an implicit interval tree: the middle of any range of them is its
 * root. Such a tree cannot grow, so the index is a few of them, each a run at most half the size of
 * the one before. New regions make a small run, which is merged with those that it outgrows.
 */
#include "base/alloc.h"
#include "symbols/region_index.h"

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

struct run {
	struct life *lives;
	size_t nr_lives;
	struct extent *extents;
	size_t nr_extents;
};

struct search {
	uint64_t first, last, seq;
	region_fn fn;
	void *arg;
	bool by_time;
};

static void cover(struct life *life, uint64_t addr, uint32_t size)
{
	if (!size || addr + size < addr)
		return;
	life->first = MIN(life->first, addr);
	life->last = MAX(life->last, addr + size - 1);
}

static uint64_t death_of(const struct region *region, bool by_time)
{
	return by_time ? region->died_ns : region->died_seq;
}

static struct life life_of(const struct region *region, bool by_time)
{
	struct life life = { region, UINT64_MAX, 0,
			     (by_time ? region->born_ns : region->born_seq) + 1 };

	cover(&life, region->addr, region->size);
	cover(&life, region->map_addr, region->map_size);
	return life;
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

bool region_index_same_place(const struct region *a, const struct region *b)
{
	struct life x = life_of(a, false), y = life_of(b, false);

	return !by_extent_and_birth(&x, &y);
}

/* A life stays behind when its region moves. */
static bool is_current(const struct life *life, bool by_time)
{
	struct life now = life_of(life->region, by_time);

	return !by_extent_and_birth(life, &now);
}

void region_index_add(struct region_index *index, const struct region *region)
{
	struct life life = life_of(region, index->by_time);

	if (life.first <= life.last)
		*array_push(index->pending, index->nr_pending) = life;
}

static void drop_run(struct region_index *index)
{
	index->nr_runs--;
	free(index->runs[index->nr_runs].lives);
	free(index->runs[index->nr_runs].extents);
}

void region_index_clear(struct region_index *index)
{
	while (index->nr_runs)
		drop_run(index);
	free(index->runs);
	free(index->pending);
	*index = (struct region_index){};
}

static void build_run(struct run *run, bool by_time)
{
	struct extent *extent = NULL;

	array_keep(run->lives, run->nr_lives, i, is_current(&run->lives[i], by_time));
	array_sort(run->lives, run->nr_lives, by_extent_and_birth);
	for (struct life *life = run->lives; life < run->lives + run->nr_lives; life++) {
		life->reach = death_of(life->region, by_time);
		if (extent && extent->first == life->first && extent->last == life->last) {
			life->reach = MAX(life->reach, life[-1].reach);
		} else {
			extent = array_push(run->extents, run->nr_extents);
			extent->first = life->first;
			extent->last = life->last;
			extent->lives = life;
		}
		extent->nr_lives++;
	}
	set_reach(run->extents, run->nr_extents);
}

static void take_pending(struct region_index *index)
{
	struct run run = { index->pending, index->nr_pending };

	index->pending = NULL;
	index->nr_pending = 0;
	while (index->nr_runs && index->runs[index->nr_runs - 1].nr_lives < 2 * run.nr_lives) {
		const struct run *last = &index->runs[index->nr_runs - 1];

		for (size_t i = 0; i < last->nr_lives; i++)
			*array_push(run.lives, run.nr_lives) = last->lives[i];
		drop_run(index);
	}
	build_run(&run, index->by_time);
	*array_push(index->runs, index->nr_runs) = run;
}

static int search_extent(const struct extent *extent, const struct search *search)
{
	uint64_t earliest = search->seq == UNKNOWN ? 0 : search->seq;
	size_t born = bisect(i, extent->nr_lives, extent->lives[i].from <= search->seq);

	while (born-- && extent->lives[born].reach >= earliest) {
		const struct life *life = &extent->lives[born];
		int ret = 0;

		if (death_of(life->region, search->by_time) >= earliest &&
		    is_current(life, search->by_time))
			ret = search->fn(search->arg, life->region);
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

int region_index_each(struct region_index *index, struct span addr, uint64_t seq, region_fn fn,
		      void *arg)
{
	const struct search search = { addr.first, addr.last, seq, fn, arg, index->by_time };
	int ret = 0;

	if (index->nr_pending)
		take_pending(index);
	for (size_t i = 0; !ret && i < index->nr_runs; i++)
		ret = search_tree(index->runs[i].extents, index->runs[i].nr_extents, &search);
	return ret;
}
