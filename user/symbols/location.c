// SPDX-License-Identifier: GPL-2.0
/* Looks up names by address, and addresses by name, in the regions and tables of an addrmap. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/subject.h"
#include "symbols/location.h"

static void location_init(struct location *location, const struct region *region, uint64_t addr)
{
	*location = (struct location){ .addr = addr, .region = region };
	if (!region)
		return;
	location->start = region->addr;
	location->size = region->size;
	if (region->kind == KTEXT_REGION_MODULE)
		location->module = region->name;
}

/* Whether the region's name is the symbol for its code, as it is for a BPF program. */
static bool is_own_symbol(const struct region *region)
{
	return region->name && !region->object && !(region->flags & KTEXT_REGION_CONTAINER) &&
	       region->kind != KTEXT_REGION_MODULE && region->kind != KTEXT_REGION_VMLINUX;
}

static void set_symbol(struct location *location, const struct region *region,
		       const struct symbol *symbol)
{
	uint64_t room = region->addr + region->size - symbol->addr;

	location->symbol = symbol->name;
	location->start = symbol->addr;
	location->size = symbol->size ? MIN(symbol->size, room) : room;
}

void location_by_symbol(struct addrmap *map, const struct region *region, uint64_t addr,
			struct location *location)
{
	const struct symbol *symbol;

	location_init(location, region, addr);
	if (!region || !region_holds(region, addr))
		return;

	if (is_own_symbol(region)) {
		location->symbol = region->name;
	} else if (region->object) {
		symbol = symtab_at(addrmap_symtab(map, region->object, KTEXT_TABLE_SYMBOLS), addr);
		/* Data that has no symbol, such as a string, is no part of the variable before it. */
		if (symbol && region_holds(region, symbol->addr) &&
		    (!(region->flags & REGION_DATA) ||
		     (symbol->sized && addr - symbol->addr < symbol->size)))
			set_symbol(location, region, symbol);
	}
}

void location_within(struct addrmap *map, const struct region *region, uint64_t addr,
		     struct location *location)
{
	const struct symbol *section;
	const struct symtab *tab;

	location_by_symbol(map, region, addr, location);
	if (!region || !location->module || !region->object || !map->arch->holds_stubs ||
	    !region_holds(region, addr))
		return;
	tab = addrmap_symtab(map, region->object, KTEXT_TABLE_LAYOUT);
	section = symtab_section_at(tab, addr);
	if (section && region_holds(region, section->addr) &&
	    map->arch->holds_stubs(section->name)) {
		set_symbol(location, region, section);
		location->size = symtab_section_size(tab, section, region->addr + region->size);
	}
}

bool location_find(struct addrmap *map, uint64_t addr, uint64_t seq, struct location *location)
{
	location_within(map, addrmap_owner(map, addr, seq), addr, location);
	return location->region;
}

bool location_of_change(struct addrmap *map, uint64_t addr, uint32_t len, uint64_t seq,
			struct location *location)
{
	if (len && len == map->arch->prefix_size && location_find(map, addr + len, seq, location) &&
	    location->region->object && location->symbol && location->start == addr + len) {
		location->addr = addr;
		return true;
	}
	return location_find(map, addr, seq, location);
}

bool location_is_vacant(const struct location *location)
{
	return !location->region ||
	       (location->region->flags & (KTEXT_REGION_CONTAINER | REGION_DATA));
}

static int take_region(void *found, const struct region *region)
{
	*(const struct region **)found = region;
	return 1;
}

bool location_is_namesake(const struct location *a, const struct location *b)
{
	return a->symbol && b->symbol && a->start == b->start && !strcmp(a->symbol, b->symbol) &&
	       !strcmp(a->module ?: "", b->module ?: "");
}

bool location_find_data(struct addrmap *map, uint64_t addr, uint64_t seq, struct location *location)
{
	const struct region *data = NULL;

	addrmap_each_data(map, addr, seq, take_region, &data);
	if (data)
		location_by_symbol(map, data, addr, location);
	return data;
}

const char *location_section(struct addrmap *map, const struct location *location)
{
	struct file_location file;

	location_in_file(map, location, &file);
	return location->module ? file.section : NULL;
}

static bool is_init_text(struct addrmap *map, const struct symbol *symbol)
{
	return symbol && symbol->text && !addrmap_owner(map, symbol->addr, ANY_POSITION);
}

bool location_find_init(struct addrmap *map, struct location *location)
{
	const struct symbol *symbol =
		symtab_at(addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_SYMBOLS),
			  location->addr);

	if (!is_init_text(map, symbol) || location->addr - symbol->addr >= symbol->size)
		return false;
	*location = (struct location){ location->addr, .symbol = symbol->name, symbol->addr,
				       symbol->size };
	return true;
}

/* This avoids printf(), which would take most of the time of resolving a sample. */
const char *location_text(const struct location *location, char buf[LOCATION_TEXT_MAX])
{
	bool before = location->addr < location->start;
	uint64_t offset = before ? location->start - location->addr :
				   location->addr - location->start;
	char *at;

	if (!location->symbol)
		return NULL;
	at = mempcpy(buf, location->symbol,
		     strnlen(location->symbol, LOCATION_TEXT_MAX - sizeof("+0x0123456789abcdef")));
	if (offset)
		at = text_hex_digits(stpcpy(at, before ? "-0x" : "+0x"), offset,
				     (67 - __builtin_clzll(offset)) / 4);
	*at = '\0';
	return buf;
}

bool location_name(const struct location *location, char *buf, size_t size)
{
	char text[LOCATION_TEXT_MAX];

	if (!location_text(location, text) || !*text)
		return false;
	*(char *)mempcpy(buf, text, strnlen(text, size - 1)) = '\0';
	return true;
}

void location_in_file(struct addrmap *map, const struct location *location,
		      struct file_location *file)
{
	const struct region *region = location->region;
	const struct symbol *section;
	struct symtab *tab;
	bool vmlinux;

	*file = (struct file_location){ .module = location->module, .addr = UNKNOWN };
	if (!region || !region->object)
		return;
	tab = addrmap_symtab(map, region->object, KTEXT_TABLE_LAYOUT);
	file->build_id = tab->build_id;
	vmlinux = region->object == KTEXT_OBJECT_VMLINUX;
	section = vmlinux ? tab->sections.items : symtab_section_at(tab, location->addr);
	if (!section || (!vmlinux && !region_holds(region, section->addr)))
		return;
	file->section = section->name;
	file->offset = location->addr - section->addr;
	file->addr = (vmlinux ? addrmap_link_address(map) : 0) + file->offset;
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
	char stem[LOCATION_TEXT_MAX];

	/* This spares most of a table the cost of fnmatch(). */
	if (*glob != *symbol && !strchr("*?[\\", *glob))
		return false;
	if (name_matches(glob, symbol))
		return true;
	suffix = strchr(symbol, '.');
	if (!suffix || (size_t)(suffix - symbol) >= sizeof(stem))
		return false;
	*(char *)mempcpy(stem, symbol, suffix - symbol) = '\0';
	return !fnmatch(glob, stem, 0);
}

/* locations_named() tries the first three in this order. */
enum match {
	MATCH_EXACT,
	MATCH_DECORATED, /* with a compiler's suffix, such as ".isra.0" */
	MATCH_REGION, /* a module, a program or a sort of filter, by its subject */
	MATCH_GLOB
};

struct name_search {
	enum match match;
	const char *name;
	const char *module;
	uint64_t seq;
	location_fn fn;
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
	struct location location;

	location_init(&location, region, symbol->addr);
	set_symbol(&location, region, symbol);
	search->found++;
	return search->fn(search->arg, &location);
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

bool region_in_module(const struct region *region, const char *module)
{
	if (!region)
		return false;
	if (region->kind == KTEXT_REGION_VMLINUX)
		return !strcmp(module, "vmlinux") || !strcmp(module, "kernel.kallsyms");
	if (region->kind == KTEXT_REGION_MODULE)
		return region->name && module_name_equal(region->name, module);
	/* What /proc/kallsyms and perf put in brackets after generated code. */
	if (region->kind == KTEXT_REGION_BPF)
		return !strcmp(module, "bpf");
	return !strncmp(module, "__builtin__", strlen("__builtin__"));
}

/* Whether @name is the subject of the operations that make and free @region. */
static bool is_called(const struct region *region, const char *name)
{
	const char *own = region->name ?: "";
	size_t len = strlen(name);

	if (region->kind == KTEXT_REGION_MODULE)
		return !(region->flags & KTEXT_REGION_INIT) && module_name_equal(own, name);
	return region->kind == KTEXT_REGION_BPF && (!strcmp(program_of_symbol(own) ?: "", name) ||
						    (!strncmp(own, name, len) && own[len] == ':'));
}

static int search_region(struct addrmap *map, struct name_search *search,
			 const struct region *region)
{
	const struct symbol own = { .addr = region->addr, .name = region->name }, *symbol = NULL;
	struct symtab *tab;
	int err = 0;

	if (!region_lives_at(region, search->seq) ||
	    (*search->module && !region_in_module(region, search->module)))
		return 0;

	if (search->match == MATCH_REGION)
		return is_called(region, search->name) ? report(search, region, &own) : 0;
	if (is_own_symbol(region)) {
		if (search->match == MATCH_DECORATED || !matches(search, own.name))
			return 0;
		return report(search, region, &own);
	}

	tab = region->object ? addrmap_symtab(map, region->object, KTEXT_TABLE_SYMBOLS) : NULL;
	while (tab && err >= 0 && (symbol = next_symbol(search, tab, symbol)))
		if (region_holds(region, symbol->addr) && matches(search, symbol->name))
			err = report(search, region, symbol);
	return err;
}

static int search_map(struct addrmap *map, struct name_search *search)
{
	const struct region *region;

	for_each_region(region, &map->regions) {
		int err = search_region(map, search, region);

		if (err < 0)
			return err;
	}
	return search->found;
}

static int collect(void *arg, const struct location *location)
{
	struct locations *found = arg;

	*array_push(found->items, found->nr) = *location;
	return 0;
}

struct locations locations_named(struct addrmap *map, const char *name, const char *module,
				 uint64_t seq)
{
	struct locations found = {};
	struct name_search search = { MATCH_EXACT, name, module, seq, collect, &found };
	const struct symbol *symbol;

	for (; !found.nr && search.match <= MATCH_REGION; search.match++)
		search_map(map, &search);
	if (found.nr || (*module && strcmp(module, "vmlinux") != 0))
		return found;

	symbol = symtab_named(addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_SYMBOLS), name,
			      NULL);
	if (is_init_text(map, symbol))
		collect(&found, &(struct location){ symbol->addr, .symbol = symbol->name,
						    symbol->addr, symbol->size });
	return found;
}

struct locations locations_of_data(struct addrmap *map, const char *name, const char *module,
				   uint64_t seq)
{
	struct locations found = {};
	const struct region *text;

	for_each_region(text, &map->regions) {
		const struct symbol *symbol = NULL;
		struct location data;

		if (text->kind != KTEXT_REGION_MODULE || !text->object ||
		    !region_lives_at(text, seq) || (*module && !region_in_module(text, module)))
			continue;
		while ((symbol =
				symtab_named(addrmap_symtab(map, text->object, KTEXT_TABLE_SYMBOLS),
					     name, symbol)))
			if (!symbol->text && location_find_data(map, symbol->addr, seq, &data) &&
			    data.region->id == text->id)
				collect(&found, &data);
	}
	return found;
}

int location_each_matching(struct addrmap *map, const char *glob, uint64_t seq, location_fn fn,
			   void *arg)
{
	struct name_search search = { MATCH_GLOB, glob, "", seq, fn, arg, 0 };

	return search_map(map, &search);
}
