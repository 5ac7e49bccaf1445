/* SPDX-License-Identifier: GPL-2.0 */
/* The jump-label and static-call sites of a history or an ELF file, and names for them. */
#ifndef KTEXT_CHECK_SITE_TABLE_H
#define KTEXT_CHECK_SITE_TABLE_H

#include "elf/table.h"
#include "replay/key_state.h"
#include "symbols/location.h"

struct site_object {
	uint64_t id;
	char *module; /* NULL for vmlinux */
};

/* A struct ktext_site, as it was at position seq. */
struct site {
	uint64_t addr, key, target;
	uint64_t seq;
	const struct site_object *object;
	uint32_t order; /* private */
	uint8_t type; /* KTEXT_ENTRY_JUMP, KTEXT_ENTRY_CALL or KTEXT_ENTRY_TRAMPOLINE */
	uint8_t flags; /* KTEXT_SITE_*, SITE_* */
	uint8_t len;
	uint16_t count;
	uint8_t bytes[8];
};

struct site_table {
	/* Calls and then keys, each by key. A call's trampoline comes before its sites. */
	struct site *sites;
	size_t nr_sites;
	/* Objects whose tables a recording lacks. Each has been warned of. */
	size_t nr_missing;

	bool patched; /* the sites are a running kernel's, and no longer as they were built */
	struct store *store; /* NULL for an ELF file */
	struct replay *replay; /* likewise */
	struct addrmap *map;
	struct site_object *objects; /* vmlinux first */
	size_t nr_objects;

	/* The rest is private. */
	bool calls_only;
	bool relocatable;
	struct site_label *labels;
	size_t nr_labels;
};

/*
 * The sites of what is loaded at the end of @replay, or those of @file. The second takes over its
 * argument, which is NULL if opening that has failed. Each returns NULL after saying why.
 */
struct site_table *site_table_from_replay(struct replay *replay, bool calls_only);
struct site_table *site_table_from_elf(struct elf_file *file);
void site_table_free(struct site_table *table);

/* How many sites, from the one at @first on, have the same key. */
size_t site_table_run(const struct site_table *table, size_t first);

/* @addr as it is shown: within its section for a module's file, else as it is. */
uint64_t site_table_addr(const struct site_table *table, uint64_t addr);
/* That section's name, or NULL if addresses are absolute. */
const char *site_table_section(const struct site_table *table, uint64_t addr);

/*
 * Names code or data, looking in @near (which may be NULL) first. Of several
 * symbols at one address, one that starts with @prefix (likewise) is preferred.
 * If there is none, the symbol of @location is NULL.
 */
void site_table_location(struct site_table *table, uint64_t addr, const struct site_object *near,
			 const char *prefix, struct location *location);

/* "file:line" of a dynamic-debug key, or NULL. */
const char *site_table_label(const struct site_table *table, uint64_t key);

#endif
