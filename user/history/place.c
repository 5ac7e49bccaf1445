// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "history/place.h"

static void place_init(struct place *place, const struct region *region, uint64_t addr)
{
	*place = (struct place){ .addr = addr, .region = region };
	if (!region)
		return;
	place->start = region->addr;
	place->size = region->size;
	if (region->kind == KTEXT_REGION_MODULE)
		place->module = region->name;
}

static bool holds(const struct region *region, uint64_t addr)
{
	return addr - region->addr < region->size;
}

/* A container's name says what it is for, and is no symbol. */
static bool is_own_symbol(const struct region *region)
{
	return region->name && !region->object && !(region->flags & KTEXT_REGION_CONTAINER) &&
	       region->kind != KTEXT_REGION_MODULE && region->kind != KTEXT_REGION_VMLINUX;
}

static void set_symbol(struct place *place, const struct symbol *symbol)
{
	uint64_t room = place->region->addr + place->region->size - symbol->addr;

	place->symbol = symbol->name;
	place->start = symbol->addr;
	place->size = symbol->size ? MIN(symbol->size, room) : room;
}

bool place_find(struct addrmap *map, uint64_t addr, uint64_t seq, struct place *place)
{
	const struct region *region = addrmap_owner(map, addr, seq);
	const struct symbol *symbol;
	struct symtab *tab;

	place_init(place, region, addr);
	if (!region || !holds(region, addr))
		return region;

	if (is_own_symbol(region)) {
		place->symbol = region->name;
	} else if (region->object) {
		tab = addrmap_symtab(map, region->object, KTEXT_TABLE_SYMBOLS);
		symbol = tab ? symtab_at(tab, addr) : NULL;
		if (symbol && holds(region, symbol->addr))
			set_symbol(place, symbol);
	}
	return true;
}

/* No printf here: this is most of what it takes to resolve a sample. */
const char *place_text(const struct place *place, char buf[PLACE_TEXT_MAX])
{
	uint64_t offset = place->addr - place->start;
	char *at;

	if (!place->symbol)
		return NULL;
	at = mempcpy(buf, place->symbol,
		     strnlen(place->symbol, PLACE_TEXT_MAX - sizeof("+0x0123456789abcdef")));
	if (offset) {
		at = stpcpy(at, "+0x");
		for (int shift = (63 - __builtin_clzll(offset)) & ~3; shift >= 0; shift -= 4)
			*at++ = "0123456789abcdef"[offset >> shift & 15];
	}
	*at = '\0';
	return buf;
}

void place_in_file(struct addrmap *map, const struct place *place, struct file_place *file)
{
	const struct symbol *section;
	struct symtab *tab = NULL;
	size_t nr;

	*file = (struct file_place){ .addr = UNKNOWN };
	if (place->region && place->region->object)
		tab = addrmap_symtab(map, place->region->object, KTEXT_TABLE_LAYOUT);
	if (!tab)
		return;
	file->build_id = symtab_build_id(tab);

	if (place->region->object == KTEXT_OBJECT_VMLINUX) {
		section = symtab_sections(tab, &nr);
		if (nr) {
			file->section = section->name;
			file->addr = place->addr - section->addr + VMLINUX_LINK_TEXT;
		}
		return;
	}
	section = symtab_section_at(tab, place->addr);
	if (section && holds(place->region, section->addr)) {
		file->section = section->name;
		file->addr = place->addr - section->addr;
	}
}

bool module_name_equal(const char *a, const char *b)
{
	for (; *a && *b; a++, b++)
		if ((*a == '-' ? '_' : *a) != (*b == '-' ? '_' : *b))
			return false;
	return *a == *b;
}

bool symbol_matches(const char *glob, const char *symbol)
{
	const char *suffix;
	char stem[PLACE_TEXT_MAX];

	/* This spares most of a table the cost of fnmatch(). */
	if (*glob != *symbol && !strchr("*?[\\", *glob))
		return false;
	if (!fnmatch(glob, symbol, 0))
		return true;
	suffix = strchr(symbol, '.');
	if (!suffix || (size_t)(suffix - symbol) >= sizeof(stem))
		return false;
	*(char *)mempcpy(stem, symbol, suffix - symbol) = '\0';
	return !fnmatch(glob, stem, 0);
}

enum match {
	MATCH_EXACT,
	MATCH_DECORATED,
	MATCH_GLOB
};

struct name_search {
	enum match match;
	const char *name;
	const char *module;
	uint64_t seq;
	place_fn fn;
	void *arg;
	int found;
};

static bool matches(const struct name_search *search, const char *name)
{
	if (search->match == MATCH_GLOB)
		return symbol_matches(search->name, name);
	return search->match == MATCH_DECORATED || !strcmp(search->name, name);
}

static int report(struct name_search *search, const struct region *region,
		  const struct symbol *symbol)
{
	struct place place;

	place_init(&place, region, symbol->addr);
	set_symbol(&place, symbol);
	search->found++;
	return search->fn(search->arg, &place);
}

static const struct symbol *next_symbol(const struct name_search *search, struct symtab *tab,
					const struct symbol *prev)
{
	const struct symbol *all;
	size_t nr, next;

	if (search->match != MATCH_GLOB)
		return symtab_named(tab, search->name, prev);
	all = symtab_symbols(tab, &nr);
	next = prev ? prev - all + 1 : 0;
	return next < nr ? all + next : NULL;
}

static bool in_module(const struct region *region, const char *module)
{
	if (region->kind == KTEXT_REGION_VMLINUX)
		return !strcmp(module, "vmlinux") || !strcmp(module, "kernel.kallsyms");
	if (region->kind == KTEXT_REGION_MODULE)
		return region->name && module_name_equal(region->name, module);
	/* What /proc/kallsyms and perf put in brackets after generated code. */
	if (region->kind == KTEXT_REGION_BPF)
		return !strcmp(module, "bpf");
	return !strncmp(module, "__builtin__", strlen("__builtin__"));
}

static int search_region(struct addrmap *map, struct name_search *search,
			 const struct region *region)
{
	const struct symbol *symbol = NULL;
	struct symtab *tab;
	int err = 0;

	if (!region_lives_at(region, search->seq) ||
	    (search->module && !in_module(region, search->module)))
		return 0;

	if (is_own_symbol(region)) {
		const struct symbol own = { .addr = region->addr, .name = region->name };

		if (search->match == MATCH_DECORATED || !matches(search, own.name))
			return 0;
		return report(search, region, &own);
	}

	tab = region->object ? addrmap_symtab(map, region->object, KTEXT_TABLE_SYMBOLS) : NULL;
	while (tab && err >= 0 && (symbol = next_symbol(search, tab, symbol)))
		if (holds(region, symbol->addr) && matches(search, symbol->name))
			err = report(search, region, symbol);
	return err;
}

static int search_map(struct addrmap *map, struct name_search *search)
{
	size_t nr;
	const struct region *const *regions = addrmap_regions(map, &nr);

	for (size_t i = 0; i < nr; i++) {
		int err = search_region(map, search, regions[i]);

		if (err < 0)
			return err;
	}
	return search->found;
}

int place_each_named(struct addrmap *map, const char *name, const char *module, uint64_t seq,
		     place_fn fn, void *arg)
{
	struct name_search search = { MATCH_EXACT, name, module, seq, fn, arg, 0 };
	int found = search_map(map, &search);

	if (found)
		return found;
	search.match = MATCH_DECORATED;
	return search_map(map, &search);
}

int place_each_matching(struct addrmap *map, const char *glob, uint64_t seq, place_fn fn, void *arg)
{
	struct name_search search = { MATCH_GLOB, glob, NULL, seq, fn, arg, 0 };

	return search_map(map, &search);
}
