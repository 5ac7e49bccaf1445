// SPDX-License-Identifier: GPL-2.0
/* Keeps a history's regions and symbol tables, and finds the owner of an address. */
#include <errno.h>

#include "base/alloc.h"
#include "base/span.h"
#include "symbols/addrmap.h"

struct object {
	uint64_t id;
	struct symtab *symtab;
	unsigned int asked; /* a bit for each table that the loader was called for */
	bool has_living, has_dead; /* whether it has such regions; for addrmap_forget() */
};

struct data_region {
	struct region region;
	const struct region *text;
};

static void drop_data(struct addrmap *map)
{
	while (map->nr_data)
		free(map->data[--map->nr_data]);
	region_index_clear(&map->data_index);
	map->has_data.nr = 0;
	map->data_is_stale = true;
}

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
	region_index_clear(&map->mapped);
	region_index_clear(&map->unmapped);
	drop_data(map);
	free(map->data);
	free(map->has_data.items);
	free(map->objects);
	free(map);
}

static void index_region(struct addrmap *map, const struct region *region)
{
	map->alone = NULL;
	region_index_add(region->map_size ? &map->mapped : &map->unmapped, region);
}

static void index_anew(struct addrmap *map)
{
	const struct region *region;

	region_index_clear(&map->mapped);
	region_index_clear(&map->unmapped);
	map->alone = NULL;
	for_each_region(region, &map->regions)
		index_region(map, region);
}

const struct region *addrmap_add_region(struct addrmap *map, const struct region *news)
{
	const struct region *known = region_set_find(&map->regions, news->id);
	struct region before = known ? *known : REGION_WITH_ID(news->id);
	const struct region *region = region_set_merge(&map->regions, news, 0);

	if (before.size && !before.map_size && region->map_size)
		index_anew(map);
	else if (!region_index_same_place(region, &before))
		index_region(map, region);
	map->data_is_stale |= region->kind == KTEXT_REGION_MODULE;
	return region;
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
	return needed;
}

static bool needs_object(struct object *object)
{
	if (object->has_dead && !object->has_living) {
		symtab_free(object->symtab);
		return false;
	}
	object->has_living = false;
	return true;
}

void addrmap_forget(struct addrmap *map, uint64_t seq)
{
	drop_data(map);
	region_set_filter(&map->regions, needs_region, &(struct forgetting){ map, seq });
	array_keep(map->objects, map->nr_objects, i, needs_object(&map->objects[i]));
	index_anew(map);
	addrmap_ask_again(map);
}

void addrmap_ask_again(struct addrmap *map)
{
	for (size_t i = 0; i < map->nr_objects; i++)
		if (!map->objects[i].symtab->nr_copies)
			map->objects[i].asked = 0;
}

bool addrmap_lacks_symbols(struct addrmap *map, const struct region *region)
{
	return region && region->object &&
	       symtab_is_empty(addrmap_symtab(map, region->object, KTEXT_TABLE_SYMBOLS));
}

bool region_lives_at(const struct region *region, uint64_t seq)
{
	return seq == ANY_POSITION ||
	       ((region->born_seq == UNKNOWN || region->born_seq < seq) && seq <= region->died_seq);
}

int addrmap_each_mapping(struct addrmap *map, struct span addr, region_fn fn, void *arg)
{
	return region_index_each(&map->mapped, addr, ANY_POSITION, fn, arg);
}

int addrmap_each_at(struct addrmap *map, struct span addr, uint64_t seq, region_fn fn, void *arg)
{
	int ret = region_index_each(&map->mapped, addr, seq, fn, arg);

	return ret ? ret : region_index_each(&map->unmapped, addr, seq, fn, arg);
}

struct span_set addrmap_data_pages(struct addrmap *map, const struct region *text)
{
	struct symtab *tab;

	if (text->kind != KTEXT_REGION_MODULE || !text->object)
		return (struct span_set){};
	tab = addrmap_symtab(map, text->object, KTEXT_TABLE_LAYOUT);
	if (!tab->memory.nr)
		addrmap_symtab(map, text->object, KTEXT_TABLE_SYMBOLS);
	return symtab_data(tab, text->flags & KTEXT_REGION_INIT);
}

static void add_data(struct addrmap *map, const struct region *text)
{
	struct span_set pages = addrmap_data_pages(map, text);

	for (size_t i = 0; i < pages.nr; i++) {
		struct data_region *data = xmemdup(&(struct data_region){ *text, text },
						   sizeof(*data));

		data->region.flags |= REGION_DATA;
		data->region.addr = pages.items[i].first;
		data->region.size = MIN(pages.items[i].last - pages.items[i].first + 1, UINT32_MAX);
		data->region.map_addr = data->region.map_size = 0;
		*array_push(map->data, map->nr_data) = data;
		region_index_add(&map->data_index, &data->region);
	}
	free(pages.items);
}

static void update_data(struct addrmap *map)
{
	const struct region *text;
	struct span_set added = {};

	for (size_t i = 0; i < map->nr_data; i++) {
		struct region *data = &map->data[i]->region;

		text = map->data[i]->text;
		data->name = text->name;
		data->died_seq = text->died_seq;
		data->died_ns = text->died_ns;
		data->died_op = text->died_op;
	}
	for_each_region(text, &map->regions) {
		if (text->kind != KTEXT_REGION_MODULE || !text->object)
			continue;
		if (!span_set_has(&map->has_data, text->id))
			add_data(map, text);
		span_set_add(&added, (struct span){ text->id, text->id });
	}
	span_set_merge(&added);
	free(map->has_data.items);
	map->has_data = added;
	map->data_is_stale = false;
}

bool addrmap_is_module_area(struct addrmap *map, uint64_t addr)
{
	const struct symtab *layout = addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_LAYOUT);

	return span_has(map->arch->module_area(layout->sections.nr ? layout->sections.items->addr :
								     map->arch->link_text),
			addr);
}

int addrmap_each_data(struct addrmap *map, uint64_t addr, uint64_t seq, region_fn fn, void *arg)
{
	if (!addrmap_is_module_area(map, addr))
		return 0;
	if (map->data_is_stale)
		update_data(map);
	return region_index_each(&map->data_index, (struct span){ addr, addr }, seq, fn, arg);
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

static int is_other(void *one, const struct region *region)
{
	return region != one;
}

/* Most addresses are in vmlinux, so that is spared the search. */
const struct region *addrmap_owner(struct addrmap *map, uint64_t addr, uint64_t seq)
{
	struct owner_search search = { .addr = addr, .seq = seq };
	const struct region *found = map->alone;

	if (found && region_holds(found, addr) && region_lives_at(found, seq))
		return found;
	addrmap_each_at(map, (struct span){ addr, addr }, seq, consider, &search);
	found = search.best;
	if (found && found->kind == KTEXT_REGION_VMLINUX && !map->alone &&
	    !addrmap_each_at(map, (struct span){ found->addr, found->addr + found->size - 1 },
			     ANY_POSITION, is_other, (void *)found))
		map->alone = found;
	return found;
}

void *addrmap_landmarks(struct addrmap *map, uint64_t object, bool all_are_code)
{
	struct symtab *tab = addrmap_symtab(map, object, KTEXT_TABLE_SYMBOLS);
	void *landmarks = xcalloc(1, map->arch->landmarks_size + 1);
	size_t nr;

	for (const struct symbol *sym = symtab_symbols(tab, &nr); map->arch->note_landmark && nr--;
	     sym++)
		map->arch->note_landmark(landmarks, sym->name, sym->addr,
					 sym->text || all_are_code);
	return landmarks;
}

uint64_t addrmap_link_address(struct addrmap *map)
{
	uint64_t told = symtab_fact(addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_LAYOUT),
				    "link_address", 0);

	return told == UNKNOWN ? map->arch->link_text : told;
}
