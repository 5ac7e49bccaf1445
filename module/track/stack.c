// SPDX-License-Identifier: GPL-2.0
/*
 * Takes a task's stack, and finds the marks on it. ftrace calls a tap when a function is entered,
 * but not when it returns, and ftrace's own code cannot be tapped at all. So a frame on the stack
 * is how ktext knows that a task is still inside a function.
 */

#include "log/ring.h"
#include "track/taps.h"
#include "track/mechanism.h"

/* Room for the frames of ktext and ftrace, which lie above the tapped function's. */
#define OWN_FRAMES 16

/* Each function of each mark. */
static struct marker {
	struct ktext_symbol sym;
	const struct ktext_mark *mark;
} markers[128];
static unsigned int nr_markers;

/*
 * Few return addresses ever lead to a patch, so remembering their marks saves
 * nearly all searches. ktext_lock guards this and the buffers below.
 */
static struct known {
	unsigned long addr;
	u64 marks;
} known[256][2];

static unsigned long frames[OWN_FRAMES + KTEXT_STACK_DEPTH];
static struct ktext_stack stack;
static bool ftrace_list_is_whole; /* it has been found so while this stack was taken */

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
		marker->mark = mark;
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

const struct ktext_mark *ktext_marks_next_missing(unsigned int *index)
{
	while (*index < nr_markers) {
		const struct ktext_mark *mark = markers[*index].mark;
		bool found = false;

		for (; *index < nr_markers && markers[*index].mark == mark; ++*index)
			found |= markers[*index].sym.nr_copies;
		if (mark->should_have && !found)
			return mark;
	}
	return NULL;
}

static u64 marks_of(unsigned long addr)
{
	struct known *entry = known[hash_long(addr, ilog2(ARRAY_SIZE(known)))];
	size_t i;

	lockdep_assert_held(&ktext_lock);
	if (entry->addr == addr)
		return entry->marks;
	if (entry[1].addr == addr)
		return entry[1].marks;

	entry[1] = entry[0];
	*entry = (struct known){ .addr = addr };
	for (i = 0; i < nr_markers; i++)
		if (ktext_symbol_has(&markers[i].sym, addr - 1))
			entry->marks |= markers[i].mark->bit;
	return entry->marks;
}

/* The kernel finds a module's frame without ftrace's list, but not one in generated code. */
static bool may_pass(unsigned long ip)
{
	if (!ftrace_list_is_whole)
		ftrace_list_is_whole = ktext_ftrace_list_is_whole();
	return ftrace_list_is_whole || ktext_module_at(ip);
}

static unsigned int unwind_from_here(void)
{
	unsigned int nr = ktext_arch_unwind(NULL, frames, ARRAY_SIZE(frames), may_pass);
	unsigned int first = 0, i;

	for (i = 0; i < min_t(unsigned int, nr, OWN_FRAMES); i++) {
		if (ktext_taps_called_from(frames[i])) {
			first = i;
			break;
		}
	}
	nr = min_t(unsigned int, nr - first, KTEXT_STACK_DEPTH);
	memcpy(stack.entries, frames + first, nr * sizeof(*frames));
	return nr;
}

/* ktext's own frames are half of a stack, and a module's are the slowest to unwind. */
const struct ktext_stack *ktext_stack_take(struct ftrace_regs *regs)
{
	unsigned int i;

	ftrace_list_is_whole = false;
	stack.nr = ktext_arch_unwind(regs, stack.entries, KTEXT_STACK_DEPTH, may_pass);
	if (!stack.nr || !ktext_taps_called_from(stack.entries[0]))
		stack.nr = unwind_from_here();
	stack.marks = 0;
	for (i = 0; i < stack.nr; i++)
		stack.marks |= marks_of(stack.entries[i]);
	return &stack;
}
