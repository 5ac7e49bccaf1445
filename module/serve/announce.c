// SPDX-License-Identifier: GPL-2.0
/*
 * Names for the trampolines that ktext's hooks run through, so that a profile
 * can tell what they cost. To perf the kernel calls them all the same.
 */

#include <linux/ftrace.h>
#include <linux/mutex.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "kernel/imports.h"
#include "log/attr.h"
#include "serve/announce.h"
#include "serve/symbols.h"
#include "track/hooks.h"

#define GENERIC_NAME "ftrace_trampoline"

/*
 * Naming a trampoline has cost perf its map of this module, so the functions are
 * announced too. module_mutex guards this, and keeps two announcements apart.
 */
static bool own_map_dropped;

const char *ktext_trampoline_name(const struct ftrace_ops *ops)
{
	unsigned int group;

	for (group = 0; group < KTEXT_HOOK_GROUPS; group++)
		if (ops == ktext_hooks_ops(group))
			return ktext_hooks_trampoline_name(group);
	return GENERIC_NAME;
}

/* From *@group on. ftrace goes without a trampoline when it cannot allocate one. */
static const struct ftrace_ops *next_trampoline(unsigned int *group)
{
	while (*group < KTEXT_HOOK_GROUPS) {
		const struct ftrace_ops *ops = ktext_hooks_ops((*group)++);

		if (ops->trampoline)
			return ops;
	}
	return NULL;
}

/*
 * perf puts a symbol that lies inside a map at that map's start, and a withdrawal
 * drops the whole map. So first withdraw whatever it may have at @addr: an earlier
 * symbol, and each module that it believes to reach there.
 */
static void claim(unsigned long addr, u32 len, const char *old_name, const char *name)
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

static bool announce_function(const struct ktext_sym *sym, void *unused)
{
	if (is_function(sym))
		claim(sym->addr, sym->size, sym->name, sym->name);
	return true;
}

static bool withdraw_function(const struct ktext_sym *sym, void *unused)
{
	if (is_function(sym))
		ktext_perf_ksymbol(sym->addr, sym->size, true, sym->name);
	return true;
}

void ktext_trampolines_announce(void)
{
	const struct ftrace_ops *ops;
	unsigned int group = 0;

	mutex_lock(ktext_kernel.module_mutex);
	while ((ops = next_trampoline(&group))) {
		claim(ops->trampoline, ops->trampoline_size, GENERIC_NAME,
		      ktext_trampoline_name(ops));
		ktext_perf_text_poke((void *)ops->trampoline, 0, ops->trampoline_size);
		own_map_dropped |= ktext_range_has(ktext_module_span(THIS_MODULE), ops->trampoline);
	}
	if (own_map_dropped)
		ktext_symbols_each(THIS_MODULE, announce_function, NULL);
	mutex_unlock(ktext_kernel.module_mutex);
}

void ktext_trampolines_withdraw(void)
{
	const struct ftrace_ops *ops;
	unsigned int group = 0;

	mutex_lock(ktext_kernel.module_mutex);
	while ((ops = next_trampoline(&group))) {
		ktext_perf_text_poke((void *)ops->trampoline, ops->trampoline_size, 0);
		ktext_perf_ksymbol(ops->trampoline, ops->trampoline_size, true,
				   ktext_trampoline_name(ops));
	}
	if (own_map_dropped)
		ktext_symbols_each(THIS_MODULE, withdraw_function, NULL);
	mutex_unlock(ktext_kernel.module_mutex);
}

int ktext_trampolines_put_status(struct sk_buff *skb)
{
	const struct ftrace_ops *ops;
	unsigned int group = 0;

	while ((ops = next_trampoline(&group))) {
		struct nlattr *nest = nla_nest_start(skb, KTEXT_A_TRAMPOLINE);

		if (!nest ||
		    nla_put_string(skb, KTEXT_A_TRAMPOLINE_NAME, ktext_trampoline_name(ops)) ||
		    ktext_put_u64(skb, KTEXT_A_TRAMPOLINE_ADDR, ops->trampoline) ||
		    nla_put_u32(skb, KTEXT_A_TRAMPOLINE_SIZE, ops->trampoline_size))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return 0;
}
