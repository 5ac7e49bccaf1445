// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel stacks, and what they show. ftrace calls a hook when a function is entered, but
 * not when it returns, and ftrace's own code cannot be hooked at all. So a frame on the
 * stack is how ktext knows that a task is still inside a function.
 */

#include <linux/stacktrace.h>

#include "log/ring.h"
#include "track/hooks.h"
#include "track/stack.h"

/* Room for the frames of ktext and ftrace, which lie above the hooked function's. */
#define OWN_FRAMES 16

/* Each function of each mark. */
static struct marker {
	struct ktext_symbol sym;
	u64 bit;
} markers[128];
static unsigned int nr_markers;

/*
 * Few return addresses ever lead to a patch, so remembering their marks saves
 * nearly all searches. ktext_lock guards this and the buffers below.
 */
static struct known {
	unsigned long addr;
	u64 marks;
} known[256];

static unsigned long frames[OWN_FRAMES + KTEXT_STACK_DEPTH];
static struct ktext_stack stack;

static int __init want_mark(struct ktext_mark *mark, u64 bit)
{
	size_t i;

	mark->bit = bit;
	for (i = 0; i < ARRAY_SIZE(mark->functions) && mark->functions[i]; i++) {
		struct marker *marker = &markers[nr_markers];

		if (WARN_ON(!bit || nr_markers == ARRAY_SIZE(markers)))
			return -ENOSPC;
		nr_markers++;
		marker->sym.name = mark->functions[i];
		marker->bit = bit;
		ktext_kallsyms_want(&marker->sym);
	}
	return 0;
}

int __init ktext_stack_want(void)
{
	const struct ktext_mechanism *mechanism;
	struct ktext_mark *const *mark;
	u64 bit = 1;

	ktext_for_each_mechanism(mechanism)
		for (mark = mechanism->marks; mark && *mark; mark++, bit <<= 1)
			if (want_mark(*mark, bit))
				return -ENOSPC;
	return 0;
}

static u64 marks_of(unsigned long addr)
{
	struct known *entry = &known[hash_long(addr, ilog2(ARRAY_SIZE(known)))];
	size_t i;

	lockdep_assert_held(&ktext_lock);
	if (entry->addr == addr)
		return entry->marks;

	*entry = (struct known){ .addr = addr };
	for (i = 0; i < nr_markers; i++)
		if (ktext_symbol_has(&markers[i].sym, addr - 1))
			entry->marks |= markers[i].bit;
	return entry->marks;
}

const struct ktext_stack *ktext_stack_take(void)
{
	unsigned int nr = stack_trace_save(frames, ARRAY_SIZE(frames), 0);
	unsigned int first = 0, i;

	for (i = 0; i < min_t(unsigned int, nr, OWN_FRAMES); i++) {
		if (ktext_hooks_called_from(frames[i])) {
			first = i;
			break;
		}
	}

	stack.nr = min_t(unsigned int, nr - first, KTEXT_STACK_DEPTH);
	memcpy(stack.entries, frames + first, stack.nr * sizeof(*frames));
	stack.marks = 0;
	for (i = 0; i < stack.nr; i++)
		stack.marks |= marks_of(stack.entries[i]);
	return &stack;
}
