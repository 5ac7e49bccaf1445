/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_FTRACE_H
#define KTEXT_CAUSE_FTRACE_H

#include <linux/types.h>

struct ftrace_regs;

/* The task is about to write out the sites that it has queued. Takes ktext_lock. */
void ktext_ftrace_flushing(struct ftrace_regs *regs);

/* ftrace has announced that its trampoline at @addr has @size bytes of code. Takes ktext_lock. */
void ktext_ftrace_trampoline_sized(unsigned long addr, size_t size);

#endif
