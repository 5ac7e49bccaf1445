// SPDX-License-Identifier: GPL-2.0
/* Reading live text so that it agrees with the history. */

#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "kernel/imports.h"
#include "kernel/memory.h"
#include "log/record.h"
#include "log/ring.h"
#include "serve/text.h"
#include "track/hooks.h"
#include "track/region.h"

/* The flags of the entry that maps @addr, and in @next the end of what that speaks for. */
static pteval_t page_flags(unsigned long addr, unsigned long *next)
{
	unsigned long irq_flags, span = PMD_SIZE;
	unsigned int level;
	pteval_t flags = 0;
	pte_t *pte;

	/* A page table is freed only after a TLB flush, which this holds off. */
	local_irq_save(irq_flags);
	pte = lookup_address(addr, &level);
	if (pte) {
		flags = pte_flags(ptep_get(pte));
		span = page_level_size(level);
	}
	local_irq_restore(irq_flags);

	*next = ALIGN_DOWN(addr, span) + span;
	return flags;
}

static bool page_is(unsigned long addr, bool mapped, unsigned long *next)
{
	pteval_t flags = page_flags(addr, next);

	return (flags & _PAGE_PRESENT) && (mapped || !(flags & _PAGE_NX));
}

bool ktext_text_is_executable(unsigned long addr)
{
	unsigned long next;

	return page_is(addr, false, &next);
}

struct ktext_range ktext_text_first_run(struct ktext_range range, bool mapped)
{
	unsigned long start = range.start, end, next;

	while (start < range.end && !page_is(start, mapped, &next))
		start = next;
	for (end = start; end < range.end && page_is(end, mapped, &next);)
		end = next;
	return (struct ktext_range){ min(start, range.end), min(end, range.end) };
}

/* The first stretch of @range that is in a live region, cut short at any dying one. */
static struct ktext_range first_known(struct ktext_range range, size_t size)
{
	struct ktext_region *region;

	for (;;) {
		region = ktext_region_at(range.start) ?: ktext_region_from(range.start);
		if (!region || region->extent.start >= range.end)
			return (struct ktext_range){ range.end, range.end };
		if (region->extent.start > range.start)
			range.start = region->extent.start;
		else if (region->dying)
			range.start = min(region->extent.end, range.end);
		else
			break;
		if (range.start == range.end)
			return range;
	}

	while (region->parent)
		region = region->parent;
	range.end = min3(range.end, region->extent.end, range.start + size);
	for (region = ktext_region_from(range.start); region && region->extent.start < range.end;
	     region = ktext_region_next(region))
		if (region->dying)
			range.end = region->extent.start;
	return range;
}

/*
 * Copies one stretch and narrows @range to it, or moves range->start past a
 * stretch that is not executable. Returns false if it must be called again.
 */
static bool try_read(struct ktext_range *range, void *dst, size_t size, u64 *head)
{
	struct ktext_range known, run, after;
	unsigned long generation;
	bool copied, settled;

	raw_spin_lock_irq(&ktext_lock);
	generation = ktext_mappings_generation();
	known = first_known(*range, size);
	raw_spin_unlock_irq(&ktext_lock);

	run = ktext_text_first_run(known, false);
	copied = ktext_memory_read(dst, run.start, run.end - run.start);

	/*
	 * Mappings do without text_mutex. But a page that is written stops being
	 * executable first, and the generation moves before it starts again.
	 */
	after = ktext_text_first_run(run, false);
	raw_spin_lock_irq(&ktext_lock);
	settled = generation == ktext_mappings_generation();
	*head = ktext_records_sync();
	raw_spin_unlock_irq(&ktext_lock);

	if (!settled || after.start != run.start || after.end != run.end)
		return false;
	if (run.start == run.end || !copied) {
		range->start = known.end;
		return range->start == range->end;
	}
	*range = run;
	return true;
}

int ktext_text_read(struct ktext_range *range, void *dst, size_t size, u64 *head)
{
	int err = mutex_lock_killable(ktext_kernel.text_mutex);

	if (err)
		return err;
	if (!ktext_hooks_running())
		err = -EIDRM;
	while (!err && !try_read(range, dst, size, head)) {
		if (fatal_signal_pending(current))
			err = -EINTR;
		cond_resched();
	}
	mutex_unlock(ktext_kernel.text_mutex);
	return err;
}
