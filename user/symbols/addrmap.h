/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who owned an address at a position, and what it was called.
 *
 * A map is fed regions and tables, from a store (see replay.h) or from an ELF
 * file. A region lives at the positions born_seq + 1 to died_seq; an
 * UNKNOWN end is open. A change in record N is looked up at position N.
 *
 * What a map hands out lasts until it is next fed or told to forget.
 */
#ifndef KTEXT_SYMBOLS_ADDRMAP_H
#define KTEXT_SYMBOLS_ADDRMAP_H

#include "arch/arch.h"
#include "model/event.h"
#include "symbols/region_index.h"
#include "symbols/symtab.h"

/* A position that stands for any. If an address had several owners, lookups take the last. */
#define ANY_POSITION UNKNOWN

struct addrmap;

/*
 * Fetches one table (SYMBOLS or LAYOUT) of @object into addrmap_add_table().
 * It is called when that table is first needed, and then not again. It must feed no
 * regions. A table that is not to be had is no error: return 0 or -ENOENT.
 */
typedef int (*table_loader)(void *arg, struct addrmap *map, uint64_t object,
			    enum ktext_table table);

struct addrmap {
	const struct arch *arch; /* the CPU whose code is at these addresses */
	struct region_set regions;
	/*
	 * Lookups do not fail: they answer without the table that could not be loaded.
	 * This is the first such error, or 0. Check it before claiming success.
	 */
	int error;

	/* The rest is private. */
	table_loader load;
	void *arg;
	struct object *objects; /* by id */
	size_t nr_objects;
	struct region_index mapped, unmapped;
	/* The data of modules is added only when it is asked for, as that takes all their layouts. */
	struct data_region **data;
	size_t nr_data;
	struct region_index data_index;
	struct span_set has_data; /* the ids of the regions whose data has been added */
	bool data_is_stale;
	const struct region *alone; /* vmlinux, while it is known that no other region touches it */
};

/* @load may be NULL. */
struct addrmap *addrmap_new(const struct arch *arch, table_loader load, void *arg);
void addrmap_free(struct addrmap *map);

/* Adds a region, or what is news of a known one. */
const struct region *addrmap_add_region(struct addrmap *map, const struct region *news);
/* Returns 0 or -EBADMSG. */
int addrmap_add_table(struct addrmap *map, const struct table *table);

/* Drops the regions that died before @seq, and the tables that only they needed. */
void addrmap_forget(struct addrmap *map, uint64_t seq);
/* Lets the loader be asked again for tables that it did not have, as of a module that was loading. */
void addrmap_ask_again(struct addrmap *map);

bool region_lives_at(const struct region *region, uint64_t seq);

/*
 * Calls @fn for each region that lives at @seq, and whose code or mapping touches @addr. Stops at,
 * and returns, the first result that is not 0. The second takes only mappings, of any time.
 */
int addrmap_each_at(struct addrmap *map, struct span addr, uint64_t seq, region_fn fn, void *arg);
int addrmap_each_mapping(struct addrmap *map, struct span addr, region_fn fn, void *arg);

/* The same for the modules' data, whose regions have REGION_DATA. */
int addrmap_each_data(struct addrmap *map, uint64_t addr, uint64_t seq, region_fn fn, void *arg);

/* The pages of the data that comes and goes with @text, if that is a module's. Free the items. */
struct span_set addrmap_data_pages(struct addrmap *map, const struct region *text);

/* Whether modules may lie at @addr, on this architecture and beside this kernel. */
bool addrmap_is_module_area(struct addrmap *map, uint64_t addr);

/* The innermost region that holds @addr, or NULL. Loads no table. */
const struct region *addrmap_owner(struct addrmap *map, uint64_t addr, uint64_t seq);

/* The tables of object @id, with @table loaded. This is never NULL. */
struct symtab *addrmap_symtab(struct addrmap *map, uint64_t id, enum ktext_table table);

/* Whether @region, which may be NULL, is of an object whose symbols the history has lost. */
bool addrmap_lacks_symbols(struct addrmap *map, const struct region *region);

/* The architecture's landmarks among the symbols of @object, to be freed. */
void *addrmap_landmarks(struct addrmap *map, uint64_t object, bool all_are_code);

/* Where the file of vmlinux has _text. */
uint64_t addrmap_link_address(struct addrmap *map);

#endif
