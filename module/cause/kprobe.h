/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_KPROBE_H
#define KTEXT_CAUSE_KPROBE_H

struct ftrace_regs;

/* The slot at @addr is being freed. Takes ktext_lock. */
void ktext_kprobe_slot_freed(unsigned long addr, struct ftrace_regs *regs);

#endif
