// SPDX-License-Identifier: GPL-2.0
/*
 * kprobes that patch for themselves: the int3, the jump that replaces it, and
 * the slots that hold displaced instructions. Those at a function's entry go
 * through ftrace instead.
 */

#include <linux/kprobes.h>
#include <asm/text-patching.h>

#include "cause/cause.h"
#include "kernel/imports.h"
#include "kernel/kallsyms.h"
#include "kernel/memory.h"
#include "log/ring.h"
#include "track/region.h"
#include "track/task.h"

static struct ktext_op *prepare(enum ktext_action action, unsigned long probe,
				const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_KPROBE, action,
					       ktext_kernel.kprobe_mutex, stack);

	op->object = probe;
	ktext_kallsyms_name(op->subject, probe);
	return op;
}

/* arch_prepare_kprobe(p), and arch_prepare_optimized_kprobe(op), which starts with one. */
void ktext_hook_kprobe_prepare(struct ftrace_regs *regs)
{
	const struct kprobe *probe = (void *)ktext_arg(regs, 0);
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	ktext_notes()->probe = (unsigned long)probe->addr;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* A new page of slots is part of making the slot that needed it. */
static struct ktext_op *slot_op(const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_KPROBE);
	unsigned long probe = ktext_notes()->probe;

	if (op && op->action == KTEXT_ACTION_CREATE && op->object == probe && !op->sites)
		return op;
	return prepare(KTEXT_ACTION_CREATE, probe, stack);
}

static void describe_page(struct ktext_region *page)
{
	page->kind = KTEXT_REGION_KPROBE;
	page->flags |= KTEXT_REGION_CONTAINER;
	strscpy(page->name, "kprobe_insn_page", sizeof(page->name));
}

struct ktext_op *ktext_kprobe_birth(struct ktext_region *region, const struct ktext_stack *stack)
{
	if (!(stack->marks & KTEXT_IN_KPROBE_PREPARE))
		return NULL;
	describe_page(region);
	return slot_op(stack);
}

/* A page from the execmem cache is executable already, and an old one may have no name. */
static void claim_page(unsigned long slot, struct ktext_op *op)
{
	struct ktext_region *page = ktext_mapping_at(slot);

	if (!page || page->cache) {
		struct ktext_region new = { .mapped = true };
		struct ktext_image image = {};

		new.extent.start = PAGE_ALIGN_DOWN(slot);
		new.extent.end = new.extent.start + PAGE_SIZE;
		describe_page(&new);
		if (op)
			image = ktext_image_keep(new.extent.start, PAGE_SIZE);
		ktext_region_add(&new, op, &image);
	} else if (page->kind == KTEXT_REGION_OTHER) {
		describe_page(page);
		ktext_region_renamed(page);
	}
}

static void add_slot(unsigned long addr, size_t len, unsigned long probe, struct ktext_op *op)
{
	struct ktext_region slot = {
		.extent = { addr, addr + len },
		.kind = KTEXT_REGION_KPROBE,
		.origin = probe,
	};

	/* A plain slot has one instruction and a jump; a detour saves every register. */
	strscpy(slot.name, len > MAX_INSN_SIZE ? "kprobe_detour" : "kprobe_slot",
		sizeof(slot.name));
	claim_page(addr, op);
	ktext_region_add(&slot, op, NULL);
}

/* The optimiser works later, and the probe's slots remember for whom. */
static struct ktext_op *site_op(enum ktext_action action, unsigned long probe,
				const struct ktext_stack *stack)
{
	struct ktext_op *op = prepare(action, probe, stack);
	struct ktext_region *region;

	op->stepped = action == KTEXT_ACTION_UPDATE;
	if (!(stack->marks & KTEXT_IN_KPROBE_OPTIMIZER))
		return op;
	ktext_for_each_region(region) {
		if (region->origin == probe) {
			ktext_op_set_asker(op, &region->asker);
			break;
		}
	}
	return op;
}

struct ktext_op *ktext_kprobe_write(unsigned long addr, size_t len, const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (stack->marks & KTEXT_IN_KPROBE_JUMP)
		return site_op(KTEXT_ACTION_UPDATE, addr, stack);
	if (stack->marks & KTEXT_IN_KPROBE_ARM)
		return site_op(KTEXT_ACTION_ENABLE, addr, stack);
	if (stack->marks & KTEXT_IN_KPROBE_DISARM)
		return site_op(KTEXT_ACTION_DISABLE, addr, stack);
	if (!(stack->marks & KTEXT_IN_KPROBE_PREPARE))
		return NULL;

	op = slot_op(stack);
	add_slot(addr, len, op->object, op);
	return op;
}

void ktext_kprobe_slot_freed(unsigned long addr)
{
	struct ktext_region *slot;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	slot = ktext_region_at(addr);
	if (slot && slot->kind == KTEXT_REGION_KPROBE && !slot->mapped)
		ktext_region_remove(slot, ktext_cause_of_death(slot), NULL);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

#ifdef CONFIG_OPTPROBES
static void set_asker(const void *slot, const void *probe)
{
	struct ktext_region *region = ktext_region_at((unsigned long)slot);

	if (region && region->origin == (unsigned long)probe)
		region->asker = ktext_who_asks();
}

/*
 * Either function may be a clone with other arguments, and either may do nothing:
 * only a probe that is not queued and is in the other state gets queued.
 */
static void note_asker(const struct optimized_kprobe *probe, bool optimize)
{
	struct optimized_kprobe copy;
	unsigned long flags;

	if (!ktext_memory_read(&copy, (unsigned long)probe, sizeof(copy)) ||
	    (void *)copy.kp.pre_handler != ktext_kernel.aggr_pre_handler)
		return;
	if (copy.list.next != &probe->list || optimize == !!(copy.kp.flags & KPROBE_FLAG_OPTIMIZED))
		return;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	set_asker(copy.kp.ainsn.insn, copy.kp.addr);
	set_asker(copy.optinsn.insn, copy.kp.addr);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static void __init discover_detour(struct kprobe *probe)
{
	struct optimized_kprobe *op = container_of(probe, struct optimized_kprobe, kp);
	size_t template = ktext_kernel.detour_template_end - ktext_kernel.detour_template;

	if ((void *)probe->pre_handler == ktext_kernel.aggr_pre_handler && op->optinsn.insn)
		add_slot((unsigned long)op->optinsn.insn,
			 template + op->optinsn.size + JMP32_INSN_SIZE, (unsigned long)probe->addr,
			 NULL);
}
#else
static void note_asker(const void *probe, bool optimize)
{
}

static void __init discover_detour(struct kprobe *probe)
{
}
#endif

/* optimize_kprobe(p) */
void ktext_hook_kprobe_optimize(struct ftrace_regs *regs)
{
	note_asker((void *)ktext_arg(regs, 0), true);
}

/* unoptimize_kprobe(p, force) */
void ktext_hook_kprobe_unoptimize(struct ftrace_regs *regs)
{
	note_asker((void *)ktext_arg(regs, 0), false);
}

void __init ktext_kprobes_discover(void)
{
	struct hlist_head bucket;
	struct kprobe *probe;
	size_t i;

	rcu_read_lock();
	for (i = 0; i < ktext_kernel.kprobe_table_size; i++) {
		/* The size is a guess, and may take in some padding. */
		ktext_memory_read(&bucket, (unsigned long)&ktext_kernel.kprobe_table[i],
				  sizeof(bucket));
		hlist_for_each_entry_rcu(probe, &bucket, hlist) {
			if (!probe->ainsn.insn || kprobe_ftrace(probe))
				continue;
			add_slot((unsigned long)probe->ainsn.insn, probe->ainsn.tp_len,
				 (unsigned long)probe->addr, NULL);
			discover_detour(probe);
		}
	}
	rcu_read_unlock();
}
