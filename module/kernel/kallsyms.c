// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the kernel's unexported symbols by name, and gives addresses their names. The
 * kernel exports no way to look a name up, but a kprobe reveals the address of
 * kallsyms_on_each_symbol(), and one walk with that copies them all.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hashtable.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/static_call.h>

#include "kernel/kallsyms.h"
#include "kernel/memory.h"
#include "kernel/modsyms.h"

#define BLOCK_BYTES SZ_32K

/* See imports.c for why this is a static call. */
DEFINE_STATIC_CALL_RET0(ktext_on_each_symbol, kallsyms_on_each_symbol);

LIST_HEAD(ktext_symbol_blocks);

static DEFINE_HASHTABLE(wanted, 10);
static struct ktext_symbol text_start __initdata = { "_text" };
static struct ktext_symbol text_end __initdata = { "_etext" };

/* No wanted name is shorter than this key, so a compiler's suffix is never part of it. */
static u32 __init key_of(const char *name)
{
	u32 key = 0;

	if (name[0] && name[1] && name[2])
		memcpy(&key, name, sizeof(key));
	return key;
}

void __init ktext_kallsyms_want(struct ktext_symbol *sym)
{
	hash_add(wanted, &sym->link, key_of(sym->name));
}

/* kallsyms gives no sizes, so a range stays open until the next symbol begins. */
struct search {
	struct ktext_range *open[8];
	unsigned int nr_open;
	/* The entry that was added last, and its address. */
	struct ktext_anchor_symbol *last;
	unsigned long addr;
};

/* Clang names a function's static variables as it would its clones, but they are not text. */
static void __init classify(struct ktext_symbol *sym, const char *suffix, unsigned long addr)
{
	bool in_text = text_start.addr && !text_end.addr;

	/* LTO renames without cloning. */
	if (!*suffix || strstarts(suffix, ".llvm.")) {
		if (!sym->addr)
			sym->addr = addr;
		sym->ambiguous |= sym->addr != addr;
		return;
	}
	/* A cold piece is jumped to from its function, and an alias is the function. */
	if (!in_text || strstr(suffix, ".cold") || strstarts(suffix, ".localalias"))
		return;
	if (strstarts(suffix, ".part."))
		sym->part = addr;
	else
		sym->clone = addr;
}

static void __init match(struct search *search, const char *name, unsigned long addr)
{
	struct ktext_symbol *sym;

	while (search->nr_open && search->open[0]->start != addr)
		search->open[--search->nr_open]->end = addr;

	hash_for_each_possible(wanted, sym, link, key_of(name)) {
		struct ktext_range *copy;
		size_t len;

		len = key_of(sym->name) == key_of(name) ? str_has_prefix(name, sym->name) : 0;
		if (!len || (name[len] && name[len] != '.'))
			continue;
		classify(sym, name + len, addr);
		if (sym->nr_copies == KTEXT_SYMBOL_COPIES)
			continue;
		copy = &sym->copies[sym->nr_copies++];
		copy->start = addr;
		if (search->nr_open < ARRAY_SIZE(search->open))
			search->open[search->nr_open++] = copy;
	}
}

static struct ktext_symbol_block *__init last_block(void)
{
	return list_last_entry(&ktext_symbol_blocks, struct ktext_symbol_block, link);
}

/* Returns the last block, or a new one if that has no room for the longest name at @addr. */
static struct ktext_symbol_block *__init block_for(struct search *search, unsigned long addr)
{
	size_t full = BLOCK_BYTES - sizeof(struct ktext_symbol_block) -
		      sizeof(struct ktext_anchor_symbol) - KSYM_NAME_LEN;
	struct ktext_symbol_block *block;

	if (search->last && last_block()->size <= full &&
	    addr - search->addr < BIT(KTEXT_ANCHOR_STEP_BITS))
		return last_block();
	block = ktext_memory_can_spare(0) ? kvzalloc(BLOCK_BYTES, KTEXT_GFP) : NULL;
	if (!block)
		return NULL;
	list_add_tail(&block->link, &ktext_symbol_blocks);
	block->base = addr;
	search->addr = addr;
	search->last = NULL;
	return block;
}

/* Whether @entry is the function whose padding is @last. */
static bool __init is_padding_of(const struct ktext_anchor_symbol *last,
				 const struct ktext_anchor_symbol *entry)
{
	size_t prefix = strlen(KTEXT_ANCHOR_PADDING_PREFIX);

	return entry->step == KTEXT_ANCHOR_PADDING_SIZE && last->len == prefix + entry->len &&
	       !last->padded && !memcmp(last->name, KTEXT_ANCHOR_PADDING_PREFIX, prefix) &&
	       !memcmp(last->name + prefix, entry->name, entry->len) &&
	       last->step + entry->step < BIT(KTEXT_ANCHOR_STEP_BITS);
}

static int __init copy_symbol(KTEXT_KALLSYMS_ARGS)
{
	struct ktext_anchor_symbol *entry;
	struct ktext_symbol_block *block;
	struct search *search = data;

	match(search, name, addr);
	/* Some symbols are offsets into per-CPU data, and not addresses. */
	if ((long)addr >= 0)
		return 0;
	block = block_for(search, addr);
	if (!block)
		return -ENOMEM;
	entry = (void *)block->entries + block->size;
	*entry = (struct ktext_anchor_symbol){ .step = addr - search->addr };
	entry->len = strscpy(entry->name, name, KSYM_NAME_LEN);
	if (search->last && is_padding_of(search->last, entry)) {
		entry->step += search->last->step;
		entry->padded = true;
		block->size -= ktext_entry_size(search->last);
		entry = memcpy(search->last, entry, ktext_entry_size(entry));
	}
	block->size += ktext_entry_size(entry);
	block->nr++;
	search->last = entry;
	search->addr = addr;
	return 0;
}

/* This must wait for the end of the walk, as a bound may come after a symbol at its address. */
void __init ktext_kallsyms_set_types(struct ktext_range text, struct ktext_range init)
{
	struct ktext_anchor_symbol *entry;
	struct ktext_symbol_block *block;
	unsigned long addr;

	list_for_each_entry(block, &ktext_symbol_blocks, link) {
		ktext_for_each_entry(entry, addr, block)
			entry->text = ktext_range_has(text, addr) || ktext_range_has(init, addr);
		ktext_yield();
	}
}

void ktext_kallsyms_exit(void)
{
	struct ktext_symbol_block *block, *next;

	list_for_each_entry_safe(block, next, &ktext_symbol_blocks, link)
		kvfree(block);
}

/* On failure too, the caller must call ktext_kallsyms_exit(). */
int __init ktext_kallsyms_init(void)
{
	/* Being disabled, it patches nothing, and works while kprobes are off. */
	struct kprobe probe = {
		.symbol_name = "kallsyms_on_each_symbol",
		.flags = KPROBE_FLAG_DISABLED,
	};
	struct search search = {};
	int err;

	err = register_kprobe(&probe);
	if (err) {
		pr_err("cannot find %s through a kprobe: error %d\n", probe.symbol_name, err);
		return err;
	}
	unregister_kprobe(&probe);

	/* The address may be just past an ENDBR, which a direct call does not need. */
	static_call_update(ktext_on_each_symbol, (typeof(&kallsyms_on_each_symbol))probe.addr);
	ktext_kallsyms_want(&text_start);
	ktext_kallsyms_want(&text_end);
	err = static_call(ktext_on_each_symbol)(copy_symbol, &search);
	if (err)
		pr_err("no memory to spare for the kernel's symbols: free some\n");
	return err;
}

bool ktext_symbol_has(const struct ktext_symbol *sym, unsigned long addr)
{
	unsigned int i;

	for (i = 0; i < sym->nr_copies; i++)
		if (ktext_range_has(sym->copies[i], addr))
			return true;
	return false;
}

bool ktext_kallsyms_name(char *buf, unsigned long addr)
{
	char *size;

	if (ktext_modsyms_name(buf, addr))
		return true;
	/* This gives "name+0x5c/0x90 [module]", or the bare address. */
	sprint_symbol(buf, addr);
	size = strstr(buf, "/0x");
	if (!size) {
		*buf = '\0';
		return false;
	}
	if (strstarts(size - strlen("+0x0"), "+0x0/"))
		size -= strlen("+0x0");
	*size = '\0';
	return true;
}
