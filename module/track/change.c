// SPDX-License-Identifier: GPL-2.0
/*
 * Where each finished change arrives. It goes into the history, and then to the modules
 * that have subscribed.
 */

#include "track/change.h"

void ktext_change_made(struct ktext_op_ref ref, void *addr, const u8 *old, const u8 *new,
		       size_t len, bool dormant)
{
	unsigned long start = (unsigned long)addr, flags;
	struct ktext_op *op;
	u64 time;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	op = ktext_op_live(&ref);
	time = ktext_record_change(ref.id, op ? op->lane : KTEXT_LANE_MAIN, start, old, new, len,
				   dormant ? KTEXT_CHANGE_DORMANT : 0);
	if (op) {
		op->sites++;
		op->last_time = time;
		if (op->expected.end == start + len)
			op->expected = (struct ktext_range){};
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	if (unlikely(ktext_text_poke_is_wanted()))
		ktext_notify_text_poke(ref.id, addr, old, new, len,
				       dormant ? KTEXT_POKE_DORMANT : 0);
}

void ktext_notify_site(u64 op, unsigned long addr, u64 old, u64 new, unsigned int len,
		       unsigned long flags)
{
	ktext_notify_text_poke(op, (void *)addr, (u8 *)&old, (u8 *)&new, len, flags);
}
