// SPDX-License-Identifier: GPL-2.0
/*
 * The regions that are older than ktext. The page tables say what is executable,
 * and each mechanism then claims its own. Outer regions come before inner ones.
 */

#include <linux/mm.h>
#include <linux/sizes.h>
#include <asm/text-patching.h>

#include "cause/cause.h"
#include "cause/discover.h"
#include "cause/mapping.h"
#include "kernel/imports.h"
#include "kernel/memory.h"
#include "log/ring.h"
#include "serve/text.h"
#include "track/region.h"

static void __init add_vmlinux(void)
{
	const struct ktext_region vmlinux = {
		.extent = { (unsigned long)ktext_kernel.text,
			    PAGE_ALIGN((unsigned long)ktext_kernel.etext) },
		.kind = KTEXT_REGION_VMLINUX,
		.mapped = true,
		.object = KTEXT_OBJECT_VMLINUX,
		.name = "vmlinux",
	};

	ktext_region_add(&vmlinux, NULL, NULL);
}

/* A guard page follows each allocation, so no run holds two. */
static void __init add_runs(struct ktext_range area, const struct ktext_region *template)
{
	struct ktext_region region = *template;

	for (;; area.start = region.extent.end) {
		/* Parts of a cache chunk may be writable just now. */
		region.extent = ktext_text_first_run(area, region.cache);
		if (region.extent.start == area.end)
			break;
		/* On 6.15 and 6.16, the small runs are trampolines and kprobe pages of their own. */
		if (region.cache && !IS_ALIGNED(region.extent.end - region.extent.start, PMD_SIZE))
			continue;
		if (ktext_text_first_run(region.extent, false).start != region.extent.end &&
		    !ktext_region_at(region.extent.start))
			ktext_region_add(&region, NULL, NULL);
	}
}

static bool __init is_unclaimed(unsigned long page)
{
	struct ktext_region *next = ktext_region_from(page + 1);

	return ktext_region_at(page)->cache && (!next || next->extent.start >= page + PAGE_SIZE);
}

/* What is left in the cache is thunks, which are allocated a page at a time. */
static void __init add_cache_leftovers(const struct ktext_region *chunk)
{
	struct ktext_region region = { .mapped = true };
	unsigned long page;

	for (page = chunk->extent.start; page < chunk->extent.end; page += PAGE_SIZE) {
		if (!is_unclaimed(page) || !ktext_text_is_executable(page) ||
		    ktext_memory_is(page, PAGE_SIZE, INT3_INSN_OPCODE))
			continue;
		region.extent = (struct ktext_range){ page, page + PAGE_SIZE };
		ktext_region_add(&region, NULL, NULL);
	}
}

/*
 * The hooks start with ktext_lock held, so a task that makes or frees a mapping
 * waits at its hook until all is found.
 */
void __init ktext_discover(void)
{
	const struct ktext_range module_area = { MODULES_VADDR, MODULES_END };
	const struct ktext_range low_memory = { PAGE_OFFSET, PAGE_OFFSET + SZ_1M };
	const struct ktext_region realmode = { .mapped = true, .name = "realmode_trampoline" };
	const struct ktext_region unknown = { .mapped = true };
	struct ktext_region chunk = unknown, *region;

	raw_spin_lock_irq(&ktext_lock);
	ktext_hooks_enter(KTEXT_HOOKS_ON_TRIAL);
	add_vmlinux();
	add_runs(low_memory, &realmode);
	ktext_mapping_describe_cache(&chunk);
	if (ktext_kernel.caches_modules)
		add_runs(module_area, &chunk);
	ktext_modules_discover();
	ktext_ftrace_discover();
	add_runs(module_area, &unknown);
	ktext_kprobes_discover();
	ktext_bpf_discover();
	ktext_for_each_region(region)
		if (region->cache)
			add_cache_leftovers(region);
	raw_spin_unlock_irq(&ktext_lock);
}
