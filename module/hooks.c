// SPDX-License-Identifier: GPL-2.0
/* The kernel functions that ktext watches, and the ftrace callbacks on them. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ftrace.h>
#include <linux/slab.h>
#include <asm/ibt.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "cause/cause.h"
#include "hooks.h"
#include "imports.h"
#include "kallsyms.h"
#include "mapping.h"
#include "poke.h"

enum {
	/* Only names depend on it: without it ktext loads, with reduced coverage. */
	HOOK_OPTIONAL = BIT(0),
	/* Its handler distrusts the arguments, so it can watch the function's clones too. */
	HOOK_CLONES = BIT(1),
};

struct hook {
	struct ktext_symbol sym;
	ktext_handler_t handler;
	const char *purpose;
	unsigned int flags;
	bool wanted;
	bool active;
};

#define HOOK(symbol, fn, why, how, when)                                                        \
	{                                                                                       \
		.sym.name = symbol, .handler = fn, .purpose = why, .flags = how, .wanted = when \
	}
#define REQUIRED(symbol, fn, why, when) HOOK(symbol, fn, why, 0, when)
#define OPTIONAL(symbol, fn, why, when) HOOK(symbol, fn, why, HOOK_OPTIONAL, when)

#define HAS_BPF IS_ENABLED(CONFIG_BPF_JIT)
#define HAS_EBPF (HAS_BPF && IS_ENABLED(CONFIG_BPF_SYSCALL))
#define HAS_OPTPROBES IS_ENABLED(CONFIG_OPTPROBES)
#define HAS_LIVEPATCH IS_ENABLED(CONFIG_LIVEPATCH)

/* The most frequent come first, and so get the slots that are looked at first. */
static struct hook poke_hooks[] = {
	REQUIRED("__text_poke", ktext_hook_text_poke, "writes to text", true),
	REQUIRED("perf_event_text_poke", ktext_hook_perf_text_poke, "patched sites", true),
	REQUIRED("do_sync_core", ktext_hook_sync_core, "cross-calls", true),
	REQUIRED(KTEXT_SYM_POKE_FINISH, ktext_hook_poke_finish, "the end of an ftrace update",
		 true),
};

static struct hook cause_hooks[] = {
	REQUIRED("arch_jump_label_transform_queue", ktext_hook_jump_queue, "static keys", true),
	REQUIRED("arch_static_call_transform", ktext_hook_call_transform, "static calls", true),
	REQUIRED("__static_call_update", ktext_hook_call_update, "static call keys", true),
	REQUIRED("set_memory_x", ktext_hook_make_executable, "new code", true),
	REQUIRED("set_memory_rox", ktext_hook_make_executable, "new code",
		 KTEXT_HAVE_SET_MEMORY_ROX),
	REQUIRED(KTEXT_SYM_EXECMEM_FREE, ktext_hook_execmem_free, "freed code", true),
	REQUIRED("set_direct_map_valid_noflush", ktext_hook_cache_release,
		 "the end of the execmem cache", IS_ENABLED(CONFIG_ARCH_HAS_EXECMEM_ROX)),
	REQUIRED("text_poke_copy", ktext_hook_bpf_copy, "new BPF code", HAS_BPF),
	REQUIRED("text_poke_set", ktext_hook_bpf_invalidate, "freed BPF code", HAS_BPF),
	OPTIONAL("bpf_ksym_add", ktext_hook_bpf_ksym, "symbols of BPF code", HAS_BPF),
	OPTIONAL("bpf_int_jit_compile", ktext_hook_bpf_compile, "names of BPF programs", HAS_BPF),
	OPTIONAL("bpf_check", ktext_hook_bpf_check, "names of BPF subprograms", HAS_EBPF),
	OPTIONAL("bpf_trampoline_link_prog", ktext_hook_bpf_link, "attached BPF programs",
		 HAS_EBPF),
	OPTIONAL("bpf_trampoline_unlink_prog", ktext_hook_bpf_link, "detached BPF programs",
		 HAS_EBPF),
	OPTIONAL("bpf_prog_put_deferred", ktext_hook_bpf_put, "who freed a BPF program", HAS_EBPF),
	OPTIONAL("bpf_prog_free", ktext_hook_bpf_free, "who freed a seccomp filter", HAS_BPF),
	OPTIONAL("sk_filter_uncharge", ktext_hook_filter_uncharge, "who freed a socket filter",
		 HAS_BPF),
	OPTIONAL("arch_prepare_kprobe", ktext_hook_kprobe_prepare, "targets of kprobe slots", true),
	OPTIONAL("arch_prepare_optimized_kprobe", ktext_hook_kprobe_prepare,
		 "targets of kprobe detours", HAS_OPTPROBES),
	HOOK("optimize_kprobe", ktext_hook_kprobe_optimize, "who had a kprobe optimised",
	     HOOK_OPTIONAL | HOOK_CLONES, HAS_OPTPROBES),
	HOOK("unoptimize_kprobe", ktext_hook_kprobe_unoptimize, "who had a kprobe unoptimised",
	     HOOK_OPTIONAL | HOOK_CLONES, HAS_OPTPROBES),
	OPTIONAL("klp_patch_object", ktext_hook_klp_object, "applied livepatches", HAS_LIVEPATCH),
	OPTIONAL("__klp_unpatch_object", ktext_hook_klp_object, "removed livepatches",
		 HAS_LIVEPATCH),
};

/* Where ftrace may say that it was called from: a hash table, with linear probing. */
static struct site {
	unsigned long ip;
	ktext_handler_t handler;
} sites[256] __ro_after_init;

static_assert((ARRAY_SIZE(poke_hooks) + ARRAY_SIZE(cause_hooks)) * KTEXT_SYMBOL_COPIES * 2 <
	      ARRAY_SIZE(sites));

/*
 * Two groups, not one for each hook: every ftrace_ops costs interrupts to
 * register, and slows each call to a function that is traced twice.
 */
static struct group {
	const char *trampoline;
	struct hook *hooks;
	size_t nr_hooks;
	struct ftrace_ops *ops;
	bool registered;
} groups[KTEXT_HOOK_GROUPS] = {
	{ "ktext_tramp_text_poke", poke_hooks, ARRAY_SIZE(poke_hooks) },
	{ "ktext_tramp_cause", cause_hooks, ARRAY_SIZE(cause_hooks) },
};

#define for_each_group(group) for (group = groups; group < groups + KTEXT_HOOK_GROUPS; group++)
#define for_each_hook(hook, group) \
	for (hook = (group)->hooks; hook < (group)->hooks + (group)->nr_hooks; hook++)

static bool running __read_mostly;

/* The slot of @ip, or the empty one where it would go. No two are closer than four bytes. */
static __always_inline struct site *site_of(unsigned long ip)
{
	struct site *site = &sites[ip / 4 % ARRAY_SIZE(sites)];

	while (unlikely(site->ip != ip) && site->ip)
		site = site == &sites[ARRAY_SIZE(sites) - 1] ? sites : site + 1;
	return site;
}

/*
 * No handler reaches a hooked function, so this goes without ftrace's guard against
 * recursion, which would cost more than most of them do.
 */
static void dispatch(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		     struct ftrace_regs *regs)
{
	ktext_handler_t handler = site_of(ip)->handler;

	preempt_disable_notrace();
	if (likely(handler && READ_ONCE(running)))
		handler(regs);
	preempt_enable_notrace();
}

bool ktext_hooks_called_from(unsigned long addr)
{
	return site_of(addr - MCOUNT_INSN_SIZE)->ip;
}

void __init ktext_hooks_want(void)
{
	struct group *group;
	struct hook *hook;

	for_each_group(group)
		for_each_hook(hook, group)
			ktext_kallsyms_want(&hook->sym);
}

static void __init add_site(unsigned long ip, ktext_handler_t handler)
{
	*site_of(ip) = (struct site){ ip, handler };
}

/* A function that ftrace cannot reach is no error here: it leaves the hook inactive. */
static int __init add_hook(struct group *group, struct hook *hook)
{
	unsigned int i;

	for (i = 0; i < hook->sym.nr_copies; i++) {
		unsigned long addr = hook->sym.copies[i].start;
		int err;

		if (addr != hook->sym.addr && !(hook->flags & HOOK_CLONES))
			continue;
		err = ftrace_set_filter_ip(group->ops, addr, 0, 0);
		if (err == -ENOMEM)
			return err;
		if (err)
			continue;
		/* A function's call to ftrace comes first, or after an ENDBR. */
		add_site(addr, hook->handler);
		add_site(addr + ENDBR_INSN_SIZE, hook->handler);
		hook->active = true;
	}
	return 0;
}

static int __init prepare_group(struct group *group)
{
	struct hook *hook;
	int err = 0;

	group->ops = kzalloc(sizeof(*group->ops), GFP_KERNEL);
	if (!group->ops)
		return -ENOMEM;

	/* PERMANENT keeps kernel.ftrace_enabled=0 from blinding the hooks. */
	group->ops->flags = FTRACE_OPS_FL_PERMANENT;
	group->ops->func = dispatch;

	for_each_hook(hook, group) {
		if (!hook->wanted)
			continue;
		if (add_hook(group, hook))
			return -ENOMEM;
		if (hook->active)
			continue;
		if (hook->flags & HOOK_OPTIONAL) {
			pr_notice("cannot hook %s: coverage lacks %s\n", hook->sym.name,
				  hook->purpose);
		} else {
			pr_err("cannot hook %s, which ktext needs to see %s\n", hook->sym.name,
			       hook->purpose);
			err = -EOPNOTSUPP;
		}
	}
	return err;
}

static int __init register_group(struct group *group)
{
	int err = register_ftrace_function(group->ops);

	if (err == -EBUSY)
		pr_err("ftrace is switched off: set kernel.ftrace_enabled=1\n");
	else if (err)
		pr_err("cannot register with ftrace: error %d\n", err);
	group->registered = !err;
	return err;
}

/* After ftrace_kill() the ops stay in use for good. Leave them leading nowhere. */
static void abandon_group(struct group *group)
{
	pr_notice("ftrace is dead and keeps %s\n", group->trampoline);
	WRITE_ONCE(group->ops->func, ktext_kernel.ftrace_stub);
	group->ops->saved_func = ktext_kernel.ftrace_stub;
	if (group->ops->trampoline)
		ktext_ftrace_update_trampoline(group->ops);
	/* A task may have been preempted on its way into or out of dispatch(). */
	synchronize_rcu_tasks();
}

static void remove_group(struct group *group)
{
	if (group->registered && unregister_ftrace_function(group->ops)) {
		abandon_group(group);
	} else if (group->ops) {
		ftrace_free_filter(group->ops);
		kfree(group->ops);
	}
}

int __init ktext_hooks_init(void)
{
	struct group *group;
	int err = 0;

	if (*ktext_kernel.ftrace_disabled) {
		pr_err("ftrace has shut itself down after a fault: only a reboot brings it back\n");
		return -ENODEV;
	}
	for_each_group(group)
		err = err ?: prepare_group(group);
	for_each_group(group)
		err = err ?: register_group(group);
	if (err)
		ktext_hooks_exit();
	return err;
}

void ktext_hooks_exit(void)
{
	struct group *group;

	for_each_group(group)
		remove_group(group);
}

void ktext_hooks_start(void)
{
	lockdep_assert_held(ktext_kernel.text_mutex);
	WRITE_ONCE(running, true);
}

void ktext_hooks_stop(void)
{
	lockdep_assert_held(ktext_kernel.text_mutex);
	WRITE_ONCE(running, false);
}

bool ktext_hooks_running(void)
{
	return READ_ONCE(running);
}

const struct ftrace_ops *ktext_hooks_ops(unsigned int group)
{
	return groups[group].ops;
}

const char *ktext_hooks_trampoline_name(unsigned int group)
{
	return groups[group].trampoline;
}

static int put_hook(struct sk_buff *skb, const struct hook *hook)
{
	struct nlattr *nest = nla_nest_start(skb, KTEXT_A_HOOK);

	if (!nest || nla_put_string(skb, KTEXT_A_HOOK_NAME, hook->sym.name) ||
	    nla_put_string(skb, KTEXT_A_HOOK_PURPOSE, hook->purpose) ||
	    (hook->active && nla_put_flag(skb, KTEXT_A_HOOK_ACTIVE)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

int ktext_hooks_put_status(struct sk_buff *skb)
{
	const struct group *group;
	const struct hook *hook;

	for_each_group(group)
		for_each_hook(hook, group)
			if (hook->wanted && put_hook(skb, hook))
				return -EMSGSIZE;
	return READ_ONCE(*ktext_kernel.ftrace_disabled) ? nla_put_flag(skb, KTEXT_A_BLIND) : 0;
}
