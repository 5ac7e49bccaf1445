// SPDX-License-Identifier: GPL-2.0
/*
 * Copies live text for a reader, together with the number of the first record that the copy
 * does not show yet. Writes are held off, so a copy never has half of a patch.
 */

#include <linux/sched/signal.h>

#include "kernel/memory.h"
#include "log/record.h"
#include "serve/serve.h"
#include "track/taps.h"
#include "track/region.h"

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
	unsigned long generation, held, flags;
	bool copied, settled;

	raw_spin_lock_irq(&ktext_lock);
	generation = ktext_mappings_generation();
	known = first_known(*range, size);
	raw_spin_unlock_irq(&ktext_lock);

	run = ktext_memory_first_run(known, KTEXT_PAGE_EXECUTABLE);
	held = ktext_arch_hold_writes();
	copied = ktext_memory_read(dst, run.start, run.end - run.start);

	/*
	 * Mappings come and go without text_mutex. But a page that is written stops being
	 * executable first, and the generation changes before it is executable again.
	 */
	after = ktext_memory_first_run(run, KTEXT_PAGE_EXECUTABLE);
	raw_spin_lock_irqsave(&ktext_lock, flags);
	settled = generation == ktext_mappings_generation();
	*head = ktext_records_sync();
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	ktext_arch_release_writes(held);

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
	if (!ktext_taps_running())
		err = -EIDRM;
	while (!err && !try_read(range, dst, size, head)) {
		if (fatal_signal_pending(current))
			err = -EINTR;
		ktext_yield();
	}
	mutex_unlock(ktext_kernel.text_mutex);
	return err;
}
