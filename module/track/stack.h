/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_STACK_H
#define KTEXT_TRACK_STACK_H

#include "track/types.h"

/* For the load: gives each mechanism's marks their bits, and wants their functions. */
int ktext_stack_want(void);

/* The current task's stack, from the tap that got @regs. It lasts while ktext_lock is held. */
const struct ktext_stack *ktext_stack_take(struct ftrace_regs *regs);

#endif
