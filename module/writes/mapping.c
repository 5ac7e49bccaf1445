// SPDX-License-Identifier: GPL-2.0
/*
 * Code that comes and goes with its pages, and so without a write that ktext
 * could see: its bytes are copied as it turns executable, and as it is freed.
 *
 * Newer kernels carve some of those pages from the execmem cache, whose chunks are
 * executable and full of filler. Which users the cache serves differs from one kernel
 * to the next, so a chunk is known by who makes it executable: execmem itself, and
 * not its caller. A chunk ends in vfree().
 *
 * Carved pages are not executable while they are filled. Freeing them wipes them with
 * filler, in one of two ways. Either they are made writable for it, which ends with
 * set_memory_rox(), or, as in 6.15 and 6.16, text_poke_set() writes to them where they
 * stand. The history has no record of either, since the death of a carved region says
 * that filler follows. Between its death and the end of its wipe, a region is "dying".
 *
 * The mappings that are older than ktext are found from the page tables.
 */

#include <linux/mm.h>
#include <linux/set_memory.h>
#include <linux/vmalloc.h>

#include "cause/bpf.h"
#include "cause/cause.h"
#include "writes/writes.h"

static_assert(KTEXT_DECLARED(set_memory_x, int, unsigned long, int));

/* The allocator itself, and not one of its users. */
static struct ktext_mark in_execmem = {
	{ "execmem_alloc", "execmem_alloc_rw", "execmem_cache_alloc", "execmem_cache_populate",
	  "execmem_cache_populate_alloc", "execmem_free", "execmem_cache_free_slow" },
	"the chunks of the execmem cache",
	KTEXT_HAVE_EXECMEM_CACHE,
};

static bool in_module_area(unsigned long addr)
{
	return ktext_range_has(ktext_arch_module_area(), addr);
}

static void describe_cache(struct ktext_region *region)
{
	region->cache = true;
	region->flags = KTEXT_REGION_CONTAINER;
	strscpy(region->name, "execmem_cache", sizeof(region->name));
}

static bool is_blank(const struct ktext_image *image)
{
	return image->state == KTEXT_IMAGE_FILLED && image->fill == ktext_arch.filler;
}

/*
 * A large driver takes millions of instructions to copy, so between these the task can be
 * preempted, as in the tapped functions themselves. Unloading waits for the RCU section.
 */
static void begin_long_work(void) __acquires(RCU)
{
	rcu_read_lock();
	ktext_preempt_enable();
}

static void end_long_work(void) __releases(RCU)
{
	preempt_disable_notrace();
	rcu_read_unlock();
}

static void made_executable(struct ktext_range pages, const struct ktext_image *image,
			    struct ftrace_regs *regs)
{
	struct ktext_region *old = ktext_mapping_at(pages.start);
	struct ktext_region new = { .extent = pages, .mapped = true };
	const struct ktext_stack *stack = ktext_stack_take(regs);
	struct ktext_op *op;

	if (old && old->dying) {
		ktext_region_wiped(old);
		old = ktext_mapping_at(pages.start);
	}
	/* A load that fails late has its text made executable again, though it has stayed so. */
	if (old && old->kind == KTEXT_REGION_MODULE &&
	    !memcmp(&old->extent, &pages, sizeof(pages)) &&
	    ktext_memory_is_executable(pages.start) && !ktext_module_at(pages.start))
		return;
	if (is_blank(image) && old && old->cache && old->extent.end >= pages.end)
		return;
	if (is_blank(image) && ktext_stack_has(stack, &in_execmem)) {
		/* A chunk serves whoever comes, so it belongs to no operation. */
		describe_cache(&new);
		new.flags |= ktext_bpf_lane_flags(stack);
		ktext_region_add(&new, NULL, image);
		return;
	}

	op = ktext_cause_of_birth(&new, stack);
	if (old && !memcmp(&old->extent, &pages, sizeof(pages)) && old->kind == new.kind &&
	    !strcmp(old->name, new.name))
		ktext_region_rewritten(old, op, image);
	else
		ktext_region_add(&new, op, image);
}

/* Only what is done under text_mutex can be unfinished, so most births skip the unwinding. */
static bool is_being_filled(struct ftrace_regs *regs)
{
	const struct ktext_mechanism *mechanism;
	const struct ktext_stack *stack;
	bool filling = false;
	unsigned long flags;

	if (!ktext_holds(ktext_kernel.text_mutex))
		return false;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	stack = ktext_stack_take(regs);
	ktext_for_each_mechanism(mechanism)
		if (mechanism->is_filling && mechanism->is_filling(stack))
			filling = !ktext_stack_has(stack, &in_execmem);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	return filling;
}

/* set_memory_x(addr, numpages) and set_memory_rox(addr, numpages). */
static void making_executable(struct ftrace_regs *regs)
{
	unsigned long start = ktext_arg(regs, 0), size = (int)ktext_arg(regs, 1) * PAGE_SIZE;
	const struct ktext_mechanism *mechanism;
	struct ktext_image image;
	unsigned long flags;

	if (!size || !in_module_area(start) || is_being_filled(regs))
		return;

	begin_long_work();
	ktext_for_each_mechanism(mechanism)
		if (mechanism->executable)
			mechanism->executable((struct ktext_range){ start, start + size });
	image = ktext_image_keep(start, size, true);
	end_long_work();
	raw_spin_lock_irqsave(&ktext_lock, flags);
	made_executable((struct ktext_range){ start, start + size }, &image, regs);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* What execmem_free() frees at @start. It never frees a chunk. */
static struct ktext_region *allocation_at(unsigned long start)
{
	struct ktext_region *region = ktext_mapping_at(start);

	/* A BPF program too large for a pack has cache pages to itself, and is freed whole. */
	if (region && region->cache)
		region = ktext_region_at(start);
	if (!region || region->cache || region->dying || region->extent.start != start)
		return NULL;
	return region;
}

/* What vfree() frees at @start: all that is mapped there, with whatever it holds. */
static struct ktext_region *area_at(unsigned long start)
{
	struct ktext_region *region = ktext_region_at(start);

	while (region && region->parent)
		region = region->parent;
	return region && region->mapped && region->extent.start == start ? region : NULL;
}

static struct ktext_region *freed_at(unsigned long start, bool is_area)
{
	return is_area ? area_at(start) : allocation_at(start);
}

static void freed(struct ftrace_regs *regs, bool is_area)
{
	unsigned long start = ktext_arg(regs, 0), size = 0, flags;
	struct ktext_region *region;
	struct ktext_image image;

	if (!in_module_area(start))
		return;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = freed_at(start, is_area);
	if (region)
		size = region->extent.end - start;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	/* The region may be one that discovery saw in the instant of its death. */
	if (!size || !vmalloc_to_page((void *)start + size - 1))
		return;

	begin_long_work();
	image = ktext_image_keep(start, size, true);
	end_long_work();

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = freed_at(start, is_area);
	if (region && !region->mapped) {
		region->mapped = true;
		region->flags |= KTEXT_REGION_CARVED;
	}
	if (region && region->cache)
		ktext_region_remove(region, NULL, &image);
	else if (region)
		ktext_region_dies(region, &image, ktext_stack_take(regs));
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* execmem_free(ptr), or module_memfree(ptr). They free the data of modules too. */
static void allocation_freeing(struct ftrace_regs *regs)
{
	freed(regs, false);
}

/* vfree(addr). In an interrupt it only queues the area, for a worker that calls it again. */
static void area_freeing(struct ftrace_regs *regs)
{
	if (in_task())
		freed(regs, true);
}

bool ktext_mapping_is_wiped_by(struct ktext_range range, u8 fill)
{
	struct ktext_region *region;
	unsigned long flags;
	bool wipe;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = ktext_region_at(range.start);
	wipe = region && region->dying && fill == (u8)ktext_arch.filler &&
	       range.end <= region->extent.end;
	if (wipe && range.end == region->extent.end)
		ktext_region_wiped(region);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	return wipe;
}

/* Adds each run of such pages that holds code. A guard page keeps two allocations apart. */
static void __init add_runs(struct ktext_range area, const struct ktext_region *template)
{
	/* Parts of a chunk may be writable just now. */
	enum ktext_page kind = template->cache ? KTEXT_PAGE_MAPPED : KTEXT_PAGE_EXECUTABLE;
	struct ktext_region region = *template;

	for (;; area.start = region.extent.end) {
		region.extent = ktext_memory_first_run(area, kind);
		if (ktext_range_is_empty(region.extent))
			break;
		/* On 6.15 and 6.16, the small runs are trampolines and kprobe pages of their own. */
		if (region.cache && !IS_ALIGNED(region.extent.end - region.extent.start, PMD_SIZE))
			continue;
		if (ktext_range_is_empty(
			    ktext_memory_first_run(region.extent, KTEXT_PAGE_EXECUTABLE)))
			continue;
		ktext_regions_restock(0);
		raw_spin_lock_irq(&ktext_lock);
		/* A tap may have seen it go meanwhile. */
		if (!ktext_region_at(region.extent.start) &&
		    (region.cache || ktext_memory_is_executable(region.extent.start)))
			ktext_region_add(&region, NULL, NULL);
		raw_spin_unlock_irq(&ktext_lock);
	}
}

static bool __init is_ownerless(unsigned long page)
{
	const struct ktext_region *owner = ktext_region_at(page);
	const struct ktext_region *next = ktext_region_from(page + 1);

	return owner && owner->cache && !owner->untracked &&
	       (!next || next->extent.start >= page + PAGE_SIZE);
}

/* What belongs to no mechanism in a chunk is thunks, which are allocated a page at a time. */
static void __init add_leftovers(struct ktext_range chunk)
{
	struct ktext_region region = { .mapped = true };
	unsigned long page;

	for (page = chunk.start; page < chunk.end; page += PAGE_SIZE) {
		region.extent = (struct ktext_range){ page, page + PAGE_SIZE };
		ktext_regions_restock(0);
		raw_spin_lock_irq(&ktext_lock);
		if (is_ownerless(page) && ktext_memory_is_executable(page) &&
		    !ktext_memory_is(page, PAGE_SIZE, ktext_arch.filler))
			ktext_region_add(&region, NULL, NULL);
		raw_spin_unlock_irq(&ktext_lock);
	}
}

static void __init add_outside_module_area(void)
{
	const struct ktext_region vmlinux = {
		/* A header for the boot loader may come first. */
		.extent = { ktext_memory_first_run(ktext_kernel.text, KTEXT_PAGE_EXECUTABLE).start,
			    PAGE_ALIGN(ktext_kernel.text.end) },
		.kind = KTEXT_REGION_VMLINUX,
		.mapped = true,
		.object = KTEXT_OBJECT_VMLINUX,
		.name = "vmlinux",
	};
	struct ktext_region other = { .mapped = true };
	struct ktext_range area;
	const char *name;

	ktext_region_found(&vmlinux);
	area = ktext_arch_other_area(&name);
	strscpy(other.name, name, sizeof(other.name));
	add_runs(area, &other);
}

/* Outer regions must be added before those that they hold. */
void __init ktext_discover(void)
{
	struct ktext_region run = { .mapped = true };

	add_outside_module_area();
	if (ktext_kernel.caches_modules) {
		describe_cache(&run);
		add_runs(ktext_arch_module_area(), &run);
	}
	ktext_mechanisms_run(KTEXT_STAGE_MAPPINGS);
	run = (struct ktext_region){ .mapped = true };
	add_runs(ktext_arch_module_area(), &run);
	ktext_mechanisms_run(KTEXT_STAGE_CONTENTS);
	for (run.extent.end = 0; ktext_region_copy_next(&run);)
		if (run.cache)
			add_leftovers(run.extent);
}

#define NEW_CODE (KTEXT_TAP_VARIANT | KTEXT_TAP_SEES_TRAMPOLINE | KTEXT_TAP_UNLOCKED)
#define FREED_CODE (KTEXT_TAP_VARIANT | KTEXT_TAP_UNLOCKED)

static struct ktext_tap taps[] = {
	KTEXT_TAP("set_memory_x", making_executable, "new code", NEW_CODE),
	KTEXT_TAP("set_memory_rox", making_executable, "new code", NEW_CODE),
	KTEXT_TAP("execmem_free", allocation_freeing, "freed code", FREED_CODE),
	KTEXT_TAP("module_memfree", allocation_freeing, "freed code", FREED_CODE),
	KTEXT_TAP("vfree", area_freeing, "the end of the execmem cache",
		  KTEXT_TAP_UNLOCKED | KTEXT_TAP_IF(KTEXT_HAVE_EXECMEM_CACHE)),
	{}
};

static struct ktext_mark *const marks[] = { &in_execmem, NULL };

DEFINE_KTEXT_MECHANISM(mapping) = { .taps = taps, .marks = marks };
