// SPDX-License-Identifier: GPL-2.0
/*
 * Where each finished change arrives. It goes into the history, and then to the modules
 * that have subscribed.
 */

#include "log/record.h"
#include "track/operation.h"
#include "track/subscribers.h"

static __always_inline void count_change(struct ktext_op *op, u64 time, unsigned long end)
{
	if (!op)
		return;
	op->sites++;
	op->last_time = time;
	if (op->expected.end == end)
		op->expected = (struct ktext_range){};
}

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
	count_change(op, time, start + len);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	if (unlikely(ktext_text_poke_is_wanted()))
		ktext_notify_text_poke(ref.id, addr, old, new, len,
				       dormant ? KTEXT_POKE_DORMANT : 0);
}

static noinline void notify_site(u64 op, void *addr, u64 old, u64 new, unsigned int len)
{
	ktext_notify_text_poke(op, addr, (u8 *)&old, (u8 *)&new, len, 0);
}

void ktext_site_changed(struct ktext_op_ref ref, void *addr, u64 old, u64 new, unsigned int len)
{
	unsigned long start = (unsigned long)addr, flags;
	u64 time;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	time = ktext_record_site(ref.id, start, old, new, len);
	count_change(ktext_op_live(&ref), time, start + len);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	if (unlikely(ktext_text_poke_is_wanted()))
		notify_site(ref.id, addr, old, new, len);
}
