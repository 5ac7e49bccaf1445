// SPDX-License-Identifier: GPL-2.0
/*
 * Symbol tables, searched by address and by name. Sorting and hashing wait for
 * the first search that needs them, because most commands need neither.
 */
#include <errno.h>
#include <string.h>

#include <linux/ktext.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/table.h"
#include "symbols/symtab.h"

struct symtab *symtab_new(void)
{
	return xcalloc(1, sizeof(struct symtab));
}

void symtab_free(struct symtab *tab)
{
	for (size_t i = 0; i < tab->nr_copies; i++)
		free(tab->copies[i]);
	free(tab->copies);
	free(tab->heads);
	free(tab->symbols.items);
	free(tab->sections.items);
	free(tab->facts.items);
	free(tab->memory.items);
	free(tab);
}

static void append(struct symbols *list, const struct ktext_name *name)
{
	*array_push(list->items, list->nr) = (struct symbol){
		.addr = name->addr,
		.size = name->len,
		.text = name->entry.type == KTEXT_ENTRY_TEXT,
		.sized = name->len != 0,
		.name = name->name,
	};
}

static void add_section(struct symtab *tab, const struct ktext_name *name)
{
	/* Repeats come table by table, so a bounded look back finds them. */
	size_t from = tab->sections.nr > 256 ? tab->sections.nr - 256 : 0;

	for (size_t i = from; i < tab->sections.nr; i++) {
		const struct symbol *known = &tab->sections.items[i];

		if (known->addr == name->addr && !strcmp(known->name, name->name))
			return;
	}
	append(&tab->sections, name);
}

static void add_entry(struct symtab *tab, const struct ktext_entry *entry)
{
	const struct ktext_name *name = (const void *)entry;

	if (entry->type == KTEXT_ENTRY_SECTION) {
		add_section(tab, name);
	} else if (entry->type == KTEXT_ENTRY_FACT) {
		append(&tab->facts, name);
	} else if (entry->type == KTEXT_ENTRY_MEMORY) {
		append(&tab->memory, name);
	} else if (entry->type == KTEXT_ENTRY_BUILD_ID) {
		tab->build_id = name->name;
	} else if (entry->type == KTEXT_ENTRY_TEXT || entry->type == KTEXT_ENTRY_DATA) {
		tab->sorted = false;
		free(tab->heads);
		tab->heads = NULL;
		append(&tab->symbols, name);
	}
}

int symtab_add(struct symtab *tab, const void *entries, size_t size)
{
	const struct ktext_entry *entry = NULL;
	struct table table = { .size = size };

	if (!size)
		return 0;
	table.entries = xmemdup(entries, size);
	*array_push(tab->copies, tab->nr_copies) = (void *)table.entries;
	if (!table_is_sound(&table))
		return -EBADMSG;
	while ((entry = table_next(&table, entry)))
		add_entry(tab, entry);
	return 0;
}

/* While they are being sorted, equals are told apart by their order of arrival. */
static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare_u64(a->addr, b->addr) ?: compare_u64(a->rank, b->rank);
}

static bool is_repeat(const struct symbol *kept, size_t nr, const struct symbol *symbol)
{
	/* The bound keeps a damaged table from taking quadratic time. */
	for (size_t back = 1; back <= nr && back <= 64; back++) {
		if (kept[nr - back].addr != symbol->addr)
			break;
		if (!strcmp(kept[nr - back].name, symbol->name))
			return true;
	}
	return false;
}

static void sort_symbols(struct symtab *tab)
{
	struct symbol *items = tab->symbols.items;
	uint64_t next = 0;
	size_t nr = 0;

	for (size_t i = 0; i < tab->symbols.nr; i++)
		items[i].rank = i;
	array_sort(items, tab->symbols.nr, by_address);

	for (size_t i = 0; i < tab->symbols.nr; i++)
		if (!is_repeat(items, nr, &items[i]))
			items[nr++] = items[i];
	tab->symbols.nr = nr;

	for (size_t i = nr; i--;) {
		if (i + 1 < nr && items[i + 1].addr != items[i].addr)
			next = items[i + 1].addr;
		if (!items[i].sized)
			items[i].size = next && next - items[i].addr <= UINT32_MAX ?
						next - items[i].addr :
						0;
	}
	tab->sorted = true;
}

const struct symbol *symtab_symbols(struct symtab *tab, size_t *nr)
{
	if (!tab->sorted)
		sort_symbols(tab);
	*nr = tab->symbols.nr;
	return tab->symbols.items;
}

const struct symbol *symtab_at(struct symtab *tab, uint64_t addr)
{
	size_t nr, at = 0;
	const struct symbol *items = symtab_symbols(tab, &nr);

	if (!nr || addr < items[0].addr)
		return NULL;
	while (nr > 1) {
		size_t half = nr / 2;

		at += items[at + half].addr <= addr ? half : 0;
		nr -= half;
	}
	while (at && items[at - 1].addr == items[at].addr)
		at--;
	return &items[at];
}

static size_t hash_stem(const struct symtab *tab, const char *name)
{
	uint32_t hash = 2166136261U; /* FNV-1a */

	for (; *name && *name != '.'; name++)
		hash = (hash ^ (uint8_t)*name) * 16777619U;
	return hash & (tab->nr_heads - 1);
}

static void build_hash(struct symtab *tab)
{
	for (tab->nr_heads = 1; tab->nr_heads < tab->symbols.nr;)
		tab->nr_heads *= 2;
	tab->heads = xcalloc(tab->nr_heads + tab->symbols.nr, sizeof(*tab->heads));
	tab->links = tab->heads + tab->nr_heads;
	memset(tab->heads, 0xff, tab->nr_heads * sizeof(*tab->heads));

	for (size_t i = tab->symbols.nr; i--;) {
		uint32_t *head = &tab->heads[hash_stem(tab, tab->symbols.items[i].name)];

		tab->links[i] = *head;
		*head = i;
	}
}

static size_t next_candidate(const struct symtab *tab, size_t index)
{
	return tab->heads ? tab->links[index] : index + 1;
}

const struct symbol *symtab_named(struct symtab *tab, const char *name, const struct symbol *prev)
{
	size_t nr, i, len = strlen(name);
	const struct symbol *items = symtab_symbols(tab, &nr);

	/* Most commands look for one name, and a scan costs less than the hash. */
	if (!prev && !tab->heads && ++tab->searches > 4)
		build_hash(tab);

	if (prev)
		i = next_candidate(tab, prev - items);
	else
		i = tab->heads ? tab->heads[hash_stem(tab, name)] : 0;

	for (; i < nr; i = next_candidate(tab, i)) {
		const char *found = items[i].name;

		if (*found == *name && !strncmp(found, name, len) &&
		    (!found[len] || found[len] == '.'))
			return &items[i];
	}
	return NULL;
}

const struct symbol *symtab_only(struct symtab *tab, const char *name)
{
	const struct symbol *symbol = NULL, *only = NULL;

	while ((symbol = symtab_named(tab, name, symbol))) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		if (only)
			return NULL;
		only = symbol;
	}
	return only;
}

const struct symbol *symtab_section_at(const struct symtab *tab, uint64_t addr)
{
	const struct symbol *best = NULL;

	for (size_t i = 0; i < tab->sections.nr; i++) {
		const struct symbol *section = &tab->sections.items[i];

		if (section->addr <= addr && (!best || section->addr > best->addr))
			best = section;
	}
	return best && (!best->sized || addr - best->addr < best->size) ? best : NULL;
}

uint64_t symtab_section_size(const struct symtab *tab, const struct symbol *section, uint64_t end)
{
	if (section->sized)
		end = MIN(end, section->addr + section->size);
	for (size_t i = 0; i < tab->sections.nr; i++)
		if (tab->sections.items[i].addr > section->addr)
			end = MIN(end, tab->sections.items[i].addr);
	return end - section->addr;
}

/* No architecture has smaller pages, and a module shares none of its own. */
#define SMALLEST_PAGE 4096

struct span_set symtab_data(struct symtab *tab, bool init)
{
	struct span_set pages = {};
	size_t nr = tab->memory.nr;
	const struct symbol *symbol = nr ? tab->memory.items : symtab_symbols(tab, &nr);

	for (; symbol && nr--; symbol++) {
		const struct symbol *part = tab->memory.nr ? symbol :
							     symtab_section_at(tab, symbol->addr);
		bool is_init = part &&
			       (!strcmp(part->name, "init") || text_after(part->name, ".init"));
		struct span span = SPAN_ALL;

		if (symbol->text || is_init != init ||
		    !span_clip(&span, symbol->addr, symbol->sized ? symbol->size : 0))
			continue;
		span_set_add(&pages, (struct span){ span.first - span.first % SMALLEST_PAGE,
						    span.last | (SMALLEST_PAGE - 1) });
	}
	span_set_merge(&pages);
	return pages;
}

uint64_t symtab_fact(const struct symtab *tab, const char *name, uint32_t index)
{
	for (size_t i = 0; i < tab->facts.nr; i++)
		if (tab->facts.items[i].size == index && !strcmp(tab->facts.items[i].name, name))
			return tab->facts.items[i].addr;
	return UNKNOWN;
}
