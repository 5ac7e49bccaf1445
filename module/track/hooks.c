// SPDX-License-Identifier: GPL-2.0
/* The kernel functions that ktext watches, and the ftrace callbacks on them. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ftrace.h>
#include <linux/slab.h>
#include <asm/ibt.h>
#include <asm/text-patching.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "arch/x86/poke.h"
#include "cause/cause.h"
#include "cause/mapping.h"
#include "kernel/imports.h"
#include "kernel/kallsyms.h"
#include "kernel/memory.h"
#include "track/hooks.h"

enum {
	/* Only names depend on it: without it ktext loads, with reduced coverage. */
	HOOK_OPTIONAL = BIT(0),
	/* Its handler distrusts the arguments, so it can watch the function's clones too. */
	HOOK_CLONES = BIT(1),
	/* Its own file calls it, and so may call a part that the compiler has split off. */
	HOOK_LOCAL = BIT(2),
	/* Some kernels have another function in its place, which has the same handler. */
	HOOK_VARIANT = BIT(3),
	/* Loading ktext makes the kernel call it, or a variant of it. */
	HOOK_PROVEN = BIT(4),
};

struct hook {
	struct ktext_symbol sym;
	ktext_handler_t handler;
	const char *purpose;
	unsigned int flags;
	bool wanted;
	bool active;
	bool fired; /* outside the history */
};

#define HOOK(symbol, fn, why, how, when)                                                        \
	{                                                                                       \
		.sym.name = symbol, .handler = fn, .purpose = why, .flags = how, .wanted = when \
	}
#define REQUIRED(symbol, fn, why, when) HOOK(symbol, fn, why, 0, when)
#define OPTIONAL(symbol, fn, why, when) HOOK(symbol, fn, why, HOOK_OPTIONAL | HOOK_LOCAL, when)
#define PROVEN(symbol, fn, why, how) HOOK(symbol, fn, why, HOOK_PROVEN | (how), true)

#define HAS_BPF IS_ENABLED(CONFIG_BPF_JIT)
#define HAS_EBPF (HAS_BPF && IS_ENABLED(CONFIG_BPF_SYSCALL))
#define HAS_OPTPROBES IS_ENABLED(CONFIG_OPTPROBES)
#define HAS_LIVEPATCH IS_ENABLED(CONFIG_LIVEPATCH)

/* The most frequent come first, and so get the slots that are looked at first. */
static struct hook poke_hooks[] = {
	PROVEN("__text_poke", ktext_hook_text_poke, "writes to text", HOOK_LOCAL),
	PROVEN("perf_event_text_poke", ktext_hook_perf_text_poke, "patched sites", 0),
	PROVEN("do_sync_core", ktext_hook_sync_core, "cross-calls", HOOK_LOCAL),
	PROVEN("text_poke_finish", ktext_hook_poke_finish, "the end of an ftrace update",
	       HOOK_VARIANT),
	PROVEN("smp_text_poke_batch_finish", ktext_hook_poke_finish, "the end of an ftrace update",
	       HOOK_VARIANT),
};

static struct hook cause_hooks[] = {
	PROVEN("arch_jump_label_transform_queue", ktext_hook_jump_queue, "static keys", 0),
	PROVEN("arch_static_call_transform", ktext_hook_call_transform, "static calls", 0),
	PROVEN("__static_call_update", ktext_hook_call_update, "static call keys", 0),
	PROVEN("set_memory_x", ktext_hook_make_executable, "new code", HOOK_VARIANT),
	PROVEN("set_memory_rox", ktext_hook_make_executable, "new code", HOOK_VARIANT),
	HOOK("execmem_free", ktext_hook_execmem_free, "freed code", HOOK_VARIANT, true),
	HOOK("module_memfree", ktext_hook_execmem_free, "freed code", HOOK_VARIANT, true),
	REQUIRED("vfree", ktext_hook_vfree, "the end of the execmem cache",
		 KTEXT_HAVE_EXECMEM_CACHE),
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

static enum ktext_hooks_state state __read_mostly;

/* The slot of @ip, or the empty one where it would go. No two are closer than four bytes. */
static __always_inline struct site *site_of(unsigned long ip)
{
	struct site *site = &sites[ip / 4 % ARRAY_SIZE(sites)];

	while (unlikely(site->ip != ip) && site->ip)
		site = site == &sites[ARRAY_SIZE(sites) - 1] ? sites : site + 1;
	return site;
}

static struct hook *hook_at(unsigned long ip)
{
	struct group *group;
	struct hook *hook;

	for_each_group(group)
		for_each_hook(hook, group)
			if (ktext_symbol_has(&hook->sym, ip))
				return hook;
	return NULL;
}

static noinline void dispatch_outside_history(unsigned long ip, struct ftrace_regs *regs)
{
	struct hook *hook = hook_at(ip);

	if (!hook)
		return;
	WRITE_ONCE(hook->fired, true);
	if (READ_ONCE(state) == KTEXT_HOOKS_IDLE)
		return;
	/* No header declares this function, so the build could not check its parameters. */
	if (hook->handler != ktext_hook_text_poke || ktext_poke_is_plausible(regs))
		hook->handler(regs);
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
	if (likely(handler && READ_ONCE(state) == KTEXT_HOOKS_RUNNING))
		handler(regs);
	else
		dispatch_outside_history(ip, regs);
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

/* Leaves @hook inactive. Returns -EOPNOTSUPP if ktext cannot do without it. */
static int __init give_up(struct hook *hook, const char *why, const char *symbol)
{
	hook->active = false;
	if (hook->flags & HOOK_OPTIONAL) {
		pr_notice("cannot hook %s, so coverage lacks %s: %s%s\n", hook->sym.name,
			  hook->purpose, why, symbol);
		return 0;
	}
	pr_err("cannot hook %s, which ktext needs to see %s: %s%s\n", hook->sym.name, hook->purpose,
	       why, symbol);
	return -EOPNOTSUPP;
}

static bool __init has_variant(const struct group *group, const struct hook *hook)
{
	const struct hook *other;

	for_each_hook(other, group)
		if ((hook->flags & HOOK_VARIANT) && other->handler == hook->handler &&
		    other->sym.addr)
			return true;
	return false;
}

/* A clone takes calls away from the function, and nothing says what its arguments are. */
static int __init prepare_hook(struct group *group, struct hook *hook)
{
	static char name[KSYM_SYMBOL_LEN] __initdata;
	unsigned long clone = hook->sym.clone;
	int err;

	if (!clone && (hook->flags & HOOK_LOCAL))
		clone = hook->sym.part;
	if (!hook->sym.addr && !clone && has_variant(group, hook))
		hook->wanted = false;
	if (!hook->wanted)
		return 0;
	if (hook->sym.ambiguous)
		return give_up(hook, "two symbols have that name", "");

	err = add_hook(group, hook);
	if (err)
		return err;
	if (clone && !(hook->flags & HOOK_CLONES)) {
		ktext_kallsyms_name(name, clone);
		return give_up(hook, "the compiler has cloned it as ", name);
	}
	if (!hook->active)
		return give_up(hook, hook->sym.addr ? "ftrace cannot trace it" : "no such symbol",
			       "");
	return 0;
}

/* Goes on after a refusal, so that the log names the next hook at fault too. */
static int __init prepare_group(struct group *group)
{
	struct hook *hook;
	int refusal = 0;

	group->ops = kzalloc(sizeof(*group->ops), GFP_KERNEL);
	if (!group->ops)
		return -ENOMEM;

	/* PERMANENT keeps kernel.ftrace_enabled=0 from blinding the hooks. */
	group->ops->flags = FTRACE_OPS_FL_PERMANENT;
	group->ops->func = dispatch;

	for_each_hook(hook, group) {
		int err = prepare_hook(group, hook);

		if (err == -ENOMEM)
			return err;
		if (err)
			refusal = err;
	}
	return refusal;
}

static bool __init calls_ftrace(unsigned long function)
{
	return ktext_memory_is(function, 1, CALL_INSN_OPCODE) ||
	       ktext_memory_is(function + ENDBR_INSN_SIZE, 1, CALL_INSN_OPCODE);
}

/* ftrace takes a filter for a function that it has disabled, and then does not patch it. */
static int __init check_group(struct group *group)
{
	struct hook *hook;
	int err = 0;

	/* Or another update might have an int3 there. */
	mutex_lock(ktext_kernel.text_mutex);
	for_each_hook(hook, group)
		if (hook->active && hook->sym.addr && !calls_ftrace(hook->sym.addr) &&
		    give_up(hook, "ftrace has not patched it", ""))
			err = -EOPNOTSUPP;
	mutex_unlock(ktext_kernel.text_mutex);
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
	return err ?: check_group(group);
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
	int i, err = 0;

	if (*ktext_kernel.ftrace_disabled) {
		pr_err("ftrace has shut itself down after a fault: only a reboot brings it back\n");
		return -ENODEV;
	}
	for_each_group(group)
		err = err ?: prepare_group(group);
	/* Backwards, so that the hooks for new code get to see a trampoline being made. */
	for (i = KTEXT_HOOK_GROUPS - 1; i >= 0 && !err; i--)
		err = register_group(&groups[i]);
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

void ktext_hooks_enter(enum ktext_hooks_state new)
{
	lockdep_assert_held(ktext_kernel.text_mutex);
	WRITE_ONCE(state, new);
}

bool ktext_hooks_running(void)
{
	return READ_ONCE(state) == KTEXT_HOOKS_RUNNING;
}

static bool __init has_fired(const struct group *group, const struct hook *hook)
{
	const struct hook *variant;

	/* ftrace goes without a trampoline when it cannot allocate one. */
	if (hook->handler == ktext_hook_make_executable && !groups[0].ops->trampoline)
		return true;
	for_each_hook(variant, group)
		if (variant->handler == hook->handler && READ_ONCE(variant->fired))
			return true;
	return false;
}

bool __init ktext_hooks_have_fired(void)
{
	struct group *group;
	struct hook *hook;
	bool all = true;

	for_each_group(group) {
		for_each_hook(hook, group) {
			if (!hook->wanted || !(hook->flags & HOOK_PROVEN) || has_fired(group, hook))
				continue;
			give_up(hook, "the hook did not fire", "");
			all = false;
		}
	}
	return all;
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
