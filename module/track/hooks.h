/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_HOOKS_H
#define KTEXT_TRACK_HOOKS_H

#include "track/mechanism.h"

/* Appends it to ktext_mechanisms, and wants its imports and hooked functions from kallsyms. */
void ktext_mechanism_add(const struct ktext_mechanism *mechanism);

extern struct list_head ktext_hooks;
#define ktext_for_each_hook(hook) list_for_each_entry(hook, &ktext_hooks, link)

int ktext_hooks_init(void);
void ktext_hooks_exit(void);

enum ktext_hooks_state {
	KTEXT_HOOKS_IDLE, /* no handler runs */
	KTEXT_HOOKS_ON_TRIAL, /* handlers run, for the proof */
	KTEXT_HOOKS_RUNNING,
};

/* This needs ktext_patching_lock() and held writes, so that the history holds no half of a batch. */
void ktext_hooks_enter(enum ktext_hooks_state state);
bool ktext_hooks_running(void);

/* Whether all have fired that loading ktext sets off. Logs those that have not. */
bool ktext_hooks_have_fired(void);

/* Whether the return address @addr is that of a hooked function's call to ftrace. */
bool ktext_hooks_called_from(unsigned long addr);

bool ktext_hooks_own(const struct ftrace_ops *ops);

/* Walks the ftrace_ops of ktext that have a trampoline. Start with *@index at 0. */
const struct ftrace_ops *ktext_hooks_next_trampoline(unsigned int *index);

/* What to call the trampoline of any ftrace_ops, or of none. */
const char *ktext_trampoline_name(const struct ftrace_ops *ops);

/* The proof. Call it while the hooks are on trial. It sleeps, and logs why if it returns -EOPNOTSUPP. */
int ktext_prove(void);

#endif
