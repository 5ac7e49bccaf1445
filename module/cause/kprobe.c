// SPDX-License-Identifier: GPL-2.0
/*
 * kprobes that patch for themselves. Such a probe has a slot, which holds the instruction
 * that its breakpoint displaces. A worker, the optimiser, may later replace the breakpoint
 * with a jump to a longer slot, which is called a detour. A probe at a function's entry
 * does none of this, and goes through ftrace.
 */

#include <linux/kprobes.h>

#include "cause/reports.h"
#include "kernel/memory.h"

static struct mutex *kprobe_mutex __ro_after_init;
/* Only a probe with this handler can be optimised. It is compared with, and never called. */
static void *aggr_pre_handler __ro_after_init;
static struct hlist_head *kprobe_table __initdata;

/* The address of the probe that the task is making a slot for. */
static struct ktext_notes probe_address = { sizeof(unsigned long) };

static struct ktext_mark in_prepare = { { "arch_prepare_kprobe",
					  "arch_prepare_optimized_kprobe" } };
static struct ktext_mark in_arm = { { "arch_arm_kprobe" } };
static struct ktext_mark in_disarm = { { "arch_disarm_kprobe" } };
/* These turn the breakpoint into a jump, or back. */
static struct ktext_mark in_jump = { { "arch_optimize_kprobes", "arch_unoptimize_kprobe",
				       "arch_unoptimize_kprobes" } };
static struct ktext_mark in_optimizer = { { "kprobe_optimizer", "kprobe_optimizer_thread" } };

static bool in_kprobes(const struct ktext_stack *stack)
{
	return ktext_holds(kprobe_mutex);
}

static void name_probed_site(struct ktext_op *op, unsigned long site)
{
	ktext_subject_join(op, "", site);
}

static struct ktext_op *prepare(enum ktext_action action, unsigned long probe,
				const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_KPROBE, action, kprobe_mutex, stack);

	op->object = probe;
	ktext_kallsyms_name(op->subject, probe);
	return op;
}

/* arch_prepare_kprobe(p), and arch_prepare_optimized_kprobe(op), which starts with one. */
static void probe_preparing(struct ftrace_regs *regs)
{
	const struct kprobe *probe = (void *)ktext_arg(regs, 0);

	*(unsigned long *)ktext_task_notes(&probe_address) = (unsigned long)probe->addr;
}

/* Making a new page of slots is part of making the slot that needed it. */
static struct ktext_op *slot_op(const struct ktext_stack *stack)
{
	unsigned long probe = *(unsigned long *)ktext_task_notes(&probe_address);
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_KPROBE);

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

static struct ktext_op *slot_page_born(struct ktext_region *region, const struct ktext_stack *stack)
{
	if (!ktext_stack_has(stack, &in_prepare))
		return NULL;
	describe_page(region);
	return slot_op(stack);
}

/*
 * Makes sure that the page of @slot is a region with its name. A page from the execmem cache
 * was executable already, and so had no birth. One that is older than ktext has no name.
 */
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

static void add_slot(struct ktext_range extent, unsigned long probe, struct ktext_op *op)
{
	struct ktext_region slot = { .extent = extent,
				     .kind = KTEXT_REGION_KPROBE,
				     .origin = probe };
	bool detour = extent.end - extent.start > ktext_arch.slot_max;

	if (ktext_range_is_empty(extent))
		return;
	strscpy(slot.name, detour ? "kprobe_detour" : "kprobe_slot", sizeof(slot.name));
	claim_page(extent.start, op);
	ktext_region_add(&slot, op, NULL);
}

/* The optimiser works some time after it is asked, and the probe's slots remember by whom. */
static struct ktext_op *site_op(enum ktext_action action, unsigned long probe,
				const struct ktext_stack *stack)
{
	struct ktext_op *op = prepare(action, probe, stack);
	struct ktext_region *region;

	op->stepped = action == KTEXT_ACTION_UPDATE;
	if (!ktext_stack_has(stack, &in_optimizer))
		return op;
	ktext_for_each_region(region) {
		if (region->origin == probe) {
			ktext_op_set_asker(op, &region->asker);
			break;
		}
	}
	return op;
}

static struct ktext_op *kprobe_writes(unsigned long addr, size_t len,
				      const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (ktext_stack_has(stack, &in_jump))
		return site_op(KTEXT_ACTION_UPDATE, addr, stack);
	if (ktext_stack_has(stack, &in_arm))
		return site_op(KTEXT_ACTION_ENABLE, addr, stack);
	if (ktext_stack_has(stack, &in_disarm))
		return site_op(KTEXT_ACTION_DISABLE, addr, stack);
	if (!ktext_stack_has(stack, &in_prepare))
		return NULL;

	op = slot_op(stack);
	add_slot((struct ktext_range){ addr, addr + len }, op->object, op);
	return op;
}

/* A page that is older than ktext, and has had no slot since, is known only by the lock. */
static struct ktext_op *slot_dies(const struct ktext_region *region,
				  const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (region->kind != KTEXT_REGION_KPROBE &&
	    (region->kind != KTEXT_REGION_OTHER || !in_kprobes(stack)))
		return NULL;
	op = ktext_op_for_death(KTEXT_CAUSE_KPROBE, region, stack);
	/* A slot's asker is the optimiser's. Another worker that frees it has its own reasons. */
	if (!ktext_stack_has(stack, &in_optimizer))
		op->asker = (struct ktext_who){};
	return op;
}

void ktext_kprobe_slot_freed(unsigned long addr)
{
	struct ktext_region *slot;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	slot = ktext_region_at(addr);
	if (slot && slot->kind == KTEXT_REGION_KPROBE && !slot->mapped)
		ktext_region_dies(slot, NULL);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static __maybe_unused void set_asker(struct ktext_range slot, const void *probe)
{
	struct ktext_region *region = ktext_region_at(slot.start);

	if (region && region->origin == (unsigned long)probe)
		region->asker = ktext_who_asks();
}

/*
 * The hooked function may be a clone with other arguments, and it may do nothing: it queues
 * a probe for the optimiser only if that is not queued yet, and is in the other state.
 */
static void note_asker(unsigned long arg, bool optimize)
{
#ifdef CONFIG_OPTPROBES
	struct optimized_kprobe copy;

	if (!ktext_memory_read(&copy, arg, sizeof(copy)) ||
	    (void *)copy.kp.pre_handler != aggr_pre_handler ||
	    copy.list.next != &((struct optimized_kprobe *)arg)->list ||
	    optimize == !!(copy.kp.flags & KPROBE_FLAG_OPTIMIZED))
		return;
	set_asker(ktext_arch_kprobe_slot(&copy.kp), copy.kp.addr);
	set_asker(ktext_arch_kprobe_detour(&copy.kp), copy.kp.addr);
#endif
}

/* optimize_kprobe(p) */
static void probe_optimizing(struct ftrace_regs *regs)
{
	note_asker(ktext_arg(regs, 0), true);
}

/* unoptimize_kprobe(p, force) */
static void probe_unoptimizing(struct ftrace_regs *regs)
{
	note_asker(ktext_arg(regs, 0), false);
}

static struct ktext_import imports[] __initdata = { KTEXT_IMPORT("kprobe_table", kprobe_table),
						    KTEXT_IMPORT("kprobe_mutex", kprobe_mutex),
						    KTEXT_IMPORT("aggr_pre_handler",
								 aggr_pre_handler),
						    {} };

static void __init discover_slots(void)
{
	/* The table has a power of two of buckets, and some padding may follow it. */
	struct ktext_range table = imports[0].sym.copies[0];
	size_t i, nr = rounddown_pow_of_two((table.end - table.start) / sizeof(*kprobe_table));
	struct hlist_head bucket;
	struct kprobe *probe;

	rcu_read_lock();
	for (i = 0; i < nr; i++) {
		ktext_memory_read(&bucket, (unsigned long)&kprobe_table[i], sizeof(bucket));
		hlist_for_each_entry_rcu(probe, &bucket, hlist) {
			if (kprobe_ftrace(probe))
				continue;
			add_slot(ktext_arch_kprobe_slot(probe), (unsigned long)probe->addr, NULL);
			if ((void *)probe->pre_handler == aggr_pre_handler)
				add_slot(ktext_arch_kprobe_detour(probe),
					 (unsigned long)probe->addr, NULL);
		}
	}
	rcu_read_unlock();
}

#define OPTIMIZER (KTEXT_HOOK_OPTIONAL | KTEXT_HOOK_IF(IS_ENABLED(CONFIG_OPTPROBES)))

static struct ktext_hook hooks[] = {
	KTEXT_HOOK("arch_prepare_kprobe", probe_preparing, "targets of kprobe slots",
		   KTEXT_HOOK_OPTIONAL),
	KTEXT_HOOK("arch_prepare_optimized_kprobe", probe_preparing, "targets of kprobe detours",
		   OPTIMIZER),
	KTEXT_HOOK("optimize_kprobe", probe_optimizing, "who had a kprobe optimised",
		   OPTIMIZER | KTEXT_HOOK_CLONES),
	KTEXT_HOOK("unoptimize_kprobe", probe_unoptimizing, "who had a kprobe unoptimised",
		   OPTIMIZER | KTEXT_HOOK_CLONES),
	{}
};

static struct ktext_mark *const marks[] = { &in_prepare, &in_arm,	&in_disarm,
					    &in_jump,	 &in_optimizer, NULL };

DEFINE_KTEXT_MECHANISM(kprobe) = {
	.imports = imports,
	.hooks = hooks,
	.marks = marks,
	.notes = &probe_address,
	.write = kprobe_writes,
	.birth = slot_page_born,
	.death = slot_dies,
	.discover_contents = discover_slots,
	.via = KTEXT_VIA_KPROBE,
	.cause = KTEXT_CAUSE_KPROBE,
	.is_inside = in_kprobes,
	.name_site = name_probed_site,
};
