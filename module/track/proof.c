// SPDX-License-Identifier: GPL-2.0
/*
 * The proof, at load, that ktext sees what this kernel does.
 *
 * A tap can be attached and still never fire, if the compiler has inlined the function
 * or the kernel has stopped calling it. One that fires may get arguments that have changed
 * their meaning. Either would give a history that is wrong with no sign of it. So before
 * the history starts, ktext retargets a static call and flips a static key of its own, and
 * compares what its taps made of that with what it knows that it did.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/jump_label.h>
#include <linux/ktext.h>

#include "log/ring.h"
#include "track/taps.h"
#include "track/task.h"

/* No site of a key or a call is longer. */
#define SITE_MAX 8

static DEFINE_STATIC_KEY_FALSE(ktext_proof_key);

/*
 * The last change to ktext's own text that the subscribers heard of. It is written under
 * the kernel's lock for writes, and read once the patching function that was to cause it has returned.
 */
static struct {
	u64 op;
	unsigned long addr;
	size_t len;
	u8 old[SITE_MAX], new[SITE_MAX];
} seen __initdata;

static int __init witness(struct notifier_block *nb, unsigned long action, void *data)
{
	const struct ktext_text_poke_event *event = data;

	if (within_module((unsigned long)event->addr, THIS_MODULE) && event->len <= SITE_MAX) {
		seen.op = event->op;
		seen.addr = (unsigned long)event->addr;
		seen.len = event->len;
		ktext_memory_read(seen.old, (unsigned long)event->old, event->len);
		ktext_memory_read(seen.new, (unsigned long)event->new, event->len);
	}
	return NOTIFY_OK;
}

static struct notifier_block witness_nb __initdata = { .notifier_call = witness };

static const char *__init fault_in_op(enum ktext_cause cause, enum ktext_action action)
{
	const struct ktext_op *op = ktext_op_last();

	/* Under a crowd of other patching tasks, this one may have lost its slot. */
	if (!op)
		return NULL;
	if (op->id != seen.op || op->cause != cause || op->action != action || !op->key)
		return "it was recorded with the wrong cause";
	if (op->via != KTEXT_VIA_MODULE)
		return "the kernel's unwinder did not find who made it";
	/* The rounds of a key go to another task if that one sends the batch. */
	if (cause == KTEXT_CAUSE_STATIC_CALL && !op->rounds)
		return "its cross-calls were not counted";
	return NULL;
}

/* What is wrong with the record of the change that this task has just made, or NULL. */
static const char *__init fault_in_change(enum ktext_cause cause, enum ktext_action action)
{
	const char *fault;
	u8 live[SITE_MAX];

	if (!seen.len)
		return "it was not recorded";
	if (!ktext_memory_read(live, seen.addr, seen.len) || memcmp(live, seen.new, seen.len) ||
	    !memcmp(live, seen.old, seen.len))
		return "it was recorded with the wrong bytes";

	raw_spin_lock_irq(&ktext_lock);
	fault = fault_in_op(cause, action);
	raw_spin_unlock_irq(&ktext_lock);
	return fault;
}

static bool __init is_recorded(const char *what, enum ktext_cause cause, enum ktext_action action)
{
	const char *fault = fault_in_change(cause, action);

	if (fault)
		pr_err("as a test, ktext %s, and %s\n", what, fault);
	seen.len = 0;
	return !fault;
}

static s64 __init unseen_writes(void)
{
	s64 nr;

	mutex_lock(ktext_kernel.text_mutex);
	nr = ktext_arch_unseen_writes();
	mutex_unlock(ktext_kernel.text_mutex);
	return nr;
}

int __init ktext_prove(void)
{
	int err = ktext_register_text_poke_notifier(&witness_nb);
	s64 unseen = unseen_writes();
	bool proven = true;

	if (err)
		return err;

	/* These calls must be set in any case, so this costs no further interrupt. */
	ktext_imports_link_perf();
	if (KTEXT_HAVE_STATIC_CALLS)
		proven &= is_recorded("retargeted a static call", KTEXT_CAUSE_STATIC_CALL,
				      KTEXT_ACTION_RETARGET);

	static_branch_enable(&ktext_proof_key);
	proven &= is_recorded("enabled a static key", KTEXT_CAUSE_STATIC_KEY, KTEXT_ACTION_ENABLE);
	/* This is the key's one site. */
	if (static_branch_unlikely(&ktext_proof_key))
		static_branch_disable(&ktext_proof_key);
	proven &= is_recorded("disabled a static key", KTEXT_CAUSE_STATIC_KEY,
			      KTEXT_ACTION_DISABLE);

	ktext_unregister_text_poke_notifier(&witness_nb);

	proven &= ktext_taps_have_fired();
	if (unseen_writes() != unseen) {
		pr_err("as a test, ktext counted writes, and the kernel's count differs\n");
		proven = false;
	}
	if (!proven)
		pr_err("refusing to load, as the history of this kernel would be wrong: please report its version, compiler and configuration\n");
	return proven ? 0 : -EOPNOTSUPP;
}
