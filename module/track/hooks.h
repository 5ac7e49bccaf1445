/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_HOOKS_H
#define KTEXT_TRACK_HOOKS_H

#include "kernel/compat.h"

struct sk_buff;

/*
 * A handler gets the registers at the entry to a hooked function. It runs with
 * preemption disabled, and may not sleep, patch text or call a hooked function.
 */
typedef void (*ktext_handler_t)(struct ftrace_regs *regs);

static __always_inline unsigned long ktext_arg(struct ftrace_regs *regs, unsigned int n)
{
	return ftrace_regs_get_argument(regs, n);
}

/* Each group of hooks has an ftrace_ops, and so a trampoline, of its own. */
#define KTEXT_HOOK_GROUPS 2

void ktext_hooks_want(void);
int ktext_hooks_init(void);
void ktext_hooks_exit(void);

enum ktext_hooks_state {
	KTEXT_HOOKS_IDLE, /* no handler runs */
	KTEXT_HOOKS_ON_TRIAL, /* handlers run, for the proof */
	KTEXT_HOOKS_RUNNING,
};

/* Needs ktext_patching_lock(), so that the history holds no half of a batch. */
void ktext_hooks_enter(enum ktext_hooks_state state);
bool ktext_hooks_running(void);

/* Whether all have fired that loading ktext sets off. Logs those that have not. */
bool ktext_hooks_have_fired(void);

/* Whether @addr, a return address, is that of the call to a hook. */
bool ktext_hooks_called_from(unsigned long addr);

const struct ftrace_ops *ktext_hooks_ops(unsigned int group);
const char *ktext_hooks_trampoline_name(unsigned int group);

int ktext_hooks_put_status(struct sk_buff *skb);

#endif
