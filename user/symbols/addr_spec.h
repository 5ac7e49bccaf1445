/* SPDX-License-Identifier: GPL-2.0 */
/* ADDR, as users write it: a number, or "name+0x5c/0x90 [module]". */
#ifndef KTEXT_SYMBOLS_ADDR_SPEC_H
#define KTEXT_SYMBOLS_ADDR_SPEC_H

#include "symbols/location.h"

#define ADDR_NAME_MAX 512
#define ADDR_MODULE_MAX 64
#define ADDR_BUILD_ID_MAX 65

struct addr_spec {
	uint64_t offset; /* the address itself if there is no name */
	uint64_t size; /* of the symbol; 0 if not given */
	char name[ADDR_NAME_MAX];
	char module[ADDR_MODULE_MAX]; /* empty if not given */
	char build_id[ADDR_BUILD_ID_MAX]; /* the module's, likewise */
	/* It belongs to the call before it. That may be the last instruction of its function. */
	bool is_return;
};

/*
 * Also takes what surrounds an address in an oops: "RIP: 0010:", "? ", "[<...>]"
 * and a module's build ID. Returns NULL, or a phrase that says what is wrong.
 */
const char *addr_parse(const char *text, struct addr_spec *spec);

/* The same for only the start of *@at, which this moves on. It takes a symbol, and no number. */
const char *addr_take_symbol(const char **at, struct addr_spec *spec);

/* Whether the size and the build ID of @spec, as far as it has them, are those of @start. */
bool addr_fits(struct addrmap *map, const struct addr_spec *spec, const struct location *start);

/*
 * ftrace keeps the names of a loaded module's freed init text, and the kernel prints those for an
 * address with no code. If @spec is such a name at @seq, this finds where it once was.
 */
bool addr_find_stale(struct addrmap *map, const struct addr_spec *spec, uint64_t seq,
		     struct location *once);

/* Finds the last code that has the name and the module of @spec, whether it fits or not. */
bool addr_find_namesake(struct addrmap *map, const struct addr_spec *spec, uint64_t seq,
			struct location *last);

/*
 * Makes @found all that @spec means at @seq (or ANY_POSITION): one location for a number, owned
 * or not, and one for each owner of a name that fits. Returns whether there is any.
 */
bool addr_find(struct addrmap *map, const struct addr_spec *spec, uint64_t seq,
	       struct locations *found);

#endif
