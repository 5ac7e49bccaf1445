/* SPDX-License-Identifier: GPL-2.0 */
/* Where changes outside a batch go. Calls need preemption disabled, and must not overlap. */
#ifndef KTEXT_TRACK_CHANGE_H
#define KTEXT_TRACK_CHANGE_H

#include "log/record.h"
#include "track/operation.h"
#include "track/subscribers.h"

/* This takes ktext_lock. The operation may have ended, if its task has lost its slot. */
void ktext_change_made(struct ktext_op_ref op, void *addr, const u8 *old, const u8 *new, size_t len,
		       bool dormant);

void ktext_notify_site(u64 op, unsigned long addr, u64 old, u64 new, unsigned int len,
		       unsigned long flags);

/*
 * The same for one of many sites that @op patches one by one. That operation must be busy. @ticks
 * is 0 if the site is yet to be written, and ktext_record_site_lasted() is to follow.
 */
static __always_inline void ktext_site_changed(struct ktext_op *op, unsigned long addr, u64 old,
					       u64 new, unsigned int len, u64 ticks)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	while (unlikely(!ktext_record_site(op->id, addr, old, new, len, ticks)))
		ktext_record_run(op->id, &op->last_time, addr);
	op->sites++;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	if (unlikely(ktext_text_poke_is_wanted()))
		ktext_notify_site(op->id, addr, old, new, len, 0);
}

#endif
