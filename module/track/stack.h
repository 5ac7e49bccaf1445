/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_STACK_H
#define KTEXT_TRACK_STACK_H

#include <linux/bits.h>
#include <linux/types.h>

#define KTEXT_STACK_DEPTH 48

/* What a task is in the middle of, as told by the functions on its stack. */
enum ktext_mark {
	KTEXT_IN_BATCH = BIT(0),
	KTEXT_IN_FTRACE_FINISH = BIT(1),
	KTEXT_IN_FTRACE_ITSELF = BIT(2), /* patching its own callers, not traced functions */
	KTEXT_IN_KPROBE_PREPARE = BIT(3),
	KTEXT_IN_KPROBE_ARM = BIT(4),
	KTEXT_IN_KPROBE_DISARM = BIT(5),
	KTEXT_IN_KPROBE_JUMP = BIT(6), /* turning the int3 into a jump, or back */
	KTEXT_IN_KPROBE_OPTIMIZER = BIT(7),
	KTEXT_IN_BPF = BIT(8),
	KTEXT_IN_BPF_COMPILE = BIT(9),
	KTEXT_IN_BPF_LINK = BIT(10),
	KTEXT_IN_BPF_PACK = BIT(11),
	KTEXT_IN_BPF_POKE = BIT(12),
	KTEXT_IN_SOCKET_FILTER = BIT(13),
	KTEXT_IN_SECCOMP = BIT(14),
	KTEXT_IN_MODULE = BIT(15),
	KTEXT_IN_RELOCATION = BIT(16),
	KTEXT_IN_LOCK_PREFIXES = BIT(17),
	KTEXT_IN_CALL_THUNKS = BIT(18),
	KTEXT_IN_ITS_THUNKS = BIT(19),
	KTEXT_IN_BULK_WRITE = BIT(20),
	KTEXT_IN_EXECMEM = BIT(21), /* the allocator itself, and not one of its users */
};

/**
 * struct ktext_stack - the current task's, from the hooked function outwards
 * @marks: enum ktext_mark
 * @nr: of @entries
 * @entries: return addresses
 */
struct ktext_stack {
	u32 marks;
	unsigned int nr;
	unsigned long entries[KTEXT_STACK_DEPTH];
};

void ktext_stack_want(void);

/* From a hook. The result lasts until ktext_lock is dropped. */
const struct ktext_stack *ktext_stack_take(void);

#endif
