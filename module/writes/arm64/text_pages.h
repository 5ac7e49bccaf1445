/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_WRITES_ARM64_TEXT_PAGES_H
#define KTEXT_WRITES_ARM64_TEXT_PAGES_H

#include "cpu/arch.h"

/* Notes these pages, or all that are executable already. */
void ktext_text_pages_add(struct ktext_range pages);
void ktext_text_pages_discover(void);

/*
 * Where @phys is mapped, if it is in vmlinux or in a page that has been noted. Otherwise 0, and
 * *@sure says whether every page could be noted. The page may since have stopped being text.
 */
unsigned long ktext_text_page_address(phys_addr_t phys, bool *sure);

#endif
