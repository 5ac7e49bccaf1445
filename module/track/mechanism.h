/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mechanism is one of the kernel's ways to change its text, such as kprobes. Each has a
 * file that defines a struct ktext_mechanism, and a line in main.c. The engine in
 * track/ knows them only through this structure.
 *
 * With the ITS mitigation, the kernel may build a thunk for each indirect call in a module, and
 * flushes every CPU's TLB twice for each. So that loading interrupts the CPUs little, ktext keeps
 * each call through a pointer to one place, which is why some small functions are noinline.
 */
#ifndef KTEXT_TRACK_MECHANISM_H
#define KTEXT_TRACK_MECHANISM_H

#include "kernel/imports.h"
#include "track/types.h"

struct ktext_clue;

enum ktext_tap_flags {
	/* Only names depend on it, so without it ktext loads, with reduced coverage. */
	KTEXT_TAP_OPTIONAL = BIT(0),
	/* This kernel's configuration has no such function. See KTEXT_TAP_IF(). */
	KTEXT_TAP_ABSENT = BIT(1),
	/* Some kernels have another function in its place, which has the same handler. */
	KTEXT_TAP_VARIANT = BIT(2),
	/* Its own file calls it, and so may call a part that the compiler has split off. */
	KTEXT_TAP_LOCAL = BIT(3),
	/* Its handler distrusts the arguments, so it can watch the function's clones too. */
	KTEXT_TAP_CLONES = BIT(4),
	/* It, or a variant of it, must fire when ktext patches its own text at load. */
	KTEXT_TAP_PROVEN = BIT(5),
	/* It, or a variant of it, must fire when ftrace makes a trampoline for ktext. */
	KTEXT_TAP_SEES_TRAMPOLINE = BIT(6),
	/* It is on the path of every write, and so goes through ktext_tramp_text_poke. */
	KTEXT_TAP_WRITES = BIT(7),
	/* Its handler is called without ktext_lock, as it is hot or has much to copy. */
	KTEXT_TAP_UNLOCKED = BIT(8),
	/* Its handler only takes notes, which it does from the moment that it is registered. */
	KTEXT_TAP_EARLY = BIT(9),
};

#define KTEXT_TAP_IF(configured) ((configured) ? 0 : KTEXT_TAP_ABSENT)

typedef void (*ktext_handler_t)(struct ftrace_regs *regs);

/**
 * struct ktext_tap - an ftrace callback at the entry to a function of the kernel
 * @sym: the function
 * @handler: gets the registers. It runs with preemption disabled and, unless the tap is
 *           KTEXT_TAP_UNLOCKED, under ktext_lock. It may not sleep, patch text or call
 *           a tapped function.
 * @purpose: what ktext does not know without it, as "ktextctl status" shows that
 * @flags: enum ktext_tap_flags
 * @accepts: if set, it is asked during the proof whether the arguments are fit for @handler
 * @active: every call to the function reaches the handler
 * @fired: the address that ftrace has reported a call from during the load, or 0
 * @link: in the list of all taps
 */
struct ktext_tap {
	struct ktext_symbol sym;
	ktext_handler_t handler;
	const char *purpose;
	unsigned int flags;
	bool (*accepts)(struct ftrace_regs *regs);
	bool active;
	unsigned long fired;
	struct list_head link;
};

/* Its other arguments are the next members, in their order. */
#define KTEXT_TAP(function, ...)          \
	{                                 \
		{ function }, __VA_ARGS__ \
	}

static __always_inline unsigned long ktext_arg(struct ftrace_regs *regs, unsigned int n)
{
	return ftrace_regs_get_argument(regs, n);
}

/*
 * A mark is on a stack that has a frame of any of its functions. Any of them may be
 * missing or inlined, so most marks have several. If a kernel @should_have one and has none,
 * its coverage lacks the @purpose.
 */
struct ktext_mark {
	const char *functions[8];
	const char *purpose;
	bool should_have;
	u64 bit;
};

static inline bool ktext_stack_has(const struct ktext_stack *stack, const struct ktext_mark *mark)
{
	return stack->marks & mark->bit;
}

/*
 * Room in each task for arguments that a tap saw on the task's way to a patch. Such notes
 * go stale without notice, so believe them only while a mark or a held lock shows that
 * the task is still inside. They start out zeroed.
 */
struct ktext_notes {
	size_t size;
	size_t offset;
};

/*
 * The steps of the load. The first two may sleep, and take ktext_lock for one region at a time.
 * They run under ftrace_lock and ktext_patching_lock(), but mappings may come and go meanwhile.
 */
enum ktext_stage {
	KTEXT_STAGE_MAPPINGS, /* adds the older regions that have pages of their own */
	KTEXT_STAGE_CONTENTS, /* adds those that lie in other regions' pages */
	KTEXT_STAGE_START, /* the taps work, and no lock is held */
	KTEXT_NR_STAGES
};

typedef void (*ktext_stage_fn)(void);

/**
 * struct ktext_mechanism - any member may be left out
 * @imports: unexported symbols that it needs, ended by {}
 * @taps: ended by {}
 * @shortcut: the ftrace callback for the taps with KTEXT_TAP_WRITES. It settles what is too hot for
 *            a handler, and passes all else to ktext_taps_dispatch().
 * @marks: ended by NULL
 * @notes: with the size that it needs
 * @foretold: like @write, for a write that a tap has announced. It is asked first, which
 *            saves unwinding the stack.
 * @write: the operation that the current task's write is part of
 * @birth: the operation that makes @region executable. It also describes @region.
 * @death: the operation that frees @region
 * @executable: these pages are about to turn so. It comes before @birth, and without ktext_lock.
 * @is_filling: whether the memory being made executable is unfinished, cannot run yet,
 *              and will be made executable again when it is done
 * @at_load: a function for each enum ktext_stage
 * @via: what other mechanisms' operations say when it was this one that used them
 * @cause: of its own operations, which get no such @via
 * @is_inside: whether the current task is inside this mechanism
 * @name_site: describes an operation with this @via. It is called with a @site of 0 as the
 *             operation starts, and again with the first site that it patches.
 * @clues: a bit for each type of clue that @scan takes, among them the homes of its attachments
 * @scan: reports the attachments that @clue leads to, or for NULL all that it has, as
 *        attachment.h says. It may sleep.
 *
 * Unless they say otherwise, the functions are called under ktext_lock, in the order of main.c.
 * Those that return an operation return NULL for what is not their mechanism's.
 */
struct ktext_mechanism {
	struct ktext_import *imports;
	struct ktext_tap *taps;
	ftrace_func_t shortcut;
	struct ktext_mark *const *marks;
	struct ktext_notes *notes;

	struct ktext_op *(*foretold)(unsigned long addr, struct ftrace_regs *regs);
	struct ktext_op *(*write)(unsigned long addr, size_t len, const struct ktext_stack *stack);
	struct ktext_op *(*birth)(struct ktext_region *region, const struct ktext_stack *stack);
	struct ktext_op *(*death)(const struct ktext_region *region,
				  const struct ktext_stack *stack);
	void (*executable)(struct ktext_range pages);
	bool (*is_filling)(const struct ktext_stack *stack);
	ktext_stage_fn at_load[KTEXT_NR_STAGES];

	enum ktext_via via;
	enum ktext_cause cause;
	bool (*is_inside)(const struct ktext_stack *stack);
	void (*name_site)(struct ktext_op *op, unsigned long site);

	unsigned int clues;
	void (*scan)(const struct ktext_clue *clue);
};

#define DECLARE_KTEXT_MECHANISM(name) extern const struct ktext_mechanism ktext_##name##_mechanism
/* It may point to __init functions and data, which the engine uses only at load. */
#define DEFINE_KTEXT_MECHANISM(name)   \
	DECLARE_KTEXT_MECHANISM(name); \
	const struct ktext_mechanism ktext_##name##_mechanism __refconst

/* All of them, ended by NULL. */
extern const struct ktext_mechanism *ktext_mechanisms[];

#define ktext_for_each_mechanism(m) for (int m##_i = 0; (m = ktext_mechanisms[m##_i]); m##_i++)

/* For the load: gives each mechanism's marks their bits, and wants their functions. */
int ktext_stack_want(void);

/* The next mark from *@index on that the kernel should have and has not, or NULL. */
const struct ktext_mark *ktext_marks_next_missing(unsigned int *index);

/* The current task's stack, from the tap that got @regs. It lasts while ktext_lock is held. */
const struct ktext_stack *ktext_stack_take(struct ftrace_regs *regs);

#endif
