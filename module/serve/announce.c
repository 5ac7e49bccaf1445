// SPDX-License-Identifier: GPL-2.0
/*
 * Tells perf the names of the trampolines that ktext's taps run through, so that a profile
 * shows what they cost. The kernel gives every ftrace trampoline the same name.
 */

#include "serve/serve.h"
#include "serve/symbols.h"
#include "track/taps.h"

/*
 * Set once naming a trampoline has made perf drop its map of this module, whose functions
 * must then be announced too. module_mutex guards it, and keeps two announcements apart.
 */
static bool own_map_dropped;

/*
 * perf puts a symbol that lies inside a map at that map's start, and a withdrawal
 * drops the whole map. So first withdraw whatever it may have at @addr: an earlier
 * symbol, and each module that it believes to reach there.
 */
static void announce_symbol(unsigned long addr, u32 len, const char *old_name, const char *name)
{
	struct module *mod;

	ktext_perf_ksymbol(addr, len, true, old_name);
	ktext_for_each_module(mod)
		if (ktext_range_has(ktext_module_span(mod), addr))
			ktext_perf_ksymbol(addr, len, true, old_name);
	ktext_perf_ksymbol(addr, len, false, name);
}

static bool is_function(const struct ktext_sym *sym)
{
	return sym->text && !sym->init && sym->size && !strstarts(sym->name, "__pfx_");
}

void ktext_trampolines_announce(void)
{
	const struct ftrace_ops *ops;
	struct ktext_sym sym = {};
	unsigned int index = 0;

	mutex_lock(ktext_kernel.module_mutex);
	while ((ops = ktext_taps_next_trampoline(&index))) {
		announce_symbol(ops->trampoline, ops->trampoline_size, ktext_trampoline_name(NULL),
				ktext_trampoline_name(ops));
		ktext_perf_text_poke((void *)ops->trampoline, 0, ops->trampoline_size);
		own_map_dropped |= ktext_range_has(ktext_module_span(THIS_MODULE), ops->trampoline);
	}
	while (own_map_dropped && ktext_symbols_next(THIS_MODULE, &sym))
		if (is_function(&sym))
			announce_symbol(sym.addr, sym.size, sym.name, sym.name);
	mutex_unlock(ktext_kernel.module_mutex);
}

void ktext_trampolines_withdraw(void)
{
	const struct ftrace_ops *ops;
	struct ktext_sym sym = {};
	unsigned int index = 0;

	mutex_lock(ktext_kernel.module_mutex);
	while ((ops = ktext_taps_next_trampoline(&index))) {
		ktext_perf_text_poke((void *)ops->trampoline, ops->trampoline_size, 0);
		ktext_perf_ksymbol(ops->trampoline, ops->trampoline_size, true,
				   ktext_trampoline_name(ops));
	}
	while (own_map_dropped && ktext_symbols_next(THIS_MODULE, &sym))
		if (is_function(&sym))
			ktext_perf_ksymbol(sym.addr, sym.size, true, sym.name);
	mutex_unlock(ktext_kernel.module_mutex);
}
