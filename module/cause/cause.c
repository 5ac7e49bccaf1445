// SPDX-License-Identifier: GPL-2.0
/*
 * Finds why text changes, by asking each mechanism in turn whether the event is its own.
 * An event that is none of theirs gets an operation whose cause is unknown.
 */

#include "attach/claim.h"
#include "cause/cause.h"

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
	ktext_subject_set_symbol(op, KTEXT_SUBJECT_PLACE, addr);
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

void ktext_cause_of_flush(struct ftrace_regs *regs)
{
	const struct ktext_mechanism *mechanism;
	const struct ktext_stack *stack;

	if (ktext_op_add_flush())
		return;
	stack = ktext_stack_take(regs);
	mechanism = ktext_mechanism_around(stack, -1);
	if (mechanism)
		ktext_op_keep_flush(mechanism->cause, stack);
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
