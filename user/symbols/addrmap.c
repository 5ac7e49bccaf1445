// SPDX-License-Identifier: GPL-2.0
/* Keeps a history's regions and symbol tables, and finds the owner of an address. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/bisect.h"
#include "symbols/addrmap.h"
#include "symbols/intervals.h"

struct object {
	uint64_t id;
	struct symtab *symtab;
	unsigned int asked; /* a bit for each table that the loader was called for */
	bool has_living, has_dead; /* whether it has such regions; for addrmap_forget() */
};

struct addrmap {
	const struct arch *arch;
	table_loader load;
	void *arg;
	int error;

	/* Both by id. */
	struct region **regions;
	size_t nr_regions;
	size_t room;
	struct object *objects;
	size_t nr_objects;

	/* Rebuilt by the first lookup after regions have changed. */
	struct intervals index;
	bool indexed;
};

struct addrmap *addrmap_new(table_loader load, void *arg)
{
	const struct addrmap map = { .arch = arch_named(NULL), .load = load, .arg = arg };

	return xmemdup(&map, sizeof(map));
}

void addrmap_set_arch(struct addrmap *map, const struct arch *arch)
{
	map->arch = arch;
}

const struct arch *addrmap_arch(const struct addrmap *map)
{
	return map->arch;
}

static void free_region(struct region *region)
{
	free((char *)region->name);
	free(region);
}

void addrmap_free(struct addrmap *map)
{
	if (!map)
		return;
	for (size_t i = 0; i < map->nr_regions; i++)
		free_region(map->regions[i]);
	for (size_t i = 0; i < map->nr_objects; i++)
		symtab_free(map->objects[i].symtab);
	intervals_free(&map->index);
	free(map->objects);
	free(map->regions);
	free(map);
}

int addrmap_error(const struct addrmap *map)
{
	return map->error;
}

/* The index at which the region is, or would be inserted. */
static size_t region_slot(const struct addrmap *map, uint64_t id)
{
	return bisect(i, map->nr_regions, map->regions[i]->id < id);
}

static struct region *find_region(const struct addrmap *map, uint64_t id)
{
	size_t slot = region_slot(map, id);

	return slot < map->nr_regions && map->regions[slot]->id == id ? map->regions[slot] : NULL;
}

static struct region *insert_region(struct addrmap *map, const struct region *from)
{
	size_t slot = region_slot(map, from->id);

	map->regions = xgrow(map->regions, &map->room, map->nr_regions + 1, sizeof(void *));
	memmove(map->regions + slot + 1, map->regions + slot,
		(map->nr_regions++ - slot) * sizeof(void *));
	map->regions[slot] = xmemdup(from, sizeof(*from));
	map->regions[slot]->name = xstrdup(from->name);
	map->indexed = false;
	return map->regions[slot];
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
	struct region *region = find_region(map, news->id) ?: insert_region(map, news);
	struct region before = *region;

	region_merge(region, news, 0);
	map->indexed &= same_extent(region, &before);
	region->name = before.name;
	if (news->name && (!before.name || strcmp(before.name, news->name) != 0)) {
		region->name = xstrdup(news->name);
		free((char *)before.name);
	}
}

static size_t object_slot(const struct addrmap *map, uint64_t id)
{
	return bisect(i, map->nr_objects, map->objects[i].id < id);
}

static struct object *find_object(const struct addrmap *map, uint64_t id)
{
	size_t slot = object_slot(map, id);

	return slot < map->nr_objects && map->objects[slot].id == id ? &map->objects[slot] : NULL;
}

static struct object *get_object(struct addrmap *map, uint64_t id)
{
	struct object *object = find_object(map, id);
	size_t slot = object_slot(map, id);

	if (object)
		return object;
	map->objects = xreallocarray(map->objects, map->nr_objects + 1, sizeof(*object));
	object = &map->objects[slot];
	memmove(object + 1, object, (map->nr_objects++ - slot) * sizeof(*object));
	*object = (struct object){ .id = id, .symtab = symtab_new() };
	return object;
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

void addrmap_forget(struct addrmap *map, uint64_t seq)
{
	size_t kept = 0;

	for (size_t i = 0; i < map->nr_regions; i++) {
		struct region *region = map->regions[i];
		struct object *object = find_object(map, region->object);

		if (region->died_seq >= seq) {
			map->regions[kept++] = region;
			if (object)
				object->has_living = true;
			continue;
		}
		/* A module outlives its init text, which may be all that is known of it yet. */
		if (object && !(region->flags & KTEXT_REGION_INIT))
			object->has_dead = true;
		free_region(region);
		map->indexed = false;
	}
	map->nr_regions = kept;

	kept = 0;
	for (size_t i = 0; i < map->nr_objects; i++) {
		struct object *object = &map->objects[i];

		if (object->has_dead && !object->has_living) {
			symtab_free(object->symtab);
			continue;
		}
		/* A module that was still loading may have its tables by now. */
		if (symtab_is_empty(object->symtab))
			object->asked = 0;
		object->has_living = false;
		map->objects[kept++] = *object;
	}
	map->nr_objects = kept;
}

bool region_lives_at(const struct region *region, uint64_t seq)
{
	return seq == ANY_POSITION ||
	       ((region->born_seq == UNKNOWN || region->born_seq < seq) && seq <= region->died_seq);
}

const struct region *const *addrmap_regions(struct addrmap *map, size_t *nr)
{
	*nr = map->nr_regions;
	return (const struct region *const *)map->regions;
}

const struct region *addrmap_region(struct addrmap *map, uint64_t id)
{
	return find_region(map, id);
}

static const struct intervals *get_index(struct addrmap *map)
{
	if (!map->indexed)
		intervals_build(&map->index, (const struct region *const *)map->regions,
				map->nr_regions);
	map->indexed = true;
	return &map->index;
}

int addrmap_each(struct addrmap *map, uint64_t first, uint64_t last,
		 int (*fn)(void *arg, const struct region *region), void *arg)
{
	return intervals_each(get_index(map), first, last, ANY_POSITION, fn, arg);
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

	intervals_each(get_index(map), addr, addr, seq, consider, &search);
	return search.best;
}
