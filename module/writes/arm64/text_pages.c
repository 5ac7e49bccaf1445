// SPDX-License-Identifier: GPL-2.0
/*
 * A write to text shows only its physical address, so this table leads back from each executable
 * page to the address at which it is mapped.
 */

#include <linux/mm.h>

#include "cpu/arm64/arm64.h"
#include "kernel/imports.h"
#include "writes/arm64/text_pages.h"

#define NR_BUCKETS 4096
#define BUCKET_SIZE 32

/*
 * Nothing is ever taken out: an entry is stale once its address has another page, or none.
 * table_lock nests inside the kernel's patch_lock.
 */
static struct text_page {
	unsigned long pfn, addr;
} table[NR_BUCKETS][BUCKET_SIZE];
static bool overflowed[NR_BUCKETS];
static DEFINE_RAW_SPINLOCK(table_lock);

static struct text_page *find(unsigned long pfn)
{
	struct text_page *bucket = table[pfn % NR_BUCKETS], *page;

	for (page = bucket; page < bucket + BUCKET_SIZE; page++)
		if (!page->addr || page->pfn == pfn)
			return page;
	return NULL;
}

static struct text_page *find_stale(unsigned long pfn)
{
	struct text_page *bucket = table[pfn % NR_BUCKETS], *page;

	for (page = bucket; page < bucket + BUCKET_SIZE; page++)
		if (ktext_pfn_of(page->addr) != page->pfn)
			return page;
	return NULL;
}

void ktext_text_pages_add(struct ktext_range pages)
{
	for (; pages.start < pages.end; pages.start += PAGE_SIZE) {
		unsigned long pfn = ktext_pfn_of(pages.start), flags;
		struct text_page *page;

		raw_spin_lock_irqsave(&table_lock, flags);
		page = find(pfn) ?: find_stale(pfn);
		if (page)
			*page = (struct text_page){ pfn, pages.start };
		else
			overflowed[pfn % NR_BUCKETS] = true;
		raw_spin_unlock_irqrestore(&table_lock, flags);
	}
}

void __init ktext_text_pages_discover(void)
{
	struct ktext_range area = ktext_arch_module_area(), run;

	for (; area.start < area.end; area.start = run.end) {
		run = ktext_memory_first_run(area, KTEXT_PAGE_EXECUTABLE);
		if (!ktext_range_has(ktext_kernel.text, run.start))
			ktext_text_pages_add(run);
		ktext_yield();
	}
}

unsigned long ktext_text_page_address(phys_addr_t phys, bool *sure)
{
	unsigned long addr = __phys_to_kimg(phys), pfn = PHYS_PFN(phys);
	const struct text_page *page;

	if (ktext_range_has(ktext_kernel.text, addr))
		return addr;
	raw_spin_lock(&table_lock);
	page = find(pfn);
	addr = page ? page->addr : 0;
	*sure = !overflowed[pfn % NR_BUCKETS];
	raw_spin_unlock(&table_lock);
	return addr && ktext_pfn_of(addr) == pfn ? addr + offset_in_page(phys) : 0;
}
