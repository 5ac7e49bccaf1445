// SPDX-License-Identifier: GPL-2.0
/* The address space of arm64, and what its page tables say. */

#include <linux/mm.h>
#include <asm/fixmap.h>

#include "cpu/arm64/arm64.h"
#include "cpu/peek.h"

pgd_t *ktext_swapper_pg_dir __ro_after_init;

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

unsigned long ktext_pfn_of(unsigned long addr)
{
	unsigned long span;
	u64 entry = walk(addr, &span);

	return entry & PTE_VALID ? pte_pfn(__pte(entry)) + PHYS_PFN(addr & (span - 1)) : ULONG_MAX;
}
