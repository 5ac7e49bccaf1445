// SPDX-License-Identifier: GPL-2.0
/*
 * Tells perf the names of the trampolines that ktext's taps run through, so that a profile
 * shows what they cost. The kernel gives every ftrace trampoline the same name.
 *
 * That name cannot be withdrawn first. perf answers a withdrawal by dropping whatever map it has
 * at the address, and when it reads kcore, that is its one map of all modules.
 */

#include "serve/serve.h"
#include "track/taps.h"

/*
 * perf takes a module's text to be as long as the whole module. It would put a symbol that lies
 * within that span at the module's start. A running perf has no map of a module that is loading.
 */
static bool seems_part_of_module(unsigned long addr)
{
	struct module *mod;

	ktext_for_each_module(mod)
		if (mod->state == MODULE_STATE_LIVE &&
		    ktext_range_has(ktext_module_span(mod), addr))
			return true;
	return false;
}

void ktext_trampolines_announce(void)
{
	const struct ftrace_ops *ops;
	unsigned int index = 0;

	mutex_lock(ktext_kernel.module_mutex);
	while ((ops = ktext_taps_next_trampoline(&index))) {
		const char *name = ktext_trampoline_name(ops);

		if (seems_part_of_module(ops->trampoline))
			continue;
		/* Of the symbols at one address perf finds the middle one, so ours must be two. */
		ktext_perf_ksymbol(ops->trampoline, ops->trampoline_size, name);
		ktext_perf_ksymbol(ops->trampoline, ops->trampoline_size, name);
		ktext_perf_text_poke((void *)ops->trampoline, ops->trampoline_size);
	}
	mutex_unlock(ktext_kernel.module_mutex);
}
