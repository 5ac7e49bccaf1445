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

static void each_vmlinux_symbol(bool (*fn)(const struct ktext_sym *, void *), void *data)
{
	const struct ktext_symbol_block *block;
	const struct ktext_name *name;
	struct ktext_sym sym = {};

	list_for_each_entry(block, &ktext_symbol_blocks, link) {
		ktext_for_each_name(name, block) {
			sym.name = name->name;
			sym.addr = name->addr;
			sym.text = name->entry.type == KTEXT_ENTRY_TEXT;
			if (!fn(&sym, data))
				return;
		}
	}
}

static void each_module_symbol(const struct module *mod,
			       bool (*fn)(const struct ktext_sym *, void *), void *data)
{
	struct ktext_range core = ktext_module_text(mod, false),
			   init = ktext_module_text(mod, true);
	const struct mod_kallsyms *kallsyms;
	unsigned int i;

	kallsyms = rcu_dereference_protected(mod->kallsyms,
					     lockdep_is_held(ktext_kernel.module_mutex));
	for (i = 0; i < kallsyms->num_symtab; i++) {
		const Elf_Sym *elf = &kallsyms->symtab[i];
		struct ktext_sym sym = { kallsyms->strtab + elf->st_name, elf->st_value,
					 elf->st_size };

		if (ktext_symbol_is_internal(sym.name) || !within_module(sym.addr, mod))
			continue;
		sym.init = within_module_init(sym.addr, mod);
		sym.text = ktext_range_has(core, sym.addr) || ktext_range_has(init, sym.addr);
		if (!fn(&sym, data))
			return;
	}
}

void ktext_symbols_each(const struct module *mod, bool (*fn)(const struct ktext_sym *, void *),
			void *data)
{
	if (mod)
		each_module_symbol(mod, fn, data);
	else
		each_vmlinux_symbol(fn, data);
}

static bool fill_one(const struct ktext_sym *sym, void *data)
{
	struct ktext_excerpt *excerpt = data;

	ktext_excerpt_add_name(excerpt, sym->text ? KTEXT_ENTRY_TEXT : KTEXT_ENTRY_DATA, sym->addr,
			       sym->size, sym->name);
	return !excerpt->full;
}

static bool fill_core(const struct ktext_sym *sym, void *data)
{
	return sym->init || fill_one(sym, data);
}

static bool fill_init(const struct ktext_sym *sym, void *data)
{
	return !sym->init || fill_one(sym, data);
}

static void fill_vmlinux(struct ktext_excerpt *excerpt)
{
	const struct ktext_symbol_block *block;
	const struct ktext_name *name;

	list_for_each_entry(block, &ktext_symbol_blocks, link) {
		if (excerpt->count + block->nr <= excerpt->skip) {
			excerpt->count += block->nr;
			continue;
		}
		ktext_for_each_name(name, block) {
			void *copy = ktext_excerpt_add(excerpt, name->entry.type, name->entry.size);

			if (excerpt->full)
				return;
			if (copy)
				memcpy(copy, name, name->entry.size);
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
	each_module_symbol(mod, fill_core, excerpt);
	each_module_symbol(mod, fill_init, excerpt);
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
