// SPDX-License-Identifier: GPL-2.0
/*
 * To name an address in a module, the kernel reads all of that module's symbols. In a large driver
 * that takes a million instructions, which a tap must not spend with interrupts off. So each
 * large module gets an index of its symbols by address.
 */

#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/sort.h>

#include "kernel/compat.h"
#include "kernel/memory.h"
#include "kernel/modsyms.h"

#define MIN_SYMBOLS 2048

struct index {
	struct list_head link;
	const struct module *mod;
	unsigned int nr;
	u32 order[]; /* the numbers of its symbols, by address */
};

static DEFINE_MUTEX(indexes_lock);
static LIST_HEAD(indexes); /* read under RCU, which a module outlasts too */

/* Of several symbols at one address, the kernel takes the first, which this puts last. */
static int compare(const void *left, const void *right, const void *symtab)
{
	const Elf_Sym *a = (const Elf_Sym *)symtab + *(const u32 *)left;
	const Elf_Sym *b = (const Elf_Sym *)symtab + *(const u32 *)right;

	if (a->st_value != b->st_value)
		return a->st_value < b->st_value ? -1 : 1;
	return (a < b) - (a > b);
}

void ktext_modsyms_add(struct module *mod)
{
	const struct mod_kallsyms *table = &mod->core_kallsyms;
	struct index *index;
	unsigned int i;

	if (table->num_symtab < MIN_SYMBOLS)
		return;
	index = ktext_memory_alloc(struct_size(index, order, table->num_symtab));
	if (!index)
		return;
	index->mod = mod;
	for (i = 1; i < table->num_symtab; i++) {
		const char *name = table->strtab + table->symtab[i].st_name;

		if (table->symtab[i].st_shndx != SHN_UNDEF && !ktext_symbol_is_internal(name))
			index->order[index->nr++] = i;
	}
	sort_r(index->order, index->nr, sizeof(*index->order), compare, NULL, table->symtab);
	mutex_lock(&indexes_lock);
	list_add_rcu(&index->link, &indexes);
	mutex_unlock(&indexes_lock);
}

void ktext_modsyms_remove(const struct module *mod)
{
	struct index *index, *next;

	mutex_lock(&indexes_lock);
	list_for_each_entry_safe(index, next, &indexes, link) {
		if (!mod || index->mod == mod) {
			list_del_rcu(&index->link);
			synchronize_rcu();
			ktext_memory_free(index);
		}
	}
	mutex_unlock(&indexes_lock);
}

static bool name_in(const struct index *index, char *buf, unsigned long addr)
{
	const struct mod_kallsyms *table = &index->mod->core_kallsyms;
	unsigned int low = 0, high = index->nr;
	const Elf_Sym *sym;
	size_t len;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (table->symtab[index->order[middle]].st_value <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	sym = low ? &table->symtab[index->order[low - 1]] : NULL;
	if (!sym || (addr != sym->st_value && addr - sym->st_value >= sym->st_size))
		return false;
	len = scnprintf(buf, KSYM_NAME_LEN, "%s", table->strtab + sym->st_name);
	if (addr != sym->st_value)
		snprintf(buf + len, KSYM_SYMBOL_LEN - len, "+%#llx", addr - sym->st_value);
	return true;
}

bool ktext_modsyms_name(char *buf, unsigned long addr)
{
	const struct index *index;
	bool named = false;

	if (!ktext_range_has(ktext_arch_module_area(), addr))
		return false;
	rcu_read_lock();
	list_for_each_entry_rcu(index, &indexes, link)
		if (within_module_core(addr, index->mod))
			named = name_in(index, buf, addr);
	rcu_read_unlock();
	return named;
}
