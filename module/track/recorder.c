// SPDX-License-Identifier: GPL-2.0
/* The first subscriber to both chains: it puts what they tell into the history. */

#include <linux/ktext.h>
#include <linux/string.h>
#include <uapi/linux/ktext.h>

#include "arch/x86/poke.h"
#include "cause/cause.h"
#include "log/record.h"
#include "log/ring.h"
#include "track/recorder.h"

/*
 * The changes of a batch make one record, so that the ring's lock is taken once
 * for them all. text_mutex guards this, and it is empty whenever that is free.
 */
static struct ktext_changes_record pending;
static size_t used;

static void flush(void)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	ktext_record_changes(&pending, used);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	used = 0;
}

static int text_poked(struct notifier_block *nb, unsigned long action, void *data)
{
	const struct ktext_text_poke_event *event = data;
	size_t len = event->len, size = KTEXT_CHANGE_SIZE(len);
	struct ktext_change *change;

	if (used && (pending.op != event->op || used + size > sizeof(pending.changes)))
		flush();

	change = (struct ktext_change *)(pending.changes + used);
	pending.op = event->op;
	used += size;

	*(u32 *)((u8 *)change + size - sizeof(u32)) = 0; /* any padding */
	change->addr = (unsigned long)event->addr;
	change->len = len;
	change->flags = event->flags & KTEXT_POKE_DORMANT ? KTEXT_CHANGE_DORMANT : 0;
	unsafe_memcpy(change->bytes, event->old, len, "there is room for size");
	unsafe_memcpy(change->bytes + len, event->new, len, "likewise");

	if (!(event->flags & KTEXT_POKE_MORE))
		flush();
	return NOTIFY_OK;
}

static int call_retargeted(struct notifier_block *nb, unsigned long action, void *data)
{
	ktext_static_call_retarget(data);
	return NOTIFY_OK;
}

static struct notifier_block text_poke_nb = {
	.notifier_call = text_poked,
	.priority = INT_MAX,
};

static struct notifier_block static_call_nb = {
	.notifier_call = call_retargeted,
	.priority = INT_MAX,
};

/* The chains go with the module, so there is nothing to undo. */
void __init ktext_recorder_init(void)
{
	ktext_changes_record_init(&pending);
	ktext_register_text_poke_notifier(&text_poke_nb);
	ktext_register_static_call_notifier(&static_call_nb);
}
