/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_STATIC_KEY_H
#define KTEXT_CAUSE_STATIC_KEY_H

struct ktext_op;

/*
 * The operation that has queued the site at @addr, if that is a static key's, or else NULL.
 * It needs the kernel's lock for writes, and takes no other.
 */
struct ktext_op *ktext_static_key_op_at(unsigned long addr);

#endif
