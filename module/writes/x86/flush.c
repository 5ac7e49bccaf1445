// SPDX-License-Identifier: GPL-2.0
/*
 * The TLB flushes for kernel addresses, which follow each change of page permissions. Each of the
 * tapped functions is run on every CPU, and the sender's own call stands for them all. A CPU that
 * can broadcast a flush calls none of them, and interrupts nobody.
 */

#include "cause/cause.h"

static void flushing(struct ftrace_regs *regs);

#define FLUSH(function, flags)                       \
	KTEXT_TAP(function, flushing, "TLB flushes", \
		  KTEXT_TAP_OPTIONAL | KTEXT_TAP_UNLOCKED | KTEXT_TAP_CLONES | (flags))

static struct ktext_tap taps[] = {
	FLUSH("do_flush_tlb_all", 0),
	FLUSH("do_kernel_range_flush", 0),
	/* Without this one, set_memory_*() goes through the two above. */
	FLUSH("__cpa_flush_tlb", KTEXT_TAP_VARIANT),
	FLUSH("__cpa_flush_all", 0),
	{},
};

static bool counting __read_mostly;

static void flushing(struct ftrace_regs *regs)
{
	unsigned long flags;

	/* A CPU that polls while it is idle runs what it is sent without an interrupt. */
	if (!in_task() || is_idle_task(current) || num_online_cpus() == 1)
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	if (counting)
		ktext_cause_of_flush(regs);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* A count that lacked some kind of flush would be wrong, so then there is none. */
static void __init start_counting(void)
{
	const struct ktext_tap *tap;

	for (tap = taps; tap->handler; tap++)
		if (!tap->active && !(tap->flags & KTEXT_TAP_ABSENT))
			return;
	raw_spin_lock_irq(&ktext_lock);
	ktext_ops_count_flushes();
	counting = true;
	raw_spin_unlock_irq(&ktext_lock);
}

DEFINE_KTEXT_MECHANISM(arch_flushes) = { .taps = taps,
					 .at_load[KTEXT_STAGE_START] = start_counting };
