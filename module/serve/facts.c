// SPDX-License-Identifier: GPL-2.0
/*
 * What a reader needs, beside a file, to work out the code that the kernel has made of it: the
 * CPU's features, the variables whose values were patched in, and the places of a module's parts.
 */

#include "kernel/imports.h"
#include "serve/symbols.h"

#define VARIABLES_MAX 48
#define WORDS_MAX 256
/* The table of the sites of a runtime constant is called this, a kind, "_" and the variable. */
#define CONSTANT_PREFIX "__start_runtime_"

struct variable {
	const char *name;
	unsigned long addr;
	size_t size;
	unsigned int copies;
};

/* These are constant after the load. Names are those of ktext_symbol_blocks. */
static struct variable variables[VARIABLES_MAX];
static unsigned int nr_variables;

static void __init want_variable(const char *name)
{
	if (nr_variables < VARIABLES_MAX)
		variables[nr_variables++].name = name;
}

static void __init want_constants(void)
{
	struct ktext_sym sym = {};

	while (ktext_symbols_next(NULL, &sym)) {
		const char *kind = sym.name + strlen(CONSTANT_PREFIX);

		/* The first letter rules out most names, at a fraction of the cost. */
		if (!sym.text && *sym.name == '_' && strstarts(sym.name, CONSTANT_PREFIX) &&
		    strchr(kind, '_'))
			want_variable(strchr(kind, '_') + 1);
	}
}

void __init ktext_facts_init(void)
{
	struct variable *variable, *last = NULL;
	struct ktext_sym sym = {};
	const char *const *name;

	for (name = ktext_arch.boot_variables; *name; name++)
		want_variable(*name);
	want_constants();

	while (ktext_symbols_next(NULL, &sym)) {
		/* A variable reaches as far as the next symbol. */
		if (last && sym.addr > last->addr) {
			last->size = min_t(size_t, sym.addr - last->addr, WORDS_MAX * sizeof(u64));
			last = NULL;
		}
		for (variable = variables; !sym.text && variable < variables + nr_variables;
		     variable++) {
			if (*variable->name != *sym.name || strcmp(variable->name, sym.name))
				continue;
			variable->addr = sym.addr;
			variable->copies++;
			last = variable;
			break;
		}
	}
}

static void add_fact(void *excerpt, const char *name, u32 index, u64 value)
{
	ktext_excerpt_add_name(excerpt, KTEXT_ENTRY_FACT, value, index, name);
}

static void add_variable(struct ktext_excerpt *excerpt, const struct variable *variable)
{
	size_t at;

	/* One in init data is gone, and its page may be another's. */
	if (variable->copies != 1 || ktext_range_has(ktext_kernel.init, variable->addr))
		return;
	for (at = 0; at < variable->size; at += sizeof(u64)) {
		u64 word = 0;

		if (ktext_memory_read(&word, variable->addr + at,
				      min(variable->size - at, sizeof(word))))
			add_fact(excerpt, variable->name, at / sizeof(word), word);
	}
}

/* Other modules may use its per-CPU variables, which are not among its symbols. */
static void add_percpu(struct ktext_excerpt *excerpt, const struct module *mod)
{
#ifdef CONFIG_SMP
	const struct mod_kallsyms *kallsyms =
		rcu_dereference_protected(mod->kallsyms,
					  lockdep_is_held(ktext_kernel.module_mutex));
	unsigned long start = (__force unsigned long)mod->percpu;
	unsigned int i;

	if (!mod->percpu_size)
		return;
	add_fact(excerpt, ".data..percpu", 0, start);
	for (i = 0; i < kallsyms->num_symtab; i++) {
		const Elf_Sym *sym = &kallsyms->symtab[i];

		if (ELF_ST_BIND(sym->st_info) != STB_LOCAL &&
		    sym->st_value - start < mod->percpu_size)
			add_fact(excerpt, kallsyms->strtab + sym->st_name, 0, sym->st_value);
	}
#endif
}

void ktext_facts_fill(const struct module *mod, struct ktext_excerpt *excerpt)
{
	unsigned long addr;
	const char *name;
	unsigned int i;

	if (!mod) {
		ktext_arch_each_fact(add_fact, excerpt);
		for (i = 0; i < nr_variables; i++)
			add_variable(excerpt, &variables[i]);
		return;
	}
	/* Code that stays may still refer to the init sections, which are gone. */
	for (i = 0; ktext_module_section(mod, i, &name, &addr); i++)
		if (!within_module(addr, mod))
			add_fact(excerpt, name, 0, addr);
	add_percpu(excerpt, mod);
}
