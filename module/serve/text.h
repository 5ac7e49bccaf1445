/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_TEXT_H
#define KTEXT_SERVE_TEXT_H

#include "kernel/compat.h"

/*
 * Copies the start of the first executable stretch in @range, up to @size bytes,
 * and narrows @range to what was copied, which may be nothing. The copy shows
 * exactly the records before @head. Sleeps. Returns 0, -EINTR, or -EIDRM if the
 * history has ended.
 */
int ktext_text_read(struct ktext_range *range, void *dst, size_t size, u64 *head);

#endif
