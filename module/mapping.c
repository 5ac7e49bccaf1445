// SPDX-License-Identifier: GPL-2.0
/*
 * Code that comes and goes with its pages, and so without a write that ktext
 * could see: its bytes are copied as it turns executable, and as it is freed.
 *
 * With the execmem cache, pages are carved from a chunk that is executable and
 * full of int3. They are writable and not executable while they are filled, and
 * again while they are wiped; both end with set_memory_rox().
 */

#include <linux/mm.h>
#include <asm/text-patching.h>

#include "cause/cause.h"
#include "mapping.h"
#include "region.h"
#include "ring.h"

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
	struct ktext_op *op;

	if (old && old->dying) {
		ktext_region_wiped(old);
		old = ktext_mapping_at(pages.start);
	}
	if (ktext_execmem_is_cached() && is_blank(image)) {
		if (old && old->extent.end >= pages.end)
			return;
		/* A chunk serves whoever comes, so it belongs to no operation. */
		ktext_mapping_describe_cache(&new);
		ktext_region_add(&new, NULL, image);
		return;
	}

	op = ktext_cause_of_birth(&new);
	if (old && !memcmp(&old->extent, &pages, sizeof(pages)) && old->kind == new.kind &&
	    !strcmp(old->name, new.name))
		ktext_region_rewritten(old, op, image);
	else
		ktext_region_add(&new, op, image);
}

/* set_memory_x(addr, numpages) and set_memory_rox(addr, numpages). */
void ktext_hook_make_executable(struct ftrace_regs *regs)
{
	unsigned long start = ktext_arg(regs, 0), size = (int)ktext_arg(regs, 1) * PAGE_SIZE;
	struct ktext_image image;
	unsigned long flags;

	if (!size || !in_module_area(start))
		return;

	image = ktext_image_keep(start, size);
	raw_spin_lock_irqsave(&ktext_lock, flags);
	made_executable((struct ktext_range){ start, start + size }, &image);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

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

/* execmem_free(ptr), which frees the data of modules too. */
void ktext_hook_execmem_free(struct ftrace_regs *regs)
{
	unsigned long start = ktext_arg(regs, 0), size = 0, flags;
	struct ktext_region *region;
	struct ktext_image image;

	if (!in_module_area(start))
		return;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = allocation_at(start);
	if (region)
		size = region->extent.end - start;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	/* The region may be one that discovery saw in the instant of its death. */
	if (!size || !vmalloc_to_page((void *)start + size - 1))
		return;

	image = ktext_image_keep(start, size);

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = allocation_at(start);
	if (region && !region->mapped) {
		region->mapped = true;
		region->flags |= KTEXT_REGION_CARVED;
	}
	if (region)
		ktext_region_remove(region, ktext_cause_of_death(region), &image);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/*
 * set_direct_map_valid_noflush(page, nr, valid): all that an empty chunk of the
 * cache passes on its way to vfree(), which is too hot to hook.
 */
void ktext_hook_cache_release(struct ftrace_regs *regs)
{
	const struct ktext_image blank = { .state = KTEXT_IMAGE_FILLED, .fill = INT3_INSN_OPCODE };
	struct ktext_region *region;
	unsigned long flags;

	if (!(bool)(u8)ktext_arg(regs, 2))
		return;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	for (region = ktext_region_from(MODULES_VADDR); region;
	     region = ktext_region_from(region->extent.end)) {
		if (region->cache &&
		    vmalloc_to_page((void *)region->extent.start) == (void *)ktext_arg(regs, 0)) {
			ktext_region_remove(region, NULL, &blank);
			break;
		}
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}
