/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_STATIC_CALL_H
#define KTEXT_CAUSE_STATIC_CALL_H

struct ktext_op;

/*
 * The operation of the site at @addr, if that is a static call's and not its first, or else NULL.
 * It needs the kernel's lock for writes, and takes no other.
 */
struct ktext_op *ktext_static_call_op_at(unsigned long addr);

#endif
