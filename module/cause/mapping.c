// SPDX-License-Identifier: GPL-2.0
/*
 * Code that comes and goes with its pages, and so without a write that ktext
 * could see: its bytes are copied as it turns executable, and as it is freed.
 *
 * Newer kernels carve some of those pages from the execmem cache, whose chunks are
 * executable and full of int3. Which users the cache serves differs from one kernel
 * to the next, so a chunk is known by who makes it executable: execmem itself, and
 * not its caller. A chunk ends in vfree().
 *
 * Carved pages are not executable while they are filled. Freeing them wipes them with
 * int3, in one of two ways. Either they are made writable for it, which ends with
 * set_memory_rox(), or, as in 6.15 and 6.16, text_poke_set() writes to them where they
 * stand. The history has no record of either, since the death of a carved region says
 * that int3 follows. Between its death and the end of its wipe, a region is "dying".
 */

#include <linux/mm.h>
#include <linux/set_memory.h>
#include <linux/vmalloc.h>
#include <asm/text-patching.h>

#include "cause/cause.h"
#include "cause/mapping.h"
#include "kernel/imports.h"
#include "log/ring.h"
#include "track/region.h"

static_assert(KTEXT_DECLARED(set_memory_x, int, unsigned long, int));

static bool in_module_area(unsigned long addr)
{
	return addr >= MODULES_VADDR && addr < MODULES_END;
}

void ktext_mapping_describe_cache(struct ktext_region *region)
{
	region->cache = true;
	region->flags = KTEXT_REGION_CONTAINER;
	strscpy(region->name, "execmem_cache", sizeof(region->name));
}

static bool is_blank(const struct ktext_image *image)
{
	return image->state == KTEXT_IMAGE_FILLED && image->fill == INT3_INSN_OPCODE;
}

static void made_executable(struct ktext_range pages, const struct ktext_image *image)
{
	struct ktext_region *old = ktext_mapping_at(pages.start);
	struct ktext_region new = { .extent = pages, .mapped = true };
	const struct ktext_stack *stack = ktext_stack_take();
	struct ktext_op *op;

	if (old && old->dying) {
		ktext_region_wiped(old);
		old = ktext_mapping_at(pages.start);
	}
	if (is_blank(image) && old && old->cache && old->extent.end >= pages.end)
		return;
	if (is_blank(image) && (stack->marks & KTEXT_IN_EXECMEM)) {
		/* A chunk serves whoever comes, so it belongs to no operation. */
		ktext_mapping_describe_cache(&new);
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

/*
 * The ITS mitigation of 6.1 and 6.12 makes a page executable again after each thunk of
 * three bytes, all under text_mutex. Nothing can run the page until its_fini_mod() has
 * dropped that and made it executable once more, so that is its birth, as on later kernels.
 */
static bool is_being_filled(void)
{
	unsigned long flags;
	bool thunks;

	if (!ktext_holds(ktext_kernel.text_mutex))
		return false;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	thunks = (ktext_stack_take()->marks & (KTEXT_IN_ITS_THUNKS | KTEXT_IN_EXECMEM)) ==
		 KTEXT_IN_ITS_THUNKS;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	return thunks;
}

/* set_memory_x(addr, numpages) and set_memory_rox(addr, numpages). */
void ktext_hook_make_executable(struct ftrace_regs *regs)
{
	unsigned long start = ktext_arg(regs, 0), size = (int)ktext_arg(regs, 1) * PAGE_SIZE;
	struct ktext_image image;
	unsigned long flags;

	if (!size || !in_module_area(start) || is_being_filled())
		return;

	image = ktext_image_keep(start, size);
	raw_spin_lock_irqsave(&ktext_lock, flags);
	made_executable((struct ktext_range){ start, start + size }, &image);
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

static void freed(unsigned long start, struct ktext_region *(*find)(unsigned long start))
{
	unsigned long size = 0, flags;
	struct ktext_region *region;
	struct ktext_image image;

	if (!in_module_area(start))
		return;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = find(start);
	if (region)
		size = region->extent.end - start;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	/* The region may be one that discovery saw in the instant of its death. */
	if (!size || !vmalloc_to_page((void *)start + size - 1))
		return;

	image = ktext_image_keep(start, size);

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = find(start);
	if (region && !region->mapped) {
		region->mapped = true;
		region->flags |= KTEXT_REGION_CARVED;
	}
	if (region)
		ktext_region_remove(region, region->cache ? NULL : ktext_cause_of_death(region),
				    &image);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* execmem_free(ptr), or module_memfree(ptr). They free the data of modules too. */
void ktext_hook_execmem_free(struct ftrace_regs *regs)
{
	freed(ktext_arg(regs, 0), allocation_at);
}

/* vfree(addr). In an interrupt it only queues the area, for a worker that calls it again. */
void ktext_hook_vfree(struct ftrace_regs *regs)
{
	if (in_task())
		freed(ktext_arg(regs, 0), area_at);
}

bool ktext_mapping_is_wiped_by(struct ktext_range range, u8 fill)
{
	struct ktext_region *region;
	unsigned long flags;
	bool wipe;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = ktext_region_at(range.start);
	wipe = region && region->dying && fill == INT3_INSN_OPCODE &&
	       range.end <= region->extent.end;
	if (wipe && range.end == region->extent.end)
		ktext_region_wiped(region);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	return wipe;
}
