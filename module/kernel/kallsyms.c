// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the kernel's unexported symbols by name, and gives addresses their names. The
 * kernel exports no way to look a name up, but a kprobe reveals the address of
 * kallsyms_on_each_symbol(), and one walk with that finds all that ktext wants.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hashtable.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/static_call.h>
#include <linux/stringhash.h>

#include "kernel/kallsyms.h"
#include "kernel/modsyms.h"

/* See imports.c for why this is a static call. */
DEFINE_STATIC_CALL_RET0(ktext_on_each_symbol, kallsyms_on_each_symbol);

static DEFINE_HASHTABLE(wanted, 10);

noinline int ktext_kallsyms_each(int (*fn)(KTEXT_KALLSYMS_ARGS), void *data)
{
	return static_call(ktext_on_each_symbol)(fn, data);
}

void __init ktext_kallsyms_want(struct ktext_symbol *sym)
{
	hash_add(wanted, &sym->link, full_name_hash(NULL, sym->name, strlen(sym->name)));
}

/* kallsyms gives no sizes, so a range stays open until the next symbol begins. */
struct search {
	struct ktext_range *open[8];
	unsigned int nr_open;
	bool in_text;
};

/* Clang names a function's static variables as it would its clones, but they are not text. */
static void __init classify(struct ktext_symbol *sym, const char *suffix, unsigned long addr,
			    bool in_text)
{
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

static int __init match(KTEXT_KALLSYMS_ARGS)
{
	const char *suffix = strchrnul(name, '.');
	struct search *search = data;
	size_t len = suffix - name;
	struct ktext_symbol *sym;

	while (search->nr_open && search->open[0]->start != addr)
		search->open[--search->nr_open]->end = addr;

	if (!strcmp(name, "_stext") || !strcmp(name, "_etext"))
		search->in_text = name[1] == 's';

	hash_for_each_possible(wanted, sym, link, full_name_hash(NULL, name, len)) {
		struct ktext_range *copy;

		if (strncmp(sym->name, name, len) || sym->name[len])
			continue;
		classify(sym, suffix, addr, search->in_text);
		if (sym->nr_copies == KTEXT_SYMBOL_COPIES)
			continue;
		copy = &sym->copies[sym->nr_copies++];
		copy->start = addr;
		if (search->nr_open < ARRAY_SIZE(search->open))
			search->open[search->nr_open++] = copy;
	}
	return 0;
}

int __init ktext_kallsyms_find(void)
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
	return ktext_kallsyms_each(match, &search);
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
