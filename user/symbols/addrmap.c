// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a history's regions and symbol tables, and finds the owner of an address, however often
 * that was reused. Regions that cover the same addresses share an extent, and are searched there
 * by time. The extents, sorted by address, are an implicit interval tree: the middle of any range
 * of them is its root.
 */
#include <errno.h>

#include "base/alloc.h"
#include "base/span.h"
#include "symbols/addrmap.h"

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

static void build_index(struct addrmap *map)
{
	const struct region *region;
	struct extent *extent = NULL;
	size_t nr_lives = 0;

	free(map->lives);
	free(map->extents);
	map->nr_extents = 0;
	map->indexed = true;
	map->lives = xcalloc(map->regions.nr, sizeof(*map->lives));
	map->extents = xcalloc(map->regions.nr, sizeof(*map->extents));

	for_each_region(region, &map->regions) {
		struct life life = {
			.region = region,
			.first = UINT64_MAX,
			.from = region->born_seq == UNKNOWN ? 0 : region->born_seq + 1,
			.reach = region->died_seq,
		};

		cover(&life, region->addr, region->size);
		cover(&life, region->map_addr, region->map_size);
		if (life.first <= life.last)
			map->lives[nr_lives++] = life;
	}
	qsort(map->lives, nr_lives, sizeof(*map->lives), by_extent_and_birth);

	for (struct life *life = map->lives; life < map->lives + nr_lives; life++) {
		if (extent && extent->first == life->first && extent->last == life->last) {
			life->reach = MAX(life->reach, life[-1].reach);
		} else {
			extent = &map->extents[map->nr_extents++];
			extent->first = life->first;
			extent->last = life->last;
			extent->lives = life;
		}
		extent->nr_lives++;
	}
	set_reach(map->extents, map->nr_extents);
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

static int search_index(struct addrmap *map, uint64_t first, uint64_t last, uint64_t seq,
			int (*fn)(void *arg, const struct region *region), void *arg)
{
	const struct search search = { first, last, seq, fn, arg };

	if (!map->indexed)
		build_index(map);
	return search_tree(map->extents, map->nr_extents, &search);
}

struct object {
	uint64_t id;
	struct symtab *symtab;
	unsigned int asked; /* a bit for each table that the loader was called for */
	bool has_living, has_dead; /* whether it has such regions; for addrmap_forget() */
};

struct addrmap *addrmap_new(const struct arch *arch, table_loader load, void *arg)
{
	const struct addrmap map = { .arch = arch, .load = load, .arg = arg };

	return xmemdup(&map, sizeof(map));
}

void addrmap_free(struct addrmap *map)
{
	if (!map)
		return;
	region_set_filter(&map->regions, NULL, NULL);
	for (size_t i = 0; i < map->nr_objects; i++)
		symtab_free(map->objects[i].symtab);
	free(map->lives);
	free(map->extents);
	free(map->objects);
	free(map);
}

/* Whether the index would put two states of a region in the same place. */
static bool same_extent(const struct region *a, const struct region *b)
{
	return a->addr == b->addr && a->size == b->size && a->map_addr == b->map_addr &&
	       a->map_size == b->map_size && a->born_seq == b->born_seq &&
	       a->died_seq == b->died_seq;
}

void addrmap_add_region(struct addrmap *map, const struct region *news)
{
	const struct region *known = region_set_find(&map->regions, news->id);
	struct region before = known ? *known : REGION_WITH_ID(news->id);

	map->indexed &= same_extent(region_set_merge(&map->regions, news, 0), &before);
}

static struct object *find_object(const struct addrmap *map, uint64_t id)
{
	size_t slot = bisect(i, map->nr_objects, map->objects[i].id < id);

	return slot < map->nr_objects && map->objects[slot].id == id ? &map->objects[slot] : NULL;
}

static struct object *get_object(struct addrmap *map, uint64_t id)
{
	if (!find_object(map, id)) {
		*array_push(map->objects, map->nr_objects) = (struct object){ id, symtab_new() };
		array_sort(map->objects, map->nr_objects, compare_u64_at);
	}
	return find_object(map, id);
}

int addrmap_add_table(struct addrmap *map, const struct table *table)
{
	return symtab_add(get_object(map, table->object)->symtab, table->entries, table->size);
}

struct symtab *addrmap_symtab(struct addrmap *map, uint64_t id, enum ktext_table table)
{
	struct object *object = get_object(map, id);
	/* The loader may add objects, which moves this one. */
	struct symtab *symtab = object->symtab;
	int err;

	if (map->load && !(object->asked & 1U << table)) {
		object->asked |= 1U << table;
		err = map->load(map->arg, map, id, table);
		if (err < 0 && err != -ENOENT && !map->error)
			map->error = err;
	}
	return symtab;
}

struct forgetting {
	struct addrmap *map;
	uint64_t seq;
};

static bool needs_region(struct region *region, void *arg)
{
	const struct forgetting *from = arg;
	struct object *object = find_object(from->map, region->object);
	bool needed = region->died_seq >= from->seq;

	if (object && needed)
		object->has_living = true;
	/* A module outlives its init text, which may be all that is known of it yet. */
	else if (object && !(region->flags & KTEXT_REGION_INIT))
		object->has_dead = true;
	from->map->indexed &= needed;
	return needed;
}

static bool needs_object(struct object *object)
{
	if (object->has_dead && !object->has_living) {
		symtab_free(object->symtab);
		return false;
	}
	/* A module that was still loading may have its tables by now. */
	if (!object->symtab->chunks)
		object->asked = 0;
	object->has_living = false;
	return true;
}

void addrmap_forget(struct addrmap *map, uint64_t seq)
{
	region_set_filter(&map->regions, needs_region, &(struct forgetting){ map, seq });
	array_keep(map->objects, map->nr_objects, i, needs_object(&map->objects[i]));
}

bool region_lives_at(const struct region *region, uint64_t seq)
{
	return seq == ANY_POSITION ||
	       ((region->born_seq == UNKNOWN || region->born_seq < seq) && seq <= region->died_seq);
}

int addrmap_each(struct addrmap *map, uint64_t first, uint64_t last,
		 int (*fn)(void *arg, const struct region *region), void *arg)
{
	return search_index(map, first, last, ANY_POSITION, fn, arg);
}

struct owner_search {
	uint64_t addr;
	uint64_t seq;
	const struct region *best;
};

static bool is_better(const struct owner_search *search, const struct region *a)
{
	const struct region *b = search->best;
	uint32_t size_a, size_b;

	if (!b)
		return true;
	if ((a->flags ^ b->flags) & KTEXT_REGION_CONTAINER)
		return b->flags & KTEXT_REGION_CONTAINER;
	if (search->seq == ANY_POSITION && a->died_seq != b->died_seq)
		return a->died_seq > b->died_seq;

	size_a = region_holds(a, search->addr) ? a->size : a->map_size;
	size_b = region_holds(b, search->addr) ? b->size : b->map_size;
	return size_a != size_b ? size_a < size_b : a->id > b->id;
}

static int consider(void *arg, const struct region *region)
{
	struct owner_search *search = arg;

	if (is_better(search, region))
		search->best = region;
	return 0;
}

const struct region *addrmap_owner(struct addrmap *map, uint64_t addr, uint64_t seq)
{
	struct owner_search search = { .addr = addr, .seq = seq };

	search_index(map, addr, addr, seq, consider, &search);
	return search.best;
}
