// SPDX-License-Identifier: GPL-2.0
/* The address space of x86-64, and what its page tables say. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mm.h>
#include <linux/sizes.h>

#include "cpu/arch.h"

int __init ktext_arch_check(void)
{
	if (__supported_pte_mask & _PAGE_NX)
		return 0;
	pr_err("this CPU has no NX bit, which ktext needs to tell code from data\n");
	return -EOPNOTSUPP;
}

struct ktext_range ktext_arch_module_area(void)
{
	return (struct ktext_range){ MODULES_VADDR, MODULES_END };
}

struct ktext_range __init ktext_arch_other_area(const char **name)
{
	*name = "realmode_trampoline";
	return (struct ktext_range){ PAGE_OFFSET, PAGE_OFFSET + SZ_1M };
}

enum ktext_page ktext_arch_page(unsigned long addr, unsigned long *next)
{
	unsigned long irq_flags, span = PMD_SIZE;
	unsigned int level;
	pteval_t flags = 0;
	pte_t *pte;

	/* A page table is freed only after a TLB flush, which this holds off. */
	local_irq_save(irq_flags);
	pte = lookup_address(addr, &level);
	if (pte) {
		flags = pte_flags(ptep_get(pte));
		span = page_level_size(level);
	}
	local_irq_restore(irq_flags);

	*next = ALIGN_DOWN(addr, span) + span;
	if (!(flags & _PAGE_PRESENT))
		return KTEXT_PAGE_ABSENT;
	return flags & _PAGE_NX ? KTEXT_PAGE_MAPPED : KTEXT_PAGE_EXECUTABLE;
}
