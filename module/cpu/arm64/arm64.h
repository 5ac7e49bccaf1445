/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CPU_ARM64_ARM64_H
#define KTEXT_CPU_ARM64_ARM64_H

#include <linux/pgtable.h>
#include <linux/spinlock.h>

/* Unexported symbols of arch/arm64. The table in write.c has them filled in at load. */
extern pgd_t *ktext_swapper_pg_dir;
extern raw_spinlock_t *ktext_patch_lock;

/* The number of the page that is mapped at @addr, or ULONG_MAX if there is none. */
unsigned long ktext_pfn_of(unsigned long addr);

#endif
