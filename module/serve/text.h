/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_TEXT_H
#define KTEXT_SERVE_TEXT_H

#include "kernel/compat.h"

/* By the page tables. */
bool ktext_text_is_executable(unsigned long addr);

/*
 * The first run of executable pages within @range, or an empty one. With
 * @mapped, of pages that are mapped at all.
 */
struct ktext_range ktext_text_first_run(struct ktext_range range, bool mapped);

/*
 * Copies the start of the first executable stretch in @range, up to @size bytes,
 * and narrows @range to what was copied, which may be nothing. The copy shows
 * exactly the records before @head. Sleeps. Returns 0, -EINTR, or -EIDRM if the
 * history has ended.
 */
int ktext_text_read(struct ktext_range *range, void *dst, size_t size, u64 *head);

#endif
