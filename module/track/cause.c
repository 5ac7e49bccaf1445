// SPDX-License-Identifier: GPL-2.0
/*
 * Finds why text changes, by asking each mechanism in turn whether the event is its own.
 * An event that none of them claims gets an operation whose cause is unknown.
 */

#include "track/cause.h"

static struct ktext_op *find_writer(unsigned long addr, size_t len)
{
	const struct ktext_mechanism *mechanism;
	const struct ktext_stack *stack;
	struct ktext_op *op;

	ktext_for_each_mechanism(mechanism) {
		op = mechanism->foretold ? mechanism->foretold(addr) : NULL;
		if (op)
			return op;
	}
	stack = ktext_stack_take();
	ktext_for_each_mechanism(mechanism) {
		op = mechanism->write ? mechanism->write(addr, len, stack) : NULL;
		if (op)
			return op;
	}
	op = ktext_op_prepare(KTEXT_CAUSE_UNKNOWN, KTEXT_ACTION_UPDATE, NULL, stack);
	ktext_kallsyms_name(op->subject, addr);
	return op;
}

struct ktext_op *ktext_cause_of_write(unsigned long addr, size_t len)
{
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	op = find_writer(addr, len);
	ktext_op_publish(op);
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

struct ktext_op *ktext_op_for_death(enum ktext_cause cause, const struct ktext_region *region,
				    const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(cause, KTEXT_ACTION_DESTROY, NULL, stack);

	ktext_subject_from_region(op, region);
	ktext_op_set_asker(op, &region->asker);
	return op;
}

struct ktext_op *ktext_region_dies(struct ktext_region *region, const struct ktext_image *image)
{
	const struct ktext_stack *stack = ktext_stack_take();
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
		strscpy(op->subject, *region->program ? region->program : region->name,
			sizeof(op->subject));
}

void ktext_subject_from_module(struct ktext_op *op, unsigned long addr)
{
	const struct module *mod = ktext_module_at(addr);

	if (mod)
		strscpy(op->subject, mod->name, sizeof(op->subject));
}

void ktext_subject_join(struct ktext_op *op, const char *owner, unsigned long function)
{
	size_t len = *owner ? scnprintf(op->subject, MODULE_NAME_LEN + 1, "%s@", owner) : 0;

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
