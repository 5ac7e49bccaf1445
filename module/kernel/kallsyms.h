/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_KALLSYMS_H
#define KTEXT_KERNEL_KALLSYMS_H

#include <linux/list.h>
#include <uapi/linux/ktext_anchor.h>

#include "kernel/compat.h"

#define KTEXT_SYMBOL_COPIES 4

/**
 * struct ktext_symbol - a symbol of vmlinux, wanted by name
 * @name: without the suffix that a compiler may have given it
 * @addr: of the symbol itself; 0 if there is none, or only clones, whose
 *        arguments may differ
 * @ambiguous: two symbols have that very name, and @addr is the first
 * @part: the address of a piece of the function that a compiler has split off, so that
 *        it can inline the rest into callers in the same file; or 0
 * @clone: the address of any other clone, or 0
 * @copies: the symbol and its clones (.isra, .constprop, .part, .cold)
 * @nr_copies: how many of those there are
 * @link: among the wanted
 */
struct ktext_symbol {
	const char *name;
	unsigned long addr;
	bool ambiguous;
	unsigned long part;
	unsigned long clone;
	struct ktext_range copies[KTEXT_SYMBOL_COPIES];
	unsigned int nr_copies;
	struct hlist_node link;
};

/*
 * kallsyms can only be walked slowly and from its start, and a crash dump has it in a form that
 * differs by kernel. So ktext copies it once, into a list of these that is sorted by address.
 */
struct ktext_symbol_block {
	struct list_head link;
	u32 size; /* of the entries */
	u32 nr; /* of the symbols, with those of padding */
	u64 base; /* the address from which the first entry steps */
	u8 entries[]; /* each is a struct ktext_anchor_symbol */
};

extern struct list_head ktext_symbol_blocks; /* constant after the load */

static inline size_t ktext_entry_size(const struct ktext_anchor_symbol *entry)
{
	return sizeof(*entry) + entry->len + 1;
}

#define ktext_for_each_entry(entry, addr, block)                                        \
	for (entry = (void *)block->entries, addr = block->base;                        \
	     (u8 *)entry < block->entries + block->size && (addr += entry->step, true); \
	     entry = (void *)entry + ktext_entry_size(entry))

/* Symbols are first wanted, and then found as kallsyms is unpacked. */
void ktext_kallsyms_want(struct ktext_symbol *sym);
int ktext_kallsyms_init(void);
void ktext_kallsyms_set_types(struct ktext_range text, struct ktext_range init);
void ktext_kallsyms_exit(void);

/* Whether @addr lies in the symbol or in one of its clones. */
bool ktext_symbol_has(const struct ktext_symbol *sym, unsigned long addr);

/*
 * Writes "name" or "name+0x5c" to a buffer of KSYM_SYMBOL_LEN. It never writes an
 * address: if there is no symbol, the string is empty and the result is false.
 */
bool ktext_kallsyms_name(char *buf, unsigned long addr);

#endif
