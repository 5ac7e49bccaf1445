// SPDX-License-Identifier: GPL-2.0
/*
 * Finds why text changes, by asking each mechanism in turn whether the event is its own.
 * An event that none of them claims gets an operation whose cause is unknown.
 *
 * They go mostly by the stack. ftrace calls a hook when a function is entered, but not when it
 * returns, and ftrace's own code cannot be hooked at all. So a frame on the stack is how ktext
 * knows that a task is still inside a function.
 */

#include "track/cause.h"
#include "track/claim.h"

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
} known[256][2];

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
			entry->marks |= markers[i].bit;
	return entry->marks;
}

static unsigned int unwind_from_here(void)
{
	unsigned int nr = ktext_arch_unwind(NULL, frames, ARRAY_SIZE(frames));
	unsigned int first = 0, i;

	for (i = 0; i < min_t(unsigned int, nr, OWN_FRAMES); i++) {
		if (ktext_hooks_called_from(frames[i])) {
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

	stack.nr = ktext_arch_unwind(regs, stack.entries, KTEXT_STACK_DEPTH);
	if (!stack.nr || !ktext_hooks_called_from(stack.entries[0]))
		stack.nr = unwind_from_here();
	stack.marks = 0;
	for (i = 0; i < stack.nr; i++)
		stack.marks |= marks_of(stack.entries[i]);
	return &stack;
}

static struct ktext_op *find_writer(unsigned long addr, size_t len, struct ftrace_regs *regs)
{
	const struct ktext_mechanism *mechanism;
	const struct ktext_stack *stack;
	struct ktext_op *op;

	ktext_for_each_mechanism(mechanism) {
		op = mechanism->foretold ? mechanism->foretold(addr, regs) : NULL;
		if (op)
			return op;
	}
	stack = ktext_stack_take(regs);
	ktext_for_each_mechanism(mechanism) {
		op = mechanism->write ? mechanism->write(addr, len, stack) : NULL;
		if (op)
			return op;
	}
	op = ktext_op_prepare(KTEXT_CAUSE_UNKNOWN, KTEXT_ACTION_UPDATE, NULL, stack);
	ktext_kallsyms_name(op->subject, addr);
	return op;
}

struct ktext_op *ktext_cause_of_write_locked(unsigned long addr, size_t len,
					     struct ftrace_regs *regs)
{
	struct ktext_op *op = find_writer(addr, len, regs);

	ktext_op_publish(op);
	ktext_claims_offer(op);
	return op;
}

struct ktext_op *ktext_cause_of_write(unsigned long addr, size_t len, struct ftrace_regs *regs)
{
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	op = ktext_cause_of_write_locked(addr, len, regs);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	return op;
}

struct ktext_op *ktext_cause_of_birth(struct ktext_region *region, const struct ktext_stack *stack)
{
	const struct ktext_mechanism *mechanism;

	ktext_for_each_mechanism(mechanism) {
		struct ktext_op *op = mechanism->birth ? mechanism->birth(region, stack) : NULL;

		if (op)
			return op;
	}
	return ktext_op_prepare(KTEXT_CAUSE_UNKNOWN, KTEXT_ACTION_CREATE, NULL, stack);
}

bool ktext_cause_is_filling(const struct ktext_stack *stack)
{
	const struct ktext_mechanism *mechanism;

	ktext_for_each_mechanism(mechanism)
		if (mechanism->is_filling && mechanism->is_filling(stack))
			return true;
	return false;
}

void ktext_cause_of_flush(struct ftrace_regs *regs)
{
	const struct ktext_mechanism *mechanism;
	const struct ktext_stack *stack;

	if (ktext_op_add_flush())
		return;
	stack = ktext_stack_take(regs);
	ktext_for_each_mechanism(mechanism) {
		if (mechanism->is_inside && mechanism->is_inside(stack)) {
			ktext_op_keep_flush(mechanism->cause, stack);
			return;
		}
	}
}

struct ktext_op *ktext_op_for_death(enum ktext_cause cause, const struct ktext_region *region,
				    const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(cause, KTEXT_ACTION_DESTROY, NULL, stack);

	ktext_subject_from_region(op, region);
	ktext_op_set_asker(op, &region->asker);
	return op;
}

struct ktext_op *ktext_region_dies(struct ktext_region *region, const struct ktext_image *image,
				   const struct ktext_stack *stack)
{
	const struct ktext_mechanism *mechanism;
	struct ktext_op *op = NULL;

	ktext_for_each_mechanism(mechanism)
		if (!op && mechanism->death)
			op = mechanism->death(region, stack);
	if (!op)
		op = ktext_op_for_death(KTEXT_CAUSE_UNKNOWN, region, stack);
	ktext_region_remove(region, op, image);
	return op;
}

void ktext_subject_from_site(struct ktext_op *op, unsigned long site)
{
	const struct ktext_mechanism *mechanism;

	ktext_for_each_mechanism(mechanism)
		if (mechanism->name_site && mechanism->via == op->via)
			mechanism->name_site(op, site);
}

void ktext_subject_from_region(struct ktext_op *op, const struct ktext_region *region)
{
	if (region->origin)
		ktext_kallsyms_name(op->subject, region->origin);
	else
		strscpy(op->subject, *region->subject ? region->subject : region->name,
			sizeof(op->subject));
	/* A trampoline also goes by its symbol. */
	if (strchr(region->subject, '@'))
		strscpy(op->alias, region->name, sizeof(op->alias));
}

void ktext_subject_from_module(struct ktext_op *op, unsigned long addr)
{
	const struct module *mod = ktext_module_at(addr);

	if (mod)
		strscpy(op->subject, mod->name, sizeof(op->subject));
}

void ktext_subject_join(struct ktext_op *op, const char *owner, unsigned long function)
{
	size_t len = *owner ? scnprintf(op->subject, KTEXT_NAME_LEN + 1, "%s@", owner) : 0;

	if (ktext_kallsyms_name(op->subject + len, function))
		*strchrnul(op->subject + len, '+') = '\0';
	else if (len)
		op->subject[len - 1] = '\0';
}

bool ktext_subject_strip(struct ktext_op *op, const char *prefix)
{
	size_t len = str_has_prefix(op->subject, prefix);

	memmove(op->subject, op->subject + len, strlen(op->subject + len) + 1);
	return len;
}
