/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_ARCH_ARM64_PAGING_H
#define KTEXT_ARCH_ARM64_PAGING_H

#include <linux/pgtable.h>

#include "kernel/arch.h"

/* The table in write.c has this filled in at load. */
extern pgd_t *ktext_swapper_pg_dir;

/* Notes the frames of these pages, or of all that are executable already. */
void ktext_frames_add(struct ktext_range pages);
void ktext_frames_discover(void);

/*
 * Where @phys is mapped, if it is in vmlinux or in a page that has been noted. Otherwise 0, and
 * *@sure says whether every page could be noted. The page may since have stopped being text.
 */
unsigned long ktext_frame_address(phys_addr_t phys, bool *sure);

#endif
