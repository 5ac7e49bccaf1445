// SPDX-License-Identifier: GPL-2.0
/* Asks each mechanism in turn whether an event is its own. What none claims is unknown. */

#include "cause/cause.h"
#include "kernel/imports.h"
#include "kernel/kallsyms.h"
#include "log/ring.h"
#include "track/region.h"

static struct ktext_op *unknown_write(unsigned long addr, const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_UNKNOWN, KTEXT_ACTION_UPDATE, NULL,
					       stack);

	op->stepped = stack->marks & KTEXT_IN_BATCH;
	ktext_kallsyms_name(op->subject, addr);
	return op;
}

struct ktext_op *ktext_cause_of_write(unsigned long addr, size_t len)
{
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	/* Where a hook has foretold the address, there is no need to unwind. */
	op = ktext_static_call_write() ?: ktext_bpf_expected_write(addr);
	if (!op) {
		const struct ktext_stack *stack = ktext_stack_take();

		op = ktext_ftrace_write(addr, stack);
		op = op ?: ktext_kprobe_write(addr, len, stack);
		op = op ?: ktext_bpf_write(addr, stack);
		op = op ?: ktext_module_write(addr, stack);
		op = op ?: unknown_write(addr, stack);
	}
	ktext_op_publish(op);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	return op;
}

struct ktext_op *ktext_cause_of_birth(struct ktext_region *region, const struct ktext_stack *stack)
{
	struct ktext_op *op;

	op = ktext_ftrace_birth(region, stack);
	op = op ?: ktext_kprobe_birth(region, stack);
	op = op ?: ktext_bpf_birth(region, stack);
	op = op ?: ktext_module_birth(region, stack);
	return op ?: ktext_op_prepare(KTEXT_CAUSE_UNKNOWN, KTEXT_ACTION_CREATE, NULL, stack);
}

struct ktext_op *ktext_cause_of_death(const struct ktext_region *region)
{
	struct ktext_op *op = region->kind == KTEXT_REGION_FTRACE ? ktext_ftrace_death() : NULL;
	enum ktext_cause cause = KTEXT_CAUSE_UNKNOWN;
	const struct ktext_stack *stack;

	if (op)
		return op;

	stack = ktext_stack_take();
	if (region->kind == KTEXT_REGION_FTRACE)
		cause = KTEXT_CAUSE_FTRACE;
	else if (region->kind == KTEXT_REGION_BPF)
		cause = KTEXT_CAUSE_BPF;
	else if (region->kind == KTEXT_REGION_KPROBE || ktext_holds(ktext_kernel.kprobe_mutex))
		cause = KTEXT_CAUSE_KPROBE;
	else
		op = ktext_module_death(region, stack);
	op = op ?: ktext_op_prepare(cause, KTEXT_ACTION_DESTROY, NULL, stack);

	if (region->origin)
		ktext_kallsyms_name(op->subject, region->origin);
	else if (*region->program || *region->name)
		strscpy(op->subject, *region->program ? region->program : region->name,
			sizeof(op->subject));
	/* A slot's asker is the optimiser's. Another worker that frees it has its own reasons. */
	if (region->kind != KTEXT_REGION_KPROBE || (stack->marks & KTEXT_IN_KPROBE_OPTIMIZER))
		ktext_op_set_asker(op, &region->asker);
	return op;
}

bool ktext_subject_strip(struct ktext_op *op, const char *prefix)
{
	size_t len = str_has_prefix(op->subject, prefix);

	memmove(op->subject, op->subject + len, strlen(op->subject + len) + 1);
	return len;
}

void ktext_subject_join(struct ktext_op *op, const char *owner, unsigned long function)
{
	size_t len = *owner ? scnprintf(op->subject, MODULE_NAME_LEN + 1, "%s@", owner) : 0;

	if (ktext_kallsyms_name(op->subject + len, function))
		*strchrnul(op->subject + len, '+') = '\0';
	else if (len)
		op->subject[len - 1] = '\0';
}
