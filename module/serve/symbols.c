// SPDX-License-Identifier: GPL-2.0
/*
 * Writes the symbols, sections and build ID of vmlinux or a module as table entries. A
 * reader cannot use /proc/kallsyms for them, as that is blank under kptr_restrict=2 and
 * says nothing of a module that has left.
 */

#include <linux/buildid.h>
#include <linux/elf.h>

#include "kernel/imports.h"
#include "kernel/memory.h"
#include "serve/symbols.h"

#define NT_GNU_BUILD_ID 3

void *ktext_excerpt_add(struct ktext_excerpt *excerpt, enum ktext_entry_type type, size_t size)
{
	struct ktext_entry *entry;

	size = ALIGN(size, 8);
	if (ktext_excerpt_skips(excerpt)) {
		excerpt->count++;
		return NULL;
	}
	if (excerpt->full || size > excerpt->size - excerpt->used) {
		excerpt->full = true;
		return NULL;
	}

	excerpt->count++;
	excerpt->used += size;
	if (!excerpt->buf)
		return NULL;
	entry = memset(excerpt->buf + excerpt->used - size, 0, size);
	entry->size = size;
	entry->type = type;
	return entry;
}

void ktext_excerpt_add_name(struct ktext_excerpt *excerpt, enum ktext_entry_type type,
			    unsigned long addr, u32 len, const char *name)
{
	size_t name_len = ktext_excerpt_skips(excerpt) ? 0 : strnlen(name, KSYM_NAME_LEN);
	struct ktext_name *entry;

	entry = ktext_excerpt_add(excerpt, type, struct_size(entry, name, name_len + 1));
	if (!entry)
		return;
	entry->addr = addr;
	entry->len = len;
	memcpy(entry->name, name, name_len);
}

static bool next_vmlinux_symbol(struct ktext_sym *sym)
{
	const struct ktext_anchor_symbol *entry;

	while (!sym->block || sym->next == sym->block->size) {
		const struct list_head *link = sym->block ? &sym->block->link :
							    &ktext_symbol_blocks;

		if (list_is_last(link, &ktext_symbol_blocks))
			return false;
		sym->block = list_entry(link->next, struct ktext_symbol_block, link);
		sym->next = 0;
		sym->addr = sym->block->base;
	}
	entry = (const void *)sym->block->entries + sym->next;
	sym->next += ktext_entry_size(entry);
	sym->name = entry->name;
	sym->addr += entry->step;
	sym->text = entry->text;
	return true;
}

static bool next_module_symbol(const struct module *mod, struct ktext_sym *sym)
{
	const struct mod_kallsyms *kallsyms;

	kallsyms = rcu_dereference_protected(mod->kallsyms,
					     lockdep_is_held(ktext_kernel.module_mutex));
	while (sym->next < kallsyms->num_symtab) {
		const Elf_Sym *elf = &kallsyms->symtab[sym->next++];

		sym->name = kallsyms->strtab + elf->st_name;
		sym->addr = elf->st_value;
		sym->size = elf->st_size;
		if (ktext_symbol_is_internal(sym->name) || !within_module(sym->addr, mod))
			continue;
		sym->init = within_module_init(sym->addr, mod);
		sym->text = ktext_range_has(ktext_module_text(mod, sym->init), sym->addr);
		return true;
	}
	return false;
}

bool ktext_symbols_next(const struct module *mod, struct ktext_sym *sym)
{
	return mod ? next_module_symbol(mod, sym) : next_vmlinux_symbol(sym);
}

static void fill_module(const struct module *mod, bool init, struct ktext_excerpt *excerpt)
{
	struct ktext_sym sym = {};

	while (!excerpt->full && next_module_symbol(mod, &sym))
		if (sym.init == init)
			ktext_excerpt_add_name(excerpt,
					       sym.text ? KTEXT_ENTRY_TEXT : KTEXT_ENTRY_DATA,
					       sym.addr, sym.size, sym.name);
}

static __always_inline void add_symbol(struct ktext_excerpt *excerpt, unsigned long addr,
				       const char *prefix, const struct ktext_anchor_symbol *entry)
{
	size_t prefix_len = strlen(prefix);
	struct ktext_name *name;

	name = ktext_excerpt_add(excerpt, entry->text ? KTEXT_ENTRY_TEXT : KTEXT_ENTRY_DATA,
				 sizeof(*name) + prefix_len + entry->len + 1);
	if (!name)
		return;
	name->addr = addr;
	memcpy(name->name, prefix, prefix_len);
	memcpy(name->name + prefix_len, entry->name, entry->len);
}

static void fill_vmlinux(struct ktext_excerpt *excerpt)
{
	const struct ktext_anchor_symbol *entry;
	const struct ktext_symbol_block *block;
	unsigned long addr;

	list_for_each_entry(block, &ktext_symbol_blocks, link) {
		if (excerpt->count + block->nr <= excerpt->skip) {
			excerpt->count += block->nr;
			continue;
		}
		ktext_for_each_entry(entry, addr, block) {
			if (entry->padded)
				add_symbol(excerpt, addr - KTEXT_ANCHOR_PADDING_SIZE,
					   KTEXT_ANCHOR_PADDING_PREFIX, entry);
			add_symbol(excerpt, addr, "", entry);
			if (excerpt->full)
				return;
		}
	}
}

void ktext_symbols_fill(const struct module *mod, struct ktext_excerpt *excerpt)
{
	if (!mod) {
		fill_vmlinux(excerpt);
		return;
	}
	/* Init symbols come last, so that their going does not shift a reader's cursor. */
	fill_module(mod, false, excerpt);
	fill_module(mod, true, excerpt);
}

static void add_build_id(struct ktext_excerpt *excerpt, const void *notes, const void *end)
{
	char hex[2 * BUILD_ID_SIZE_MAX + 1];

	while (notes + sizeof(Elf64_Nhdr) <= end) {
		const Elf64_Nhdr *note = notes;
		const void *name = note + 1, *id = name + ALIGN((size_t)note->n_namesz, 4);

		notes = id + ALIGN((size_t)note->n_descsz, 4);
		if (notes > end || notes < name)
			return;
		if (note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof("GNU") ||
		    memcmp(name, "GNU", sizeof("GNU")) || note->n_descsz > BUILD_ID_SIZE_MAX)
			continue;
		snprintf(hex, sizeof(hex), "%*phN", (int)note->n_descsz, id);
		ktext_excerpt_add_name(excerpt, KTEXT_ENTRY_BUILD_ID, 0, 0, hex);
		return;
	}
}

static void add_data_ranges(const struct module *mod, struct ktext_excerpt *excerpt)
{
	struct ktext_range range;
	unsigned int i;
	bool init;

	for (i = 0; ktext_module_data(mod, i, &range, &init); i++)
		if (!ktext_range_is_empty(range))
			ktext_excerpt_add_name(excerpt, KTEXT_ENTRY_MEMORY, range.start,
					       range.end - range.start, init ? "init" : "core");
}

void ktext_layout_fill(const struct module *mod, struct ktext_excerpt *excerpt)
{
	u8 note[sizeof(Elf64_Nhdr) + sizeof("GNU") + BUILD_ID_SIZE_MAX] __aligned(4);
	unsigned long addr;
	const char *name;
	unsigned int i;

	if (!mod) {
		add_build_id(excerpt, ktext_kernel.notes, ktext_kernel.notes_end);
		ktext_excerpt_add_name(excerpt, KTEXT_ENTRY_SECTION, ktext_kernel.text.start,
				       ktext_kernel.text.end - ktext_kernel.text.start, ".text");
		return;
	}

	add_data_ranges(mod, excerpt);
	for (i = 0; ktext_module_section(mod, i, &name, &addr); i++) {
		/* Freed init sections keep their old address, which may be another's now. */
		if (!within_module(addr, mod))
			continue;
		ktext_excerpt_add_name(excerpt, KTEXT_ENTRY_SECTION, addr, 0, name);
		if (!strcmp(name, ".note.gnu.build-id") &&
		    ktext_memory_read(note, addr, sizeof(note)))
			add_build_id(excerpt, note, note + sizeof(note));
	}
}
