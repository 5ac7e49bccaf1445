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
 * An entry is a page's address, with a tag in its low bits. The bucket and the tag give the low
 * bits of the page's frame number, and the page tables tell whether the rest is right too. Nothing
 * is ever taken out: an entry is stale once its address has another page, or none. table_lock nests
 * inside the kernel's patch_lock.
 */
static unsigned long table[NR_BUCKETS][BUCKET_SIZE];
static bool overflowed[NR_BUCKETS];
static DEFINE_RAW_SPINLOCK(table_lock);

static unsigned long tag_of(unsigned long pfn)
{
	return offset_in_page(pfn / NR_BUCKETS);
}

/* The entry that leads to @pfn, or NULL. */
static unsigned long *find(unsigned long pfn)
{
	unsigned long *bucket = table[pfn % NR_BUCKETS], *entry;

	for (entry = bucket; entry < bucket + BUCKET_SIZE && *entry; entry++)
		if (offset_in_page(*entry) == tag_of(pfn) &&
		    ktext_pfn_of(*entry & PAGE_MASK) == pfn)
			return entry;
	return NULL;
}

/* An entry of the bucket of @pfn that is empty or stale, or NULL. */
static unsigned long *find_free(unsigned long pfn)
{
	unsigned long *bucket = table[pfn % NR_BUCKETS], *entry;

	for (entry = bucket; entry < bucket + BUCKET_SIZE; entry++) {
		unsigned long mapped = *entry ? ktext_pfn_of(*entry & PAGE_MASK) : ULONG_MAX;

		if (mapped == ULONG_MAX || mapped % NR_BUCKETS != pfn % NR_BUCKETS ||
		    tag_of(mapped) != offset_in_page(*entry))
			return entry;
	}
	return NULL;
}

void ktext_text_pages_add(struct ktext_range pages)
{
	for (; pages.start < pages.end; pages.start += PAGE_SIZE) {
		unsigned long pfn = ktext_pfn_of(pages.start), flags, *entry;

		raw_spin_lock_irqsave(&table_lock, flags);
		entry = find(pfn) ?: find_free(pfn);
		if (entry)
			*entry = pages.start | tag_of(pfn);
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
	const unsigned long *entry;

	if (ktext_range_has(ktext_kernel.text, addr))
		return addr;
	raw_spin_lock(&table_lock);
	entry = find(pfn);
	addr = entry ? (*entry & PAGE_MASK) + offset_in_page(phys) : 0;
	*sure = !overflowed[pfn % NR_BUCKETS];
	raw_spin_unlock(&table_lock);
	return addr;
}
