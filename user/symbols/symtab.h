/* SPDX-License-Identifier: GPL-2.0 */
/* The symbols, sections and build ID of one object: vmlinux, or one load of a module. */
#ifndef KTEXT_SYMBOLS_SYMTAB_H
#define KTEXT_SYMBOLS_SYMTAB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/span.h"

/* Also describes a section. */
struct symbol {
	uint64_t addr;
	uint32_t size; /* as the table says, else up to the next symbol, else 0 */
	uint32_t rank : 30; /* private */
	uint32_t text : 1;
	uint32_t sized : 1; /* the table gave the size */
	const char *name;
};

struct symbols {
	struct symbol *items;
	size_t nr;
};

struct symtab {
	const char *build_id; /* in hex, or NULL */
	struct symbols sections;
	struct symbols facts; /* each has its value as the address, and its index as the size */
	struct symbols memory; /* the pages of a module's data, perhaps more than once */
	void **copies; /* of the entries that were added, which names point into */
	size_t nr_copies;

	/* The rest is private. Symbols are chained by the hash of their names, up to any suffix. */
	struct symbols symbols;
	bool sorted;
	uint32_t *heads;
	uint32_t *links;
	size_t nr_heads;
	unsigned int searches;
};

struct symtab *symtab_new(void);
void symtab_free(struct symtab *tab);

/*
 * Copies the TEXT, DATA, SECTION, BUILD_ID, FACT and MEMORY entries (struct ktext_entry) and
 * skips the others. Repeats are harmless. Names last as long as @tab, but a
 * struct symbol only until the next call of this. Returns 0 or -EBADMSG.
 */
int symtab_add(struct symtab *tab, const void *entries, size_t size);

static inline bool symtab_is_empty(const struct symtab *tab)
{
	return !tab->symbols.nr;
}

/* All symbols by address; of several at one address, the best comes first. */
const struct symbol *symtab_symbols(struct symtab *tab, size_t *nr);

/* The best symbol at or before @addr, however far before, or NULL. */
const struct symbol *symtab_at(struct symtab *tab, uint64_t addr);

/*
 * Iterates over the symbols that are called @name, or that with a compiler's
 * suffix (".isra.0", ".llvm.123"). @prev is NULL at first; NULL ends it.
 */
const struct symbol *symtab_named(struct symtab *tab, const char *name, const struct symbol *prev);

/* The symbol with just that name, or NULL if there is none or there are two. */
const struct symbol *symtab_only(struct symtab *tab, const char *name);

/* The section that holds @addr, or NULL. One with no size reaches up to the next. */
const struct symbol *symtab_section_at(const struct symtab *tab, uint64_t addr);

/* The size of @section, which reaches neither into the next one nor beyond the address @end. */
uint64_t symtab_section_size(const struct symtab *tab, const struct symbol *section, uint64_t end);

/*
 * The pages of a module's data, or of its init data. If the layout does not list them, as before
 * the module is live and in older histories, they are those that hold a symbol. Free the items.
 */
struct span_set symtab_data(struct symtab *tab, bool init);

/* Word @index of what the module has said of @name, or UNKNOWN. */
uint64_t symtab_fact(const struct symtab *tab, const char *name, uint32_t index);

#endif
