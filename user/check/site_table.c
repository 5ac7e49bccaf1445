// SPDX-License-Identifier: GPL-2.0
/* Loads the sites of every object into one sorted table, and finds names for their addresses. */
#include <string.h>

#include "base/alloc.h"
#include "base/span.h"
#include "check/site_table.h"
#include "model/table.h"
#include "replay/replay.h"

struct site_label {
	uint64_t key;
	char *text;
};

struct loading {
	struct site_table *table;
	const struct site_object *object;
	bool seen;
};

static void add_site(struct loading *loading, const struct ktext_site *entry, uint64_t seq)
{
	struct site_table *table = loading->table;
	struct site *site = array_push(table->sites, table->nr_sites);

	*site = (struct site){
		.addr = entry->addr,
		.key = entry->key,
		.target = entry->target,
		.seq = seq,
		.object = loading->object,
		.order = table->nr_sites,
		.type = entry->entry.type,
		.flags = entry->entry.flags,
		.len = entry->len,
		.count = entry->count,
	};
	memcpy(site->bytes, entry->bytes, sizeof(site->bytes));
}

static void add_label(struct site_table *table, const struct ktext_name *entry)
{
	*array_push(table->labels, table->nr_labels) = (struct site_label){ entry->addr,
									    xstrdup(entry->name) };
}

static int add_entries(const struct table *piece, void *arg)
{
	struct loading *loading = arg;
	const struct ktext_entry *entry = NULL;

	loading->seen = true;
	while ((entry = table_next(piece, entry))) {
		if (loading->table->calls_only &&
		    (entry->type == KTEXT_ENTRY_JUMP || entry->type == KTEXT_ENTRY_LABEL))
			continue;
		if (entry_is_site(entry))
			add_site(loading, (const void *)entry, piece->seq);
		else if (entry->type == KTEXT_ENTRY_LABEL)
			add_label(loading->table, (const void *)entry);
	}
	return 0;
}

/* Calls come before keys, and a call's trampoline comes before its other sites. */
static int compare_identity(const struct site *a, const struct site *b)
{
	if ((a->type == KTEXT_ENTRY_JUMP) != (b->type == KTEXT_ENTRY_JUMP))
		return a->type == KTEXT_ENTRY_JUMP ? 1 : -1;
	if (a->key != b->key)
		return compare_u64(a->key, b->key);
	return compare_u64(b->type, a->type) ?: compare_u64(a->addr, b->addr);
}

static int compare_sites(const void *a, const void *b)
{
	const struct site *x = a, *y = b;

	return compare_identity(x, y) ?: compare_u64(x->order, y->order);
}

static void sort(struct site_table *table)
{
	array_sort(table->labels, table->nr_labels, compare_u64_at);
	array_sort(table->sites, table->nr_sites, compare_sites);

	/* If a history has a site more than once, keep the latest. */
	if (table->store)
		array_keep(table->sites, table->nr_sites, i,
			   i + 1 == table->nr_sites ||
				   compare_identity(&table->sites[i], &table->sites[i + 1]));
}

/* Lists vmlinux and the modules that are still loaded, by id. Each has one core region. */
static void list_objects(struct site_table *table)
{
	const struct region *region;

	array_push(table->objects, table->nr_objects)->id = KTEXT_OBJECT_VMLINUX;
	for_each_region(region, &table->map->regions)
		if (region->object > KTEXT_OBJECT_VMLINUX && region->died_seq == UNKNOWN &&
		    !(region->flags & KTEXT_REGION_INIT))
			*array_push(table->objects, table->nr_objects) = (struct site_object){
				region->object, xstrdup(region->name ?: "?")
			};
	array_sort(table->objects, table->nr_objects, compare_u64_at);
}

static int load_object(struct site_table *table, const struct site_object *object)
{
	struct loading loading = { table, object, false };

	if (store_tables(table->store, object->id, KTEXT_TABLE_SITES, add_entries, &loading))
		return -1;
	/* The running kernel has no table only for a module that is coming or going. */
	if (loading.seen || store_info(table->store)->state == STORE_LIVE)
		return 0;

	/* A module may have no sites. Its tables are missing only if its sections are too. */
	if (store_tables(table->store, object->id, KTEXT_TABLE_LAYOUT, add_entries, &loading))
		return -1;
	if (!loading.seen && !table->calls_only)
		msg_warn("the recording lacks the sites of %s", object->module ?: "vmlinux");
	table->nr_missing += !loading.seen;
	return 0;
}

struct site_table *site_table_from_replay(struct replay *replay, bool calls_only)
{
	struct site_table *table = xcalloc(1, sizeof(*table));

	table->patched = true;
	table->calls_only = calls_only;
	table->store = replay->store;
	table->replay = replay;
	table->map = replay->map;
	list_objects(table);
	for (size_t i = 0; i < table->nr_objects; i++) {
		if (load_object(table, &table->objects[i])) {
			site_table_free(table);
			return NULL;
		}
	}
	sort(table);
	return table;
}

struct site_table *site_table_from_elf(struct elf_file *file)
{
	struct bytes entries = {};
	struct site_object *object;
	struct site_table *table;
	struct table all;
	int err;

	if (!file || elf_table_read(file, &entries)) {
		elf_file_close(file);
		return NULL;
	}
	all = (struct table){ KTEXT_OBJECT_VMLINUX, 0, entries.data, entries.size };

	table = xcalloc(1, sizeof(*table));
	table->relocatable = file->relocatable;
	object = array_push(table->objects, table->nr_objects);
	*object = (struct site_object){ all.object, xstrdup(file->module) };
	add_entries(&all, &(struct loading){ table, object, false });
	sort(table);

	table->map = addrmap_new(file->arch, NULL, NULL);
	err = addrmap_add_table(table->map, &all);
	bytes_free(&entries);
	if (err) {
		site_table_free(table);
		table = msg_fail(NULL, "cannot read the symbols of %s: %s", file->path,
				 strerror(-err));
	}
	elf_file_close(file);
	return table;
}

void site_table_free(struct site_table *table)
{
	if (!table)
		return;
	if (!table->replay)
		addrmap_free(table->map);
	for (size_t i = 0; i < table->nr_objects; i++)
		free(table->objects[i].module);
	for (size_t i = 0; i < table->nr_labels; i++)
		free(table->labels[i].text);
	free(table->objects);
	free(table->labels);
	free(table->sites);
	free(table);
}

size_t site_table_run(const struct site_table *table, size_t first)
{
	const struct site *sites = table->sites;
	size_t end = first + 1;

	while (end < table->nr_sites && sites[end].key == sites[first].key &&
	       (sites[end].type == KTEXT_ENTRY_JUMP) == (sites[first].type == KTEXT_ENTRY_JUMP))
		end++;
	return end - first;
}

static const struct symbol *section_at(const struct site_table *table, uint64_t addr)
{
	struct symtab *tab;

	if (!table->relocatable)
		return NULL;
	tab = addrmap_symtab(table->map, table->objects->id, KTEXT_TABLE_LAYOUT);
	return symtab_section_at(tab, addr);
}

uint64_t site_table_addr(const struct site_table *table, uint64_t addr)
{
	const struct symbol *section = section_at(table, addr);

	return section ? addr - section->addr : table->relocatable ? UNKNOWN : addr;
}

const char *site_table_section(const struct site_table *table, uint64_t addr)
{
	const struct symbol *section = section_at(table, addr);

	return section ? section->name : NULL;
}

static bool location_in(struct site_table *table, const struct site_object *object,
			const char *prefix, struct location *location)
{
	struct symtab *tab = addrmap_symtab(table->map, object->id, KTEXT_TABLE_SYMBOLS);
	const struct symbol *best = symtab_at(tab, location->addr), *end;
	size_t nr;

	if (!best || (location->addr != best->addr && location->addr - best->addr >= best->size))
		return false;
	location->module = object->module;
	location->symbol = best->name;
	location->start = best->addr;
	location->size = best->size;

	end = symtab_symbols(tab, &nr);
	end += nr;
	for (const struct symbol *alias = best; prefix && alias < end && alias->addr == best->addr;
	     alias++) {
		if (!strncmp(alias->name, prefix, strlen(prefix))) {
			location->symbol = alias->name;
			break;
		}
	}
	return true;
}

void site_table_location(struct site_table *table, uint64_t addr, const struct site_object *near,
			 const char *prefix, struct location *location)
{
	/* Code has a region to say whose it is. Data has none, and is searched for. */
	if (table->store && !prefix &&
	    location_find(table->map, addr, store_info(table->store)->end_seq, location))
		return;

	*location = (struct location){ .addr = addr };
	if (near && location_in(table, near, prefix, location))
		return;
	for (size_t i = 0; i < table->nr_objects; i++)
		if (location_in(table, &table->objects[i], prefix, location))
			return;
}

const char *site_table_label(const struct site_table *table, uint64_t key)
{
	size_t at = bisect(i, table->nr_labels, table->labels[i].key < key);

	return at < table->nr_labels && table->labels[at].key == key ? table->labels[at].text :
								       NULL;
}
