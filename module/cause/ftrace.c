// SPDX-License-Identifier: GPL-2.0
/*
 * ftrace, and the kprobes, BPF programs and livepatches that patch through it.
 * Its code cannot be hooked, but whoever writes while holding ftrace_lock is
 * ftrace, and the list of its users says on whose behalf.
 */

#include <linux/ftrace.h>
#include <linux/livepatch.h>

#include "cause/cause.h"
#include "kernel/imports.h"
#include "kernel/kallsyms.h"
#include "log/ring.h"
#include "serve/announce.h"
#include "track/region.h"
#include "track/task.h"

/* How many updates have come to their last flush. ftrace_lock guards it. */
static unsigned long nr_updates;

/* text_poke_finish(). Each update ends with a call to it, from one place. */
void ktext_hook_poke_finish(struct ftrace_regs *regs)
{
	unsigned long flags;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	if (ktext_stack_take()->marks & KTEXT_IN_FTRACE_FINISH)
		nr_updates++;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* klp_patch_object(obj) and __klp_unpatch_object(obj, nops_only), under klp_mutex. */
void ktext_hook_klp_object(struct ftrace_regs *regs)
{
#ifdef CONFIG_LIVEPATCH
	const struct klp_object *object = (void *)ktext_arg(regs, 0);
	const struct kobject *patch = object->kobj.parent;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	strscpy(ktext_notes()->livepatch, patch ? kobject_name(patch) : "", MODULE_NAME_LEN);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
#endif
}

/* The ftrace_ops that the update is for, if it is for one. */
static struct ftrace_ops *changing_ops(enum ktext_action *action)
{
	struct ftrace_ops *ops;

	*action = KTEXT_ACTION_DISABLE;
	if (*ktext_kernel.removed_ops)
		return *ktext_kernel.removed_ops;

	*action = KTEXT_ACTION_ENABLE;
	ktext_for_each_ftrace_ops(ops)
		if ((ops->flags & FTRACE_OPS_FL_ADDING) || !(ops->flags & FTRACE_OPS_FL_ENABLED))
			return ops;

	*action = KTEXT_ACTION_UPDATE;
	ktext_for_each_ftrace_ops(ops)
		if (ops->flags & FTRACE_OPS_FL_MODIFYING)
			return ops;
	return NULL;
}

static struct ktext_op *update_op(const struct ktext_stack *stack)
{
	unsigned long serial = nr_updates - !!(stack->marks & KTEXT_IN_FTRACE_FINISH);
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

/* All kprobes share one callback, and so do livepatches: what they are on says more. */
static void name_after_site(struct ktext_op *op, unsigned long site, u32 marks)
{
	struct ktext_notes *notes = ktext_notes();
	struct module *mod;

	op->named = true;
	if (op->via == KTEXT_VIA_KPROBE) {
		ktext_subject_join(op, "", site);
	} else if (op->via == KTEXT_VIA_LIVEPATCH) {
		ktext_subject_join(op, notes->livepatch, site);
	} else if (marks & KTEXT_IN_BPF_LINK) {
		ktext_subject_join(op, notes->attachment, site);
	} else if (op->via == KTEXT_VIA_MODULE && !op->object) {
		mod = ktext_module_at(site);
		if (mod)
			strscpy(op->subject, mod->name, sizeof(op->subject));
	}
}

struct ktext_op *ktext_ftrace_write(unsigned long addr, const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return NULL;
	op = update_op(stack);
	if (!op->named && !(stack->marks & (KTEXT_IN_FTRACE_ITSELF | KTEXT_IN_CALL_THUNKS)))
		name_after_site(op, addr, stack->marks);
	return op;
}

static void describe_trampoline(struct ktext_region *region, const struct ftrace_ops *ops)
{
	region->kind = KTEXT_REGION_FTRACE;
	strscpy(region->name, ktext_trampoline_name(ops), sizeof(region->name));
}

struct ktext_op *ktext_ftrace_birth(struct ktext_region *region, const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return NULL;
	op = update_op(stack);
	describe_trampoline(region, (struct ftrace_ops *)op->object);
	return op;
}

/* A trampoline is freed after the update that left it unused, with ftrace_lock still held. */
struct ktext_op *ktext_ftrace_death(void)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_FTRACE);

	return op && op->action == KTEXT_ACTION_DISABLE && op->serial + 1 == nr_updates ? op : NULL;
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

void __init ktext_ftrace_discover(void)
{
	struct ktext_region region = { .mapped = true };
	struct ftrace_ops *ops;

	ktext_for_each_ftrace_ops(ops) {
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
