// SPDX-License-Identifier: GPL-2.0
/*
 * Names for the trampolines that ktext's hooks run through, so that a profile
 * can tell what they cost. To perf the kernel calls them all the same.
 */

#include <linux/ftrace.h>
#include <linux/mutex.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "hooks.h"
#include "imports.h"
#include "trampoline.h"

#define GENERIC_NAME "ftrace_trampoline"

/* Keeps the events of two announcements apart. */
static DEFINE_MUTEX(announce_lock);

const char *ktext_trampoline_name(const struct ftrace_ops *ops)
{
	unsigned int group;

	for (group = 0; group < KTEXT_HOOK_GROUPS; group++)
		if (ops == ktext_hooks_ops(group))
			return ktext_hooks_trampoline_name(group);
	return GENERIC_NAME;
}

/* ftrace goes without a trampoline when it cannot allocate one. */
static void for_trampolines(void (*fn)(const struct ftrace_ops *ops))
{
	unsigned int group;

	mutex_lock(&announce_lock);
	for (group = 0; group < KTEXT_HOOK_GROUPS; group++)
		if (ktext_hooks_ops(group)->trampoline)
			fn(ktext_hooks_ops(group));
	mutex_unlock(&announce_lock);
}

static void announce(const struct ftrace_ops *ops)
{
	/* perf would put a second symbol into the first one's map, and go on using the first. */
	ktext_perf_ksymbol(ops->trampoline, ops->trampoline_size, true, GENERIC_NAME);
	ktext_perf_ksymbol(ops->trampoline, ops->trampoline_size, false,
			   ktext_trampoline_name(ops));
	ktext_perf_text_poke((void *)ops->trampoline, 0, ops->trampoline_size);
}

static void withdraw(const struct ftrace_ops *ops)
{
	ktext_perf_text_poke((void *)ops->trampoline, ops->trampoline_size, 0);
	ktext_perf_ksymbol(ops->trampoline, ops->trampoline_size, true, ktext_trampoline_name(ops));
}

void ktext_trampolines_announce(void)
{
	for_trampolines(announce);
}

void ktext_trampolines_withdraw(void)
{
	for_trampolines(withdraw);
}

int ktext_trampolines_put_status(struct sk_buff *skb)
{
	unsigned int group;

	for (group = 0; group < KTEXT_HOOK_GROUPS; group++) {
		const struct ftrace_ops *ops = ktext_hooks_ops(group);
		struct nlattr *nest;

		if (!ops->trampoline)
			continue;
		nest = nla_nest_start(skb, KTEXT_A_TRAMPOLINE);
		if (!nest ||
		    nla_put_string(skb, KTEXT_A_TRAMPOLINE_NAME, ktext_trampoline_name(ops)) ||
		    nla_put_u64_64bit(skb, KTEXT_A_TRAMPOLINE_ADDR, ops->trampoline, 0) ||
		    nla_put_u32(skb, KTEXT_A_TRAMPOLINE_SIZE, ops->trampoline_size))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return 0;
}
