/* SPDX-License-Identifier: GPL-2.0 */
/* From addresses to names and files, and from names to addresses. */
#ifndef KTEXT_SYMBOLS_LOCATION_H
#define KTEXT_SYMBOLS_LOCATION_H

#include "symbols/addrmap.h"

/* Holds the kernel's longest symbol (511 bytes) with an offset. */
#define LOCATION_TEXT_MAX 544

/* The pointers are NULL where unknown. */
struct location {
	uint64_t addr;
	const struct region *region;
	const char *module; /* NULL for vmlinux and generated code */
	const char *symbol; /* generated code goes by its region's name */
	uint64_t start; /* of the symbol, else of the region's code */
	uint32_t size; /* likewise */
};

/* Returns whether @addr had an owner at @seq. @location is filled in either way. */
bool location_find(struct addrmap *map, uint64_t addr, uint64_t seq, struct location *location);
/* The same for an owner that is known already, or for NULL. */
void location_within(struct addrmap *map, const struct region *region, uint64_t addr,
		     struct location *location);
/*
 * Those two name a module's stubs after their section, as in ".plt+0xc". This does as the
 * kernel does, and takes them for part of the function before.
 */
void location_by_symbol(struct addrmap *map, const struct region *region, uint64_t addr,
			struct location *location);
/* Like location_find(), but a change to the prefix of a function is that function's. */
bool location_of_change(struct addrmap *map, uint64_t addr, uint32_t len, uint64_t seq,
			struct location *location);
/* Whether no code is there: it has no owner, or only a container, or it is data. */
bool location_is_vacant(const struct location *location);

/* Whether both are in symbols of one name, of modules of one name, that start at one address. */
bool location_is_namesake(const struct location *a, const struct location *b);

/* Returns whether @addr was a module's data at @seq, and only then fills in @location. */
bool location_find_data(struct addrmap *map, uint64_t addr, uint64_t seq,
			struct location *location);
/* The section of a module that holds @location, or NULL. */
const char *location_section(struct addrmap *map, const struct location *location);

/*
 * Names the address in @location if it is in vmlinux's init text. That was freed before any
 * history began, so it is the one kind of location that has a symbol and no region.
 */
bool location_find_init(struct addrmap *map, struct location *location);

/* Writes "symbol+0x5c", or "symbol" at its start, unescaped. NULL if it has no symbol. */
const char *location_text(const struct location *location, char buf[LOCATION_TEXT_MAX]);

/* Writes that text to @buf, as an insn_namer does, and returns whether there is any. */
bool location_name(const struct location *location, char *buf, size_t size);

/*
 * Where a location is in its ELF file. For vmlinux, @addr is the link-time address.
 * A module's sections are all linked at 0, so there it is the offset in @section.
 */
struct file_location {
	const char *build_id;
	const char *module; /* NULL for vmlinux */
	const char *section; /* vmlinux has only ".text", which is at _text */
	uint64_t addr; /* UNKNOWN if there is no file, or no section holds it */
	uint64_t offset; /* from the start of @section */
	const char *source; /* NULL unless debuginfo_find() has found it */
	unsigned int line;
};

void location_in_file(struct addrmap *map, const struct location *location,
		      struct file_location *file);

/* Starts out zeroed; free items. */
struct locations {
	struct location *items;
	size_t nr;
};

/*
 * The start of each piece of code called @name at @seq, which may be ANY_POSITION;
 * location->region says when it lived. Only if there is none do "name.isra.0" and the like count,
 * and then vmlinux's init text. @module may be empty, or "vmlinux".
 */
struct locations locations_named(struct addrmap *map, const char *name, const char *module,
				 uint64_t seq);

/* The same for the variables of modules, at one position. */
struct locations locations_of_data(struct addrmap *map, const char *name, const char *module,
				   uint64_t seq);

/* Returns 0 to go on. It must not feed the map. */
typedef int (*location_fn)(void *arg, const struct location *location);

/* Calls @fn with the start of each that symbol_matches(). Returns how many, or @fn's error. */
int location_each_matching(struct addrmap *map, const char *glob, uint64_t seq, location_fn fn,
			   void *arg);

/* Whether @glob matches @symbol, with or without its compiler's suffix. */
bool symbol_matches(const char *glob, const char *symbol);

/* Whether two module names are the same, to a kernel that takes '-' for '_'. */
bool module_name_equal(const char *a, const char *b);

/*
 * Whether @region, which may be NULL, belongs to @module. The names that perf and
 * /proc/kallsyms put in brackets count too, such as "kernel.kallsyms" and "bpf".
 */
bool region_in_module(const struct region *region, const char *module);

#endif
