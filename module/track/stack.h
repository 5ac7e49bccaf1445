/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_STACK_H
#define KTEXT_TRACK_STACK_H

#include "track/mechanism.h"

/* Gives each mechanism's marks their bits, and wants their functions from kallsyms. */
int ktext_stack_want(void);

/* The current task's stack, from a hook. It lasts until ktext_lock is dropped. */
const struct ktext_stack *ktext_stack_take(void);

#endif
