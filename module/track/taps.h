/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_TAPS_H
#define KTEXT_TRACK_TAPS_H

#include "track/mechanism.h"

/* Appends it to ktext_mechanisms, and wants its imports and tapped functions from kallsyms. */
void ktext_mechanism_add(const struct ktext_mechanism *mechanism);

void ktext_mechanisms_run(enum ktext_stage stage);

extern struct list_head ktext_taps;
#define ktext_for_each_tap(tap) list_for_each_entry(tap, &ktext_taps, link)

int ktext_taps_init(void);
void ktext_taps_exit(void);
void ktext_taps_dispatch(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *regs);

enum ktext_taps_state {
	KTEXT_TAPS_IDLE, /* no handler runs */
	KTEXT_TAPS_ON_TRIAL, /* handlers run, for the proof */
	KTEXT_TAPS_RUNNING,
};

/* This needs ktext_patching_lock() and held writes, so that the history holds no half of a batch. */
void ktext_taps_enter(enum ktext_taps_state state);

extern enum ktext_taps_state ktext_taps_state;

static inline bool ktext_taps_running(void)
{
	return READ_ONCE(ktext_taps_state) == KTEXT_TAPS_RUNNING;
}

/* Whether all have fired that loading ktext sets off. Logs those that have not. */
bool ktext_taps_have_fired(void);

/* Whether the return address @addr is that of a tapped function's call to ftrace. */
bool ktext_taps_called_from(unsigned long addr);

bool ktext_taps_own(const struct ftrace_ops *ops);

/* Walks the ftrace_ops of ktext that have a trampoline. Start with *@index at 0. */
const struct ftrace_ops *ktext_taps_next_trampoline(unsigned int *index);

/* What to call the trampoline of any ftrace_ops, or of none. */
const char *ktext_trampoline_name(const struct ftrace_ops *ops);

/* The proof. Call it while the taps are on trial. It sleeps, and logs why if it returns -EOPNOTSUPP. */
int ktext_prove(void);

#endif
