// SPDX-License-Identifier: GPL-2.0
/*
 * Where each finished change arrives. It goes into the history, and then to the modules
 * that subscribe to the notifier chains, whose contract is in include/linux/ktext.h.
 */

#include <linux/export.h>
#include <linux/lockdep.h>
#include <linux/rcupdate.h>

#include "log/record.h"
#include "track/operation.h"

static ATOMIC_NOTIFIER_HEAD(text_poke_chain);
static ATOMIC_NOTIFIER_HEAD(static_call_chain);

/*
 * atomic_notifier_call_chain() would let one subscriber hide an event from the
 * rest, and costs four traced calls a change while the function tracer starts.
 * The synchronize_rcu() of an unregister waits for disabled preemption too.
 */
static void call_chain(struct atomic_notifier_head *chain, unsigned long action, void *event)
{
	struct notifier_block *nb;

	lockdep_assert_preemption_disabled();
	for (nb = rcu_dereference_raw(chain->head); nb; nb = rcu_dereference_raw(nb->next))
		nb->notifier_call(nb, action, event);
}

static noinline void notify(u64 op, void *addr, const u8 *old, const u8 *new, size_t len,
			    unsigned long flags)
{
	struct ktext_text_poke_event event = {
		.size = sizeof(event),
		.op = op,
		.addr = addr,
		.len = len,
		.old = old,
		.new = new,
		.flags = flags,
	};

	call_chain(&text_poke_chain, KTEXT_NOTIFY_TEXT_POKE, &event);
}

static noinline void record_and_notify(u64 op, void *addr, const u8 *old, const u8 *new, size_t len,
				       unsigned long flags)
{
	ktext_record_change(op, addr, old, new, len, flags);
	notify(op, addr, old, new, len, flags);
}

void ktext_change_made(struct ktext_op *op, void *addr, const u8 *old, const u8 *new, size_t len,
		       unsigned long flags)
{
	op->sites++;
	if (unlikely(rcu_access_pointer(text_poke_chain.head)))
		record_and_notify(op->id, addr, old, new, len, flags);
	else
		ktext_record_change(op->id, addr, old, new, len, flags);
}

void ktext_change_seen(struct ktext_op_ref ref, void *addr, const u8 *old, size_t len,
		       unsigned long flags)
{
	unsigned long irq_flags;
	struct ktext_op *op;
	u64 now;

	raw_spin_lock_irqsave(&ktext_lock, irq_flags);
	op = ktext_op_live(&ref);
	now = ktext_record_lone_change(ref.id, addr, old, addr, len, flags);
	if (op) {
		op->sites++;
		op->last_time = now;
		if (op->expected.end == (unsigned long)addr + len)
			op->expected = (struct ktext_range){};
	}
	raw_spin_unlock_irqrestore(&ktext_lock, irq_flags);
	if (unlikely(rcu_access_pointer(text_poke_chain.head)))
		notify(ref.id, addr, old, addr, len, 0);
}

void ktext_notify_static_call(struct ktext_static_call_event *event)
{
	event->size = sizeof(*event);
	call_chain(&static_call_chain, KTEXT_NOTIFY_STATIC_CALL, event);
}

int ktext_register_text_poke_notifier(struct notifier_block *nb)
{
	return atomic_notifier_chain_register(&text_poke_chain, nb);
}
EXPORT_SYMBOL_GPL(ktext_register_text_poke_notifier);

int ktext_unregister_text_poke_notifier(struct notifier_block *nb)
{
	return atomic_notifier_chain_unregister(&text_poke_chain, nb);
}
EXPORT_SYMBOL_GPL(ktext_unregister_text_poke_notifier);

int ktext_register_static_call_notifier(struct notifier_block *nb)
{
	return atomic_notifier_chain_register(&static_call_chain, nb);
}
EXPORT_SYMBOL_GPL(ktext_register_static_call_notifier);

int ktext_unregister_static_call_notifier(struct notifier_block *nb)
{
	return atomic_notifier_chain_unregister(&static_call_chain, nb);
}
EXPORT_SYMBOL_GPL(ktext_unregister_static_call_notifier);
