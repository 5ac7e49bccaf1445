// SPDX-License-Identifier: GPL-2.0
/* Takes ktext's own memory, only if the system can spare it, and finds executable pages. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "kernel/memory.h"

#define LEFT_TO_OTHERS SZ_16M
#define RUN_MAX 256

noinline void ktext_yield(void)
{
	cond_resched();
}

noinline void ktext_preempt_enable(void)
{
	preempt_enable_notrace();
}

bool ktext_memory_can_spare(size_t size)
{
	return PFN_UP(size + LEFT_TO_OTHERS) <= si_mem_available();
}

static void free_pages_of(struct list_head *list)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, list, lru) {
		__free_page(page);
		ktext_yield();
	}
}

/*
 * vmalloc() takes pages by the hundred, and clears them with preemption off. And a run of single
 * pages makes the allocator refill its cache by the thousand, with interrupts off. So these are
 * taken in pairs.
 */
void *ktext_memory_alloc(size_t size)
{
	size_t nr = ALIGN(PFN_UP(size), 2), i;
	struct page **pages;
	void *memory;
	LIST_HEAD(taken);

	pages = ktext_memory_can_spare(size) ? kvmalloc_array(nr, sizeof(*pages), KTEXT_GFP) : NULL;
	for (i = 0; pages && i < nr; i += 2) {
		pages[i] = alloc_pages(KTEXT_GFP | __GFP_ZERO, 1);
		if (!pages[i])
			break;
		split_page(pages[i], 1);
		pages[i + 1] = pages[i] + 1;
		list_add(&pages[i]->lru, &taken);
		list_add(&pages[i + 1]->lru, &taken);
		ktext_yield();
	}
	memory = pages && i == nr ? vmap(pages, nr, VM_MAP, PAGE_KERNEL) : NULL;
	if (!memory)
		free_pages_of(&taken);
	kvfree(pages);
	return memory;
}

/* A guard page ends the mapping. */
void ktext_memory_free(void *memory)
{
	struct page *page;
	LIST_HEAD(taken);
	void *at;

	for (at = memory; memory && (page = vmalloc_to_page(at)); at += PAGE_SIZE)
		list_add(&page->lru, &taken);
	vunmap(memory);
	free_pages_of(&taken);
}

/*
 * The page allocator doubles the refills of its cache until a page is freed: see nr_pcp_alloc().
 * A long run of small objects would drive them up to thousands of pages, with interrupts off.
 */
void *ktext_memory_alloc_small(size_t size)
{
	static atomic_t nr;

	if (!ktext_memory_can_spare(0))
		return NULL;
	if (!(atomic_inc_return(&nr) % RUN_MAX))
		free_page(__get_free_page(KTEXT_GFP));
	return kmalloc(size, KTEXT_GFP);
}

void *__init ktext_memory_reserve(size_t size)
{
	void *memory = ktext_memory_alloc(size);

	if (!memory)
		pr_err("no memory to spare for %zu KiB more: free some\n", size / SZ_1K);
	return memory;
}

bool ktext_memory_is_executable(unsigned long addr)
{
	unsigned long next;

	return ktext_arch_page(addr, &next) == KTEXT_PAGE_EXECUTABLE;
}

struct ktext_range ktext_memory_first_run(struct ktext_range range, enum ktext_page kind)
{
	unsigned long start = range.start, end, next, steps = 0;

	for (; start < range.end && ktext_arch_page(start, &next) < kind; start = next)
		if (!(++steps % KTEXT_RUN_PAGES))
			ktext_yield();
	for (end = start; end < range.end && ktext_arch_page(end, &next) >= kind;)
		end = next;
	return (struct ktext_range){ min(start, range.end), min(end, range.end) };
}
