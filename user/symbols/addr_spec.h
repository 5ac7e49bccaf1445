/* SPDX-License-Identifier: GPL-2.0 */
/* ADDR, as users write it: a number, or "name+0x5c/0x90 [module]". */
#ifndef KTEXT_SYMBOLS_ADDR_SPEC_H
#define KTEXT_SYMBOLS_ADDR_SPEC_H

#include "symbols/location.h"

#define ADDR_NAME_MAX 512
#define ADDR_MODULE_MAX 64

struct addr_spec {
	uint64_t offset; /* the address itself if there is no name */
	uint64_t size; /* of the symbol; 0 if not given */
	char name[ADDR_NAME_MAX];
	char module[ADDR_MODULE_MAX]; /* empty if not given */
};

/*
 * Also takes what surrounds an address in an oops: "RIP: 0010:", "? ", "[<...>]"
 * and a module's build ID. Returns NULL, or a phrase that says what is wrong.
 */
const char *addr_parse(const char *text, struct addr_spec *spec);

/*
 * Calls @fn for each address that @spec means at @seq (or ANY_POSITION): once
 * for a number, owned or not, and once for each owner of a name. Returns how
 * many there were, or @fn's negative result.
 */
int addr_each(struct addrmap *map, const struct addr_spec *spec, uint64_t seq, location_fn fn,
	      void *arg);

#endif
