// SPDX-License-Identifier: GPL-2.0
/*
 * The tap engine. The kernel exports none of its patching code, so ktext puts ftrace
 * callbacks on the functions that the mechanisms name, and hands each call to its handler.
 *
 * All taps share two ftrace_ops. Each further one would cost interrupts to register, and
 * would slow every call to a function that is traced twice.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/slab.h>

#include "log/ring.h"
#include "track/taps.h"

enum {
	GROUP_WRITES,
	GROUP_CAUSES,
	NR_GROUPS
};

static struct group {
	const char *trampoline;
	struct ftrace_ops *ops;
	bool registered;
} groups[NR_GROUPS] = {
	[GROUP_WRITES] = { "ktext_tramp_text_poke" },
	[GROUP_CAUSES] = { "ktext_tramp_cause" },
};

/* The addresses that ftrace may report a call from, as a hash table with linear probing. */
#define NR_SITES 256
static struct site {
	unsigned long ip;
	ktext_handler_t fast; /* the handler, if it needs no lock */
} sites[NR_SITES] __ro_after_init;
static struct ktext_tap *site_taps[NR_SITES] __ro_after_init;

const struct ktext_mechanism *ktext_mechanisms[32] __ro_after_init;
LIST_HEAD(ktext_taps);
enum ktext_taps_state ktext_taps_state __read_mostly;

/* The bucket of @ip, or the empty one where it would go. No two are closer than four bytes. */
static __always_inline struct site *site_of(unsigned long ip)
{
	struct site *site = &sites[ip / 4 % NR_SITES];

	while (unlikely(site->ip != ip) && site->ip)
		site = site == &sites[NR_SITES - 1] ? sites : site + 1;
	return site;
}

/* Each site of an indirect call is patched at load, which can cost all CPUs an interrupt. */
static noinline void handle(const struct ktext_tap *tap, struct ftrace_regs *regs)
{
	tap->handler(regs);
}

static noinline void dispatch_slowly(unsigned long ip, struct ftrace_regs *regs)
{
	struct ktext_tap *tap = site_taps[site_of(ip) - sites];
	enum ktext_taps_state now = READ_ONCE(ktext_taps_state);
	unsigned long flags;

	if (!tap)
		return;
	if (now != KTEXT_TAPS_RUNNING) {
		WRITE_ONCE(tap->fired, ip);
		if ((now == KTEXT_TAPS_IDLE && !(tap->flags & KTEXT_TAP_EARLY)) ||
		    (tap->accepts && !tap->accepts(regs)))
			return;
	}
	if (tap->flags & KTEXT_TAP_UNLOCKED) {
		handle(tap, regs);
		return;
	}
	raw_spin_lock_irqsave(&ktext_lock, flags);
	handle(tap, regs);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/*
 * No handler reaches a tapped function, so this goes without ftrace's guard against
 * recursion, which would cost more than most handlers do.
 */
void ktext_taps_dispatch(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *regs)
{
	ktext_handler_t fast = site_of(ip)->fast;

	preempt_disable_notrace();
	if (likely(fast && ktext_taps_running()))
		fast(regs);
	else
		dispatch_slowly(ip, regs);
	preempt_enable_notrace();
}

bool ktext_taps_called_from(unsigned long addr)
{
	return site_of(addr - MCOUNT_INSN_SIZE)->ip;
}

void __init ktext_mechanism_add(const struct ktext_mechanism *mechanism)
{
	static unsigned int nr __initdata;
	struct ktext_tap *tap;

	if (WARN_ON(nr == ARRAY_SIZE(ktext_mechanisms) - 1))
		return;
	ktext_mechanisms[nr++] = mechanism;
	ktext_imports_want(mechanism->imports);
	for (tap = mechanism->taps; tap && tap->handler; tap++) {
		list_add_tail(&tap->link, &ktext_taps);
		ktext_kallsyms_want(&tap->sym);
	}
}

void __init ktext_mechanisms_run(enum ktext_stage stage)
{
	const struct ktext_mechanism *mechanism;

	ktext_for_each_mechanism(mechanism)
		if (mechanism->at_load[stage])
			mechanism->at_load[stage]();
}

static int __init add_site(unsigned long ip, struct ktext_tap *tap)
{
	static unsigned int nr_sites __initdata;
	struct site *site = site_of(ip);

	/* A search ends at an empty bucket, so one must stay. */
	if (WARN_ON(++nr_sites == NR_SITES))
		return -ENOSPC;
	*site = (struct site){ ip, tap->flags & KTEXT_TAP_UNLOCKED ? tap->handler : NULL };
	site_taps[site - sites] = tap;
	return 0;
}

/* A function that ftrace cannot reach is no error here: it leaves the tap inactive. */
static int __init attach(struct ktext_tap *tap)
{
	struct group *group = &groups[tap->flags & KTEXT_TAP_WRITES ? GROUP_WRITES : GROUP_CAUSES];
	unsigned int i;

	for (i = 0; i < tap->sym.nr_copies; i++) {
		unsigned long start = tap->sym.copies[i].start;
		unsigned long late = start + ktext_arch.ftrace_offset;
		unsigned long early = late - ktext_arch.landing_size;
		int err;

		if (start != tap->sym.addr && !(tap->flags & KTEXT_TAP_CLONES))
			continue;
		/*
		 * Given a function's start, ftrace may pick any site within its symbol. That may be
		 * one which a dead weak function has left.
		 */
		err = ftrace_set_filter_ip(group->ops, late, 0, 0);
		if (err == -EINVAL)
			err = ftrace_set_filter_ip(group->ops, early, 0, 0);
		if (err == -ENOMEM)
			return err;
		if (err)
			continue;
		if (add_site(early, tap) || add_site(late, tap))
			return -ENOSPC;
		tap->active = true;
	}
	return 0;
}

/* Leaves @tap inactive. Returns -EOPNOTSUPP if ktext cannot do without it. */
static int __init give_up(struct ktext_tap *tap, const char *why, const char *symbol)
{
	tap->active = false;
	if (tap->flags & KTEXT_TAP_OPTIONAL) {
		pr_notice("cannot tap %s, so coverage lacks %s: %s%s\n", tap->sym.name,
			  tap->purpose, why, symbol);
		return 0;
	}
	pr_err("cannot tap %s, which ktext needs to see %s: %s%s\n", tap->sym.name, tap->purpose,
	       why, symbol);
	return -EOPNOTSUPP;
}

/* Whether @tap, or a variant of it, is in this kernel; and with @fired, has also fired. */
static bool __init any_variant(const struct ktext_tap *tap, bool fired)
{
	const struct ktext_tap *other;

	ktext_for_each_tap(other)
		if (other->handler == tap->handler && other->sym.addr &&
		    (!fired || READ_ONCE(other->fired)))
			return true;
	return false;
}

/* A clone takes calls away from the function, and nothing says what its arguments are. */
static int __init prepare(struct ktext_tap *tap)
{
	static char name[KSYM_SYMBOL_LEN] __initdata;
	unsigned long clone = tap->sym.clone;
	int err;

	if (!clone && (tap->flags & (KTEXT_TAP_LOCAL | KTEXT_TAP_OPTIONAL)))
		clone = tap->sym.part;
	if ((tap->flags & KTEXT_TAP_VARIANT) && !tap->sym.addr && !clone && any_variant(tap, false))
		tap->flags |= KTEXT_TAP_ABSENT;
	if (tap->flags & KTEXT_TAP_ABSENT)
		return 0;
	if (tap->sym.ambiguous)
		return give_up(tap, "two symbols have that name", "");

	err = attach(tap);
	if (err)
		return err;
	if (clone && !(tap->flags & KTEXT_TAP_CLONES)) {
		ktext_kallsyms_name(name, clone);
		return give_up(tap, "the compiler has cloned it as ", name);
	}
	if (!tap->active)
		return give_up(tap, tap->sym.addr ? "ftrace cannot trace it" : "no such symbol",
			       "");
	return 0;
}

/* This goes on after a refusal, so that the log names every tap that is at fault. */
static int __init prepare_all(void)
{
	const struct ktext_mechanism *mechanism;
	struct ktext_tap *tap;
	int refusal = 0, err;
	struct group *group;

	for (group = groups; group < groups + NR_GROUPS; group++) {
		group->ops = kzalloc(sizeof(*group->ops), GFP_KERNEL);
		if (!group->ops)
			return -ENOMEM;
		/* PERMANENT keeps kernel.ftrace_enabled=0 from blinding the taps. */
		group->ops->flags = FTRACE_OPS_FL_PERMANENT;
		group->ops->func = ktext_taps_dispatch;
	}
	ktext_for_each_mechanism(mechanism)
		if (mechanism->shortcut)
			groups[GROUP_WRITES].ops->func = mechanism->shortcut;
	/* The first mechanisms have the hottest taps, and get the buckets that are tried first. */
	ktext_for_each_tap(tap) {
		err = prepare(tap);
		if (err == -EOPNOTSUPP)
			refusal = err;
		else if (err)
			return err;
	}
	return refusal;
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

/* ftrace takes a filter for a function that it has disabled, and then does not patch it. */
static int __init check_patched(void)
{
	struct ktext_tap *tap;
	int err = 0;

	/* Without this, another update might be halfway through one of the sites. */
	mutex_lock(ktext_kernel.text_mutex);
	ktext_for_each_tap(tap)
		if (tap->active && tap->sym.addr && !ktext_arch_calls_ftrace(tap->sym.addr) &&
		    give_up(tap, "ftrace has not patched it", ""))
			err = -EOPNOTSUPP;
	mutex_unlock(ktext_kernel.text_mutex);
	return err;
}

static bool __init is_site(unsigned long ip)
{
	return ip && site_of(ip)->ip;
}

static int __init check_layout(void)
{
	if (ktext_ftrace_layout_fits(groups[GROUP_CAUSES].ops, is_site))
		return 0;
	pr_err("this kernel keeps ftrace's filters in a way that ktext does not know: please report its version\n");
	return -EOPNOTSUPP;
}

/* ftrace would fault on a damaged list, in the task that asks it for a change. */
static bool can_change_ftrace(void)
{
	bool whole;

	mutex_lock(ktext_kernel.ftrace_lock);
	whole = ktext_ftrace_list_is_whole();
	mutex_unlock(ktext_kernel.ftrace_lock);
	return whole;
}

int __init ktext_taps_init(void)
{
	int err;

	if (*ktext_kernel.ftrace_disabled) {
		pr_err("ftrace has shut itself down after a fault: only a reboot brings it back\n");
		return -ENODEV;
	}
	if (!can_change_ftrace()) {
		pr_err("ftrace's list of callbacks is damaged, as by a module that left one behind: only a reboot mends it\n");
		return -EUCLEAN;
	}
	err = prepare_all();
	/* In this order, the taps for new code get to see a trampoline being made. */
	if (!err)
		err = register_group(&groups[GROUP_CAUSES]);
	if (!err)
		err = register_group(&groups[GROUP_WRITES]);
	if (!err)
		err = check_patched();
	if (!err)
		err = check_layout();
	return err;
}

/* If ftrace is dead or its list damaged, the ops stay for good, and are left leading nowhere. */
static void abandon_group(struct group *group)
{
	pr_notice("ftrace is broken and keeps %s\n", group->trampoline);
	WRITE_ONCE(group->ops->func, ktext_kernel.ftrace_stub);
	group->ops->saved_func = ktext_kernel.ftrace_stub;
	if (group->ops->trampoline)
		ktext_ftrace_update_trampoline(group->ops);
	/* A task may have been preempted on its way into or out of the callback. */
	synchronize_rcu_tasks();
}

void ktext_taps_exit(void)
{
	struct group *group;

	for (group = groups; group < groups + NR_GROUPS; group++) {
		if (group->registered &&
		    (!can_change_ftrace() || unregister_ftrace_function(group->ops))) {
			abandon_group(group);
		} else if (group->ops) {
			ftrace_free_filter(group->ops);
			kfree(group->ops);
		}
	}
}

void ktext_taps_enter(enum ktext_taps_state new)
{
	lockdep_assert_held(ktext_kernel.text_mutex);
	WRITE_ONCE(ktext_taps_state, new);
}

bool ktext_taps_own(const struct ftrace_ops *ops)
{
	return ops == groups[GROUP_WRITES].ops || ops == groups[GROUP_CAUSES].ops;
}

bool __init ktext_taps_have_fired(void)
{
	unsigned int due = KTEXT_TAP_PROVEN;
	struct ktext_tap *tap;
	bool all = true;

	/* ftrace goes without a trampoline when it cannot allocate one. */
	if (groups[GROUP_WRITES].ops->trampoline)
		due |= KTEXT_TAP_SEES_TRAMPOLINE;
	ktext_for_each_tap(tap)
		if (tap->active && (tap->flags & due) && !any_variant(tap, true) &&
		    give_up(tap, "the tap did not fire", ""))
			all = false;
	return all;
}

const struct ftrace_ops *ktext_taps_next_trampoline(unsigned int *index)
{
	while (*index < NR_GROUPS) {
		const struct ftrace_ops *ops = groups[(*index)++].ops;

		if (ops->trampoline)
			return ops;
	}
	return NULL;
}

const char *ktext_trampoline_name(const struct ftrace_ops *ops)
{
	const struct group *group;

	for (group = groups; group < groups + NR_GROUPS; group++)
		if (ops == group->ops)
			return group->trampoline;
	return "ftrace_trampoline";
}
