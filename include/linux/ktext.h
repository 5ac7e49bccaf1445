/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Notifier chains for changes to kernel text. The kernel has none of its own:
 * ktext.ko provides these, and a subscriber depends on it.
 *
 * Callbacks run in the task that patches, with preemption disabled and with the
 * patching code's locks held. On arm64 interrupts are disabled too, and a kprobe is
 * written by a stopper thread while all other CPUs spin. They may not sleep or patch text, and they
 * cannot veto: what they return is ignored. Calls on one chain never overlap.
 *
 * The event, which is the callback's data argument, lasts until the callback
 * returns. Events only grow: test @size before using a member that an older
 * ktext lacks.
 */
#ifndef _LINUX_KTEXT_H
#define _LINUX_KTEXT_H

#include <linux/bits.h>
#include <linux/notifier.h>
#include <linux/types.h>

struct static_call_key;

/* The callback's action argument. Ignore those that you do not know. */
enum ktext_notification {
	KTEXT_NOTIFY_TEXT_POKE = 1,
	KTEXT_NOTIFY_STATIC_CALL,
};

/* Another change of the same batch follows at once. */
#define KTEXT_POKE_MORE BIT(0)
/* The memory is not executable yet, as in a module that is being formed. */
#define KTEXT_POKE_DORMANT BIT(1)

/**
 * struct ktext_text_poke_event - one change, before or after its bytes are in place
 * @size: of this structure
 * @op: the id of the operation that it belongs to, as ktextctl shows it
 * @addr: where the bytes go
 * @len: how many there are, two pages at most
 * @old: the bytes before
 * @new: the bytes after
 * @flags: KTEXT_POKE_*
 *
 * The int3, tail and first-byte steps of a live patch make one event.
 */
struct ktext_text_poke_event {
	size_t size;
	u64 op;
	void *addr;
	size_t len;
	const u8 *old;
	const u8 *new;
	unsigned long flags;
};

/**
 * struct ktext_static_call_event - a retargeting, before any of its changes
 * @size: of this structure
 * @key: the call's key
 * @tramp: the call's trampoline
 * @old_target: may be NULL, as any static call may
 * @new_target: likewise
 *
 * An update to the target that a call already has makes no event.
 */
struct ktext_static_call_event {
	size_t size;
	struct static_call_key *key;
	void *tramp;
	void *old_target;
	void *new_target;
};

/*
 * Registering returns 0 or -ENOMEM. As on any chain, to register @nb twice is a bug: it
 * warns and returns -EEXIST.
 * Unregistering sleeps, and returns 0, or -ENOENT if @nb was not on it. After
 * it returns, the callback is not running and will not run again.
 */
int ktext_register_text_poke_notifier(struct notifier_block *nb);
int ktext_unregister_text_poke_notifier(struct notifier_block *nb);
int ktext_register_static_call_notifier(struct notifier_block *nb);
int ktext_unregister_static_call_notifier(struct notifier_block *nb);

#endif /* _LINUX_KTEXT_H */
