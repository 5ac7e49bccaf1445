// SPDX-License-Identifier: GPL-2.0
/*
 * kprobes that patch for themselves. Such a probe has a slot, which holds the instruction
 * that its breakpoint displaces. A worker, the optimiser, may later replace the breakpoint
 * with a jump to a longer slot, which is called a detour. A probe at a function's entry
 * does none of this, and goes through ftrace.
 */

#include <linux/kprobes.h>

#include "attach/scans.h"
#include "cause/cause.h"

/* The probe that the task may be making a slot for. */
static struct ktext_notes prepared_probe = { sizeof(struct kprobe *) };

static struct ktext_mark in_prepare = {
	{ "arch_prepare_kprobe", "arch_prepare_optimized_kprobe" },
	"new kprobe slots",
	true,
};
static struct ktext_mark in_arm = {
	{ "arch_arm_kprobe" },
	"armed kprobes",
	true,
};
static struct ktext_mark in_disarm = {
	{ "arch_disarm_kprobe" },
	"disarmed kprobes",
	true,
};
/* These turn the breakpoint into a jump, or back. */
static struct ktext_mark in_optimize = {
	{ "arch_optimize_kprobes" },
	"optimised kprobes",
	IS_ENABLED(CONFIG_OPTPROBES),
};
static struct ktext_mark in_unoptimize = {
	{ "arch_unoptimize_kprobe", "arch_unoptimize_kprobes" },
	"unoptimised kprobes",
	IS_ENABLED(CONFIG_OPTPROBES),
};
static struct ktext_mark in_optimizer = {
	{ "kprobe_optimizer", "kprobe_optimizer_thread" },
	"for whom the optimiser works",
	IS_ENABLED(CONFIG_OPTPROBES),
};

static bool in_kprobes(const struct ktext_stack *stack)
{
	return ktext_holds(ktext_kernel.kprobe_mutex);
}

static void name_probed_site(struct ktext_op *op, unsigned long site)
{
	if (site)
		ktext_subject_set_attached(op, KTEXT_SUBJECT_PLACE, "", site);
}

static struct ktext_op *prepare(enum ktext_action action, unsigned long probe,
				const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_KPROBE, action,
					       ktext_kernel.kprobe_mutex, stack);

	op->object = probe;
	ktext_subject_set_symbol(op, KTEXT_SUBJECT_PLACE, probe);
	return op;
}

/* arch_prepare_optimized_kprobe(op), which starts with a kprobe. */
static void probe_preparing(struct ftrace_regs *regs)
{
	*(unsigned long *)ktext_task_notes(&prepared_probe) = ktext_arg(regs, 0);
}

/* Making a new page of slots is part of making the slot that needed it. */
static struct ktext_op *slot_op(const struct ktext_stack *stack)
{
	unsigned long kp = *(unsigned long *)ktext_task_notes(&prepared_probe), probe;
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_KPROBE);

	ktext_memory_read(&probe, kp + offsetof(struct kprobe, addr), sizeof(probe));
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
static void name_page(unsigned long slot, struct ktext_op *op)
{
	struct ktext_region *page = ktext_mapping_at(slot);

	if (!page || page->cache) {
		struct ktext_region new = { .mapped = true };
		struct ktext_image image = {};

		new.extent.start = PAGE_ALIGN_DOWN(slot);
		new.extent.end = new.extent.start + PAGE_SIZE;
		describe_page(&new);
		if (op)
			image = ktext_image_keep(new.extent.start, PAGE_SIZE, false);
		ktext_region_add(&new, op, &image);
	} else if (page->kind == KTEXT_REGION_OTHER) {
		describe_page(page);
		ktext_region_renamed(page);
	}
}

static const char *slot_kind(struct ktext_range extent)
{
	return extent.end - extent.start > ktext_arch.slot_max ? "detour" : "slot";
}

static void add_slot(struct ktext_range extent, unsigned long probe, struct ktext_op *op)
{
	struct ktext_region slot = { .extent = extent,
				     .kind = KTEXT_REGION_KPROBE,
				     .origin = probe };

	if (ktext_range_is_empty(extent))
		return;
	snprintf(slot.name, sizeof(slot.name), "kprobe_%s", slot_kind(extent));
	if (op)
		op->detail = slot_kind(extent);
	name_page(extent.start, op);
	ktext_region_add(&slot, op, NULL);
}

/* The optimiser works some time after it is asked, and the probe's slots remember by whom. */
static struct ktext_op *site_op(enum ktext_action action, unsigned long probe,
				const struct ktext_stack *stack)
{
	struct ktext_op *op = prepare(action, probe, stack);
	struct ktext_region *region;

	if (!ktext_stack_has(stack, &in_optimizer))
		return op;
	region = ktext_region_serving(probe);
	if (region)
		ktext_op_set_asker(op, &region->asker);
	return op;
}

static struct ktext_op *kprobe_writes(unsigned long addr, size_t len,
				      const struct ktext_stack *stack)
{
	struct ktext_region *slot;
	struct ktext_op *op;

	if (ktext_stack_has(stack, &in_optimize) || ktext_stack_has(stack, &in_unoptimize)) {
		op = site_op(KTEXT_ACTION_UPDATE, addr, stack);
		op->detail = ktext_stack_has(stack, &in_optimize) ? "optimised" : "unoptimised";
		return op;
	}
	if (ktext_stack_has(stack, &in_arm))
		return site_op(KTEXT_ACTION_ENABLE, addr, stack);
	if (ktext_stack_has(stack, &in_disarm))
		return site_op(KTEXT_ACTION_DISABLE, addr, stack);
	if (!ktext_stack_has(stack, &in_prepare))
		return NULL;

	op = ktext_op_current(KTEXT_CAUSE_KPROBE);
	slot = ktext_region_at(addr);
	if (op && slot && slot->origin && slot->origin == op->object && addr > slot->extent.start &&
	    ktext_arch.slot_size)
		return op;
	op = slot_op(stack);
	add_slot((struct ktext_range){ addr, addr + (ktext_arch.slot_size ?: len) }, op->object,
		 op);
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
	if (region->origin)
		op->detail = slot_kind(region->extent);
	/* A slot's asker is the optimiser's. Another worker that frees it has its own reasons. */
	if (!ktext_stack_has(stack, &in_optimizer))
		op->asker = (struct ktext_who){};
	return op;
}

/* __free_insn_slot(cache, slot, dirty) */
static void slot_freeing(struct ftrace_regs *regs)
{
	struct ktext_region *slot = ktext_region_at(ktext_arg(regs, 1));

	if (slot && slot->kind == KTEXT_REGION_KPROBE && !slot->mapped)
		ktext_region_dies(slot, NULL, ktext_stack_take(regs));
}

/* An instruction that the kernel simulates has no slot. */
static struct ktext_range slot_of(const struct kprobe *probe)
{
	unsigned long start = (unsigned long)ktext_peek(ktext_kprobe_slot(probe));

	return (struct ktext_range){ start, start ? start + ktext_arch_slot_size(probe) : 0 };
}

unsigned long ktext_kprobe_new_slot(const struct ktext_stack *stack)
{
	if (!ktext_stack_has(stack, &in_prepare))
		return 0;
	return slot_of(*(struct kprobe **)ktext_task_notes(&prepared_probe)).start;
}

static __maybe_unused void set_asker(struct ktext_range slot, const void *probe)
{
	struct ktext_region *region = ktext_region_at(slot.start);

	if (region && region->origin == (unsigned long)probe)
		region->asker = ktext_who_asks();
}

/*
 * The tapped function may be a clone with other arguments, and it does nothing for a probe that is
 * disabled or in that state already. The optimiser calls it too, for what it has had to put off.
 */
static void note_asker(struct ftrace_regs *regs, bool optimize)
{
#ifdef CONFIG_OPTPROBES
	struct optimized_kprobe copy;

	if (!ktext_memory_read(&copy, ktext_arg(regs, 0), sizeof(copy)) ||
	    !ktext_kprobe_stands_in(&copy.kp) || (copy.kp.flags & KPROBE_FLAG_DISABLED) ||
	    optimize == !!(copy.kp.flags & KPROBE_FLAG_OPTIMIZED))
		return;
	if ((current->flags & PF_KTHREAD) && ktext_stack_has(ktext_stack_take(regs), &in_optimizer))
		return;
	set_asker(slot_of(&copy.kp), copy.kp.addr);
	set_asker(ktext_arch_kprobe_detour(&copy.kp), copy.kp.addr);
#endif
}

/* optimize_kprobe(p) */
static void probe_optimizing(struct ftrace_regs *regs)
{
	note_asker(regs, true);
}

/* unoptimize_kprobe(p, force) */
static void probe_unoptimizing(struct ftrace_regs *regs)
{
	note_asker(regs, false);
}

/* enable_kprobe(p) */
static void probe_enabling(struct ftrace_regs *regs)
{
	ktext_claim_await(ktext_claim(KTEXT_CLUE(KPROBE, ktext_arg(regs, 0))), KTEXT_VIA_KPROBE);
}

/* __disable_kprobe(p), which unregistering calls too. */
static void probe_disabling(struct ftrace_regs *regs)
{
	ktext_claim_await(ktext_claim_removal(KTEXT_CLUE(KPROBE, ktext_arg(regs, 0))),
			  KTEXT_VIA_KPROBE);
}

/* What handles a write to the file "kprobes/enabled" in debugfs. */
static void all_switching(struct ftrace_regs *regs)
{
	ktext_claim(KTEXT_CLUE(KPROBES, NULL));
}

/* register_kprobe(p), which has yet to find the probe's address. */
static void probe_registering(struct ftrace_regs *regs)
{
	probe_preparing(regs);
	probe_enabling(regs);
}

static void __init add_old_slots(const struct kprobe *probe)
{
	unsigned long addr = (unsigned long)ktext_peek(probe->addr);

	raw_spin_lock_irq(&ktext_lock);
	add_slot(slot_of(probe), addr, NULL);
	if (ktext_kprobe_stands_in(probe))
		add_slot(ktext_arch_kprobe_detour(probe), addr, NULL);
	raw_spin_unlock_irq(&ktext_lock);
}

static void __init discover_slots(void)
{
	ktext_regions_restock(2 * ktext_kprobes_with_slots(NULL));
	ktext_kprobes_with_slots(add_old_slots);
}

#define SWITCH (KTEXT_TAP_OPTIONAL | KTEXT_TAP_VARIANT | KTEXT_TAP_IF(IS_ENABLED(CONFIG_DEBUG_FS)))
#define OPTIMIZER (KTEXT_TAP_OPTIONAL | KTEXT_TAP_IF(IS_ENABLED(CONFIG_OPTPROBES)))

static struct ktext_tap taps[] = {
	KTEXT_TAP("__free_insn_slot", slot_freeing, "the end of a kprobe's slot"),
	KTEXT_TAP("register_kprobe", probe_registering, "who added a kprobe, and its slot's target",
		  KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("enable_kprobe", probe_enabling, "who enabled a kprobe", KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("__disable_kprobe", probe_disabling, "when a kprobe left", KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("write_enabled_file_bool", all_switching, "when all kprobes were switched",
		  SWITCH),
	KTEXT_TAP("kprobes_enabled_set", all_switching, "when all kprobes were switched", SWITCH),
	KTEXT_TAP("arch_prepare_optimized_kprobe", probe_preparing, "targets of kprobe detours",
		  OPTIMIZER),
	KTEXT_TAP("optimize_kprobe", probe_optimizing, "who had a kprobe optimised",
		  OPTIMIZER | KTEXT_TAP_CLONES),
	KTEXT_TAP("unoptimize_kprobe", probe_unoptimizing, "who had a kprobe unoptimised",
		  OPTIMIZER | KTEXT_TAP_CLONES),
	{}
};

static struct ktext_mark *const marks[] = { &in_prepare,    &in_arm,	   &in_disarm, &in_optimize,
					    &in_unoptimize, &in_optimizer, NULL };

DEFINE_KTEXT_MECHANISM(kprobe) = {
	.taps = taps,
	.marks = marks,
	.notes = &prepared_probe,
	.write = kprobe_writes,
	.birth = slot_page_born,
	.death = slot_dies,
	.at_load[KTEXT_STAGE_CONTENTS] = discover_slots,
	.via = KTEXT_VIA_KPROBE,
	.cause = KTEXT_CAUSE_KPROBE,
	.is_inside = in_kprobes,
	.name_site = name_probed_site,
};
