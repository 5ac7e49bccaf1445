// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinds the current task's stack. ORC takes hundreds of instructions for each frame, but only a
 * few stacks ever lead to a patch, so those are remembered. A return address tells the size of its
 * function's frame, and so where the next one lies. A stack is therefore a known one if each of
 * that one's return addresses is in its old place.
 *
 * A function with a frame pointer may have a frame of any size, so the copy of that pointer which a
 * callee has saved must be as it was too. The outermost frame of a system call always varies, but
 * its return address is just below the user's registers. A stack is not remembered if a tracer has
 * replaced one of its addresses, or if it has code that may be unloaded.
 */

#include <linux/ftrace.h>
#include <linux/sched/task_stack.h>
#include <asm/unwind.h>

#include "cpu/arch.h"

#define NR_KNOWN 16
#define KNOWN_DEPTH 32
#define OUTERMOST 0
#define NR_POINTERS 8

struct known_stack {
	unsigned int nr;
	unsigned long frames[KNOWN_DEPTH];
	u16 places[KNOWN_DEPTH]; /* how many words up to and including each, or OUTERMOST */
	/* Where each frame pointer is saved and what it holds, in words from the stack pointer. */
	unsigned int nr_pointers;
	struct frame_pointer {
		u16 saved, value;
	} pointers[NR_POINTERS];
};

/* The caller's lock guards these. */
static struct known_stack known[NR_KNOWN], newest;
static unsigned int nr_remembered;

static unsigned long *outermost_place(void)
{
	return (unsigned long *)task_pt_regs(current) - 1;
}

static bool is_at(const struct known_stack *stack, const unsigned long *sp)
{
	const unsigned long *top = outermost_place();
	unsigned int i;

	for (i = 1; i < stack->nr; i++) {
		const unsigned long *place = stack->places[i] == OUTERMOST ?
						     top :
						     sp + stack->places[i] - 1;

		if (place > top || READ_ONCE_NOCHECK(*place) != stack->frames[i])
			return false;
	}
	for (i = 0; i < stack->nr_pointers; i++)
		if (READ_ONCE_NOCHECK(sp[stack->pointers[i].saved]) !=
		    (unsigned long)(sp + stack->pointers[i].value))
			return false;
	return true;
}

static const struct known_stack *recall(const struct pt_regs *regs)
{
	const struct known_stack *stack;

	if (!object_is_on_stack((void *)regs->sp))
		return NULL;
	for (stack = known; stack < known + NR_KNOWN; stack++)
		if (stack->frames[0] == regs->ip && is_at(stack, (void *)regs->sp))
			return stack;
	return NULL;
}

/* Looks for the frame pointer @bp in the frames that the newest stack has so far. */
static __maybe_unused bool note_pointer(const unsigned long *sp, const unsigned long *bp)
{
	unsigned int saved = newest.places[newest.nr - 1];

	while (newest.nr_pointers < NR_POINTERS && saved--) {
		if (READ_ONCE_NOCHECK(sp[saved]) == (unsigned long)bp) {
			newest.pointers[newest.nr_pointers++] = (struct frame_pointer){ saved,
											bp - sp };
			return true;
		}
	}
	return false;
}

/* Adds the frame at @state to the newest stack. @bp is that of the frame before. */
static bool note_frame(const struct unwind_state *state, const struct pt_regs *start,
		       unsigned long bp)
{
#ifdef CONFIG_UNWINDER_ORC
	unsigned long *place = (unsigned long *)state->sp - 1;
	bool is_outermost = place == outermost_place();
	bool varies = (unsigned long)place == bp + sizeof(long);

	if (newest.nr == KNOWN_DEPTH || state->regs || state->ip >= MODULES_VADDR ||
	    !object_is_on_stack(place) || READ_ONCE_NOCHECK(*place) != state->ip ||
	    (varies && !is_outermost && !note_pointer((void *)start->sp, (void *)bp)))
		return false;
	newest.places[newest.nr] = is_outermost ? OUTERMOST :
						  (state->sp - start->sp) / sizeof(long);
	newest.frames[newest.nr++] = state->ip;
#endif
	return IS_ENABLED(CONFIG_UNWINDER_ORC);
}

/*
 * The kernel searches ftrace's list of users for each address that is in neither vmlinux nor a
 * module, and a module may have damaged that list. So this does without stack_trace_save() and
 * unwind_get_return_address(), which search it for the user's address at the end of every stack.
 */
unsigned int ktext_arch_unwind(struct ftrace_regs *regs, unsigned long *frames, unsigned int max,
			       bool (*may_pass)(unsigned long ip))
{
	struct pt_regs start = { .cs = __KERNEL_CS };
	const struct known_stack *stack;
	struct unwind_state state;
	bool is_plain = regs;
	unsigned int nr = 0;
	unsigned long bp;

	if (regs) {
		/* Beside the arguments, ftrace has saved the ip, the sp and the bp. */
		const struct pt_regs *saved = (const struct pt_regs *)regs;

		/* The tapped function has no frame pointer yet, so only ORC can start in it. */
		if (!IS_ENABLED(CONFIG_UNWINDER_ORC))
			return 0;
		stack = recall(saved);
		if (stack && stack->nr <= max) {
			memcpy(frames, stack->frames, stack->nr * sizeof(*frames));
			return stack->nr;
		}
		start.ip = saved->ip;
		start.sp = saved->sp;
		start.bp = saved->bp;
		frames[nr++] = start.ip;
		newest.frames[0] = start.ip;
		newest.nr = 1;
		newest.nr_pointers = 0;
	}
	bp = start.bp;
	unwind_start(&state, current, regs ? &start : NULL, NULL);
	while (nr < max && !unwind_done(&state) && state.ip >= __START_KERNEL_map) {
		frames[nr++] = state.ip;
		is_plain = is_plain && note_frame(&state, &start, bp);
		if (IS_ENABLED(CONFIG_UNWINDER_ORC) && state.ip >= MODULES_VADDR &&
		    !may_pass(state.ip))
			break;
		bp = (unsigned long)state.bp;
		unwind_next_frame(&state);
	}
	if (is_plain && nr > 1 && nr < max && !unwind_error(&state))
		known[nr_remembered++ % NR_KNOWN] = newest;
	return nr;
}
