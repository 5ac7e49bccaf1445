// SPDX-License-Identifier: GPL-2.0
/*
 * ftrace, through which kprobes, BPF programs and livepatches patch too. Its own code
 * cannot be hooked. But any write by the holder of ftrace_lock is ftrace's, and the flags
 * on its list of users say for which of them.
 */

#include "cause/reports.h"

static struct {
	struct ftrace_ops __rcu **list;
	struct ftrace_ops *list_end;
	struct ftrace_ops **removed;
} users __ro_after_init;

/* This needs ftrace_lock. */
#define for_each_user(ops)                                                  \
	for (ops = rcu_dereference_raw(*users.list); ops != users.list_end; \
	     ops = rcu_dereference_raw(ops->next))

static struct ktext_mark in_last_flush = { { "ftrace_arch_code_modify_post_process" } };
/* These write to ftrace's own callers, or in front of them, and not to a traced function. */
static struct ktext_mark in_own_code = { { "ftrace_update_ftrace_func",
					   "arch_ftrace_update_trampoline",
					   "callthunks_translate_call_dest" } };

/* How many updates have come to their last flush. ftrace_lock guards it. */
static unsigned long nr_updates;

void ktext_ftrace_flushing(void)
{
	unsigned long flags;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	if (ktext_stack_has(ktext_stack_take(), &in_last_flush))
		nr_updates++;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* The ftrace_ops that the update is for, if it is for one. */
static struct ftrace_ops *changing_ops(enum ktext_action *action)
{
	struct ftrace_ops *ops;

	*action = KTEXT_ACTION_DISABLE;
	if (*users.removed)
		return *users.removed;

	*action = KTEXT_ACTION_ENABLE;
	for_each_user(ops)
		if ((ops->flags & FTRACE_OPS_FL_ADDING) || !(ops->flags & FTRACE_OPS_FL_ENABLED))
			return ops;

	*action = KTEXT_ACTION_UPDATE;
	for_each_user(ops)
		if (ops->flags & FTRACE_OPS_FL_MODIFYING)
			return ops;
	return NULL;
}

static struct ktext_op *update_op(const struct ktext_stack *stack)
{
	unsigned long serial = nr_updates - ktext_stack_has(stack, &in_last_flush);
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_FTRACE);
	enum ktext_action action;
	struct ftrace_ops *ops = changing_ops(&action);

	if (op && op->serial == serial && op->object == (unsigned long)ops && op->action == action)
		return op;

	op = ktext_op_prepare(KTEXT_CAUSE_FTRACE, action, ktext_kernel.ftrace_lock, stack);
	op->stepped = true;
	op->serial = serial;
	op->object = (unsigned long)ops;
	/* With a pid filter, func is a wrapper. */
	if (ops)
		ktext_kallsyms_name(op->subject, (unsigned long)(ops->saved_func ?: ops->func));
	return op;
}

static struct ktext_op *ftrace_writes(unsigned long addr, size_t len,
				      const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return NULL;
	op = update_op(stack);
	/* All kprobes share one callback, and so do livepatches, so the site says more. */
	if (!op->named && !ktext_stack_has(stack, &in_own_code)) {
		op->named = true;
		ktext_subject_from_site(op, addr);
	}
	return op;
}

static void describe_trampoline(struct ktext_region *region, const struct ftrace_ops *ops)
{
	region->kind = KTEXT_REGION_FTRACE;
	strscpy(region->name, ktext_trampoline_name(ops), sizeof(region->name));
}

static struct ktext_op *trampoline_born(struct ktext_region *region,
					const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return NULL;
	op = update_op(stack);
	describe_trampoline(region, (struct ftrace_ops *)op->object);
	return op;
}

/* A trampoline is freed just after the update that left it unused, and as part of it. */
static struct ktext_op *trampoline_dies(const struct ktext_region *region,
					const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_FTRACE);

	if (region->kind != KTEXT_REGION_FTRACE)
		return NULL;
	if (op && op->action == KTEXT_ACTION_DISABLE && op->serial + 1 == nr_updates)
		return op;
	return ktext_op_for_death(KTEXT_CAUSE_FTRACE, region, stack);
}

void ktext_ftrace_trampoline_sized(unsigned long addr, size_t size)
{
	struct ktext_region *region;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = ktext_region_at(addr);
	if (region && region->kind == KTEXT_REGION_FTRACE && region->code.start == addr &&
	    addr + size < region->code.end) {
		region->code.end = addr + size;
		ktext_region_renamed(region);
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static void __init discover_trampolines(void)
{
	struct ktext_region region = { .mapped = true };
	struct ftrace_ops *ops;

	for_each_user(ops) {
		if (!(ops->flags & FTRACE_OPS_FL_ALLOC_TRAMP) || !ops->trampoline)
			continue;
		region.code.start = ops->trampoline;
		region.code.end = ops->trampoline + ops->trampoline_size;
		region.extent.start = region.code.start;
		region.extent.end = PAGE_ALIGN(region.code.end);
		describe_trampoline(&region, ops);
		ktext_region_add(&region, NULL, NULL);
	}
}

static struct ktext_import imports[] __initdata = { KTEXT_IMPORT("ftrace_ops_list", users.list),
						    KTEXT_IMPORT("ftrace_list_end", users.list_end),
						    KTEXT_IMPORT("removed_ops", users.removed),
						    {} };

static struct ktext_mark *const marks[] = { &in_last_flush, &in_own_code, NULL };

DEFINE_KTEXT_MECHANISM(ftrace) = {
	.imports = imports,
	.marks = marks,
	.write = ftrace_writes,
	.birth = trampoline_born,
	.death = trampoline_dies,
	.discover_mappings = discover_trampolines,
};
