// SPDX-License-Identifier: GPL-2.0
/*
 * The address space of arm64, and what its page tables say. A write to text shows only its
 * physical address, so a table leads back from the frames of executable pages to their addresses.
 */
#include <linux/mm.h>
#include <asm/fixmap.h>

#include "arch/arm64/paging.h"
#include "kernel/imports.h"
#include "kernel/memory.h"

#define NR_BUCKETS 4096
#define BUCKET_SIZE 32

pgd_t *ktext_swapper_pg_dir __ro_after_init;

/*
 * Nothing is ever taken out: an entry is stale once its address has another frame, or none.
 * frames_lock nests inside the kernel's patch_lock.
 */
static struct frame {
	unsigned long pfn, addr;
} frames[NR_BUCKETS][BUCKET_SIZE];
static bool overflowed[NR_BUCKETS];
static DEFINE_RAW_SPINLOCK(frames_lock);

int __init ktext_arch_check(void)
{
	return 0;
}

/* Modules lie around the kernel, and BPF and kprobes use all of vmalloc space. */
struct ktext_range ktext_arch_module_area(void)
{
	return (struct ktext_range){ MODULES_VADDR, VMALLOC_END };
}

struct ktext_range __init ktext_arch_other_area(const char **name)
{
	*name = "kpti_trampoline";
	return (struct ktext_range){ FIXADDR_START, FIXADDR_TOP };
}

/* A table may be freed meanwhile, so no entry is trusted to lead to memory. */
#define read_entry(entry, pointer) \
	ktext_memory_read(&(entry), (unsigned long)(pointer), sizeof(entry))

static bool is_table(u64 entry)
{
	return (entry & PMD_TYPE_MASK) == PMD_TYPE_TABLE;
}

/* The last entry on the way to @addr, which may be invalid, and how much it covers. */
static u64 walk(unsigned long addr, unsigned long *span)
{
	pgd_t *pgdp = pgd_offset_pgd(ktext_swapper_pg_dir, addr), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pmd_t pmd;
	pte_t pte;

	*span = PGDIR_SIZE;
	if (pgd_none(pgd))
		return 0;
	*span = P4D_SIZE;
	p4dp = p4d_offset_lockless(pgdp, pgd, addr);
	if (!read_entry(p4d, p4dp) || p4d_none(p4d))
		return 0;
	*span = PUD_SIZE;
	pudp = pud_offset_lockless(p4dp, p4d, addr);
	if (!read_entry(pud, pudp) || !is_table(pud_val(pud)))
		return pud_val(pud);
	*span = PMD_SIZE;
	if (!read_entry(pmd, pmd_offset_lockless(pudp, pud, addr)) || !is_table(pmd_val(pmd)))
		return pmd_val(pmd);
	*span = PAGE_SIZE;
	read_entry(pte, pte_offset_kernel(&pmd, addr));
	return pte_val(pte);
}

enum ktext_page ktext_arch_page(unsigned long addr, unsigned long *next)
{
	unsigned long span;
	u64 entry = walk(addr, &span);

	*next = ALIGN_DOWN(addr, span) + span ?: ULONG_MAX;
	if (!(entry & PTE_VALID))
		return KTEXT_PAGE_ABSENT;
	return entry & PTE_PXN ? KTEXT_PAGE_MAPPED : KTEXT_PAGE_EXECUTABLE;
}

/* ULONG_MAX if @addr is not mapped. */
static unsigned long frame_of(unsigned long addr)
{
	unsigned long span;
	u64 entry = walk(addr, &span);

	return entry & PTE_VALID ? pte_pfn(__pte(entry)) + PHYS_PFN(addr & (span - 1)) : ULONG_MAX;
}

static struct frame *find(unsigned long pfn)
{
	struct frame *bucket = frames[pfn % NR_BUCKETS], *frame;

	for (frame = bucket; frame < bucket + BUCKET_SIZE; frame++)
		if (!frame->addr || frame->pfn == pfn)
			return frame;
	return NULL;
}

static struct frame *find_stale(unsigned long pfn)
{
	struct frame *bucket = frames[pfn % NR_BUCKETS], *frame;

	for (frame = bucket; frame < bucket + BUCKET_SIZE; frame++)
		if (frame_of(frame->addr) != frame->pfn)
			return frame;
	return NULL;
}

void ktext_frames_add(struct ktext_range pages)
{
	for (; pages.start < pages.end; pages.start += PAGE_SIZE) {
		unsigned long pfn = frame_of(pages.start), flags;
		struct frame *frame;

		raw_spin_lock_irqsave(&frames_lock, flags);
		frame = find(pfn) ?: find_stale(pfn);
		if (frame)
			*frame = (struct frame){ pfn, pages.start };
		else
			overflowed[pfn % NR_BUCKETS] = true;
		raw_spin_unlock_irqrestore(&frames_lock, flags);
	}
}

void __init ktext_frames_discover(void)
{
	struct ktext_range area = ktext_arch_module_area(), run;

	for (; area.start < area.end; area.start = run.end) {
		run = ktext_memory_first_run(area, KTEXT_PAGE_EXECUTABLE);
		if (!ktext_range_has(ktext_kernel.text, run.start))
			ktext_frames_add(run);
		ktext_yield();
	}
}

unsigned long ktext_frame_address(phys_addr_t phys, bool *sure)
{
	unsigned long addr = __phys_to_kimg(phys), pfn = PHYS_PFN(phys);
	const struct frame *frame;

	if (ktext_range_has(ktext_kernel.text, addr))
		return addr;
	raw_spin_lock(&frames_lock);
	frame = find(pfn);
	addr = frame ? frame->addr : 0;
	*sure = !overflowed[pfn % NR_BUCKETS];
	raw_spin_unlock(&frames_lock);
	return addr && frame_of(addr) == pfn ? addr + offset_in_page(phys) : 0;
}
