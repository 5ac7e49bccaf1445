// SPDX-License-Identifier: GPL-2.0
/*
 * Where each finished change arrives. It goes into the history, and then to the modules
 * that have subscribed.
 */

#include "log/record.h"
#include "track/operation.h"
#include "track/subscribers.h"

void ktext_change_made(struct ktext_op *op, void *addr, const u8 *old, const u8 *new, size_t len,
		       unsigned long flags)
{
	op->sites++;
	ktext_record_change(op->id, op->lane, addr, old, new, len, flags);
	if (unlikely(ktext_text_poke_is_wanted()))
		ktext_notify_text_poke(op->id, addr, old, new, len, flags);
}

void ktext_change_seen(struct ktext_op_ref ref, void *addr, const u8 *old, size_t len,
		       unsigned long flags)
{
	unsigned long irq_flags;
	struct ktext_op *op;
	u64 now;

	raw_spin_lock_irqsave(&ktext_lock, irq_flags);
	op = ktext_op_live(&ref);
	now = ktext_record_lone_change(ref.id, op ? op->lane : KTEXT_LANE_MAIN, addr, old, addr,
				       len, flags);
	if (op) {
		op->sites++;
		op->last_time = now;
		if (op->expected.end == (unsigned long)addr + len)
			op->expected = (struct ktext_range){};
	}
	raw_spin_unlock_irqrestore(&ktext_lock, irq_flags);
	if (unlikely(ktext_text_poke_is_wanted()))
		ktext_notify_text_poke(ref.id, addr, old, addr, len, 0);
}
