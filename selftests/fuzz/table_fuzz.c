// SPDX-License-Identifier: GPL-2.0
/* Table entries as the module sends them: symbols, sections and sites. */
#include "fuzz.h"
#include "format/pack.h"
#include "model/table.h"
#include "symbols/symtab.h"

static void look_up(const void *entries, size_t size)
{
	struct symtab *tab = symtab_new();
	const struct symbol *symbols;
	size_t nr;

	symtab_add(tab, entries, size);
	symbols = symtab_symbols(tab, &nr);
	for (size_t i = 0; i < nr; i++) {
		assert(symtab_at(tab, symbols[i].addr)->addr == symbols[i].addr);
		symtab_named(tab, symbols[i].name, NULL);
		symtab_section_at(tab, symbols[i].addr);
	}
	touch_string(tab->build_id);
	symtab_free(tab);
}

/* What was packed can be unpacked, and packs to the same again. */
static void round_trip(const uint8_t *data, size_t size, enum ktext_table which)
{
	struct bytes packed = {}, entries = {}, again = {};
	struct table table = { .entries = data, size };
	const void *last = NULL;
	struct cursor in;

	if (table_is_sound(&table))
		pack_table(&packed, &table, &last, which, SIZE_MAX);
	if (packed.size) {
		in = CURSOR(packed.data, packed.size);
		unpack_table(&in, which, &entries);
		assert(!in.bad);
		table = (struct table){ .entries = entries.data, entries.size };
		assert(table_is_sound(&table));
		pack_table(&again, &table, &last, which, SIZE_MAX);
		assert(again.size == packed.size && !memcmp(again.data, packed.data, again.size));
	}
	bytes_free(&packed);
	bytes_free(&entries);
	bytes_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	look_up(data, size);
	for (int which = 0; which <= KTEXT_TABLE_SITES; which++)
		round_trip(data, size, which);
	return 0;
}
