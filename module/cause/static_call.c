// SPDX-License-Identifier: GPL-2.0
/*
 * Static calls. A retargeting patches the trampoline and then each site, one batch at a
 * time. When a module loads, only its own sites are brought up to date.
 */

#include <linux/static_call.h>

#include "cause/cause.h"
#include "track/subscribers.h"

static_assert(KTEXT_DECLARED(__static_call_update, void, struct static_call_key *, void *, void *));
static_assert(KTEXT_DECLARED(arch_static_call_transform, void, void *, void *, void *, bool));

/* The update that the task has begun. */
struct call_notes {
	struct static_call_key *key;
	void *tramp;
};

static struct ktext_notes call_notes = { sizeof(struct call_notes) };

/*
 * The site that is about to be patched, and the operation of the one before.
 * static_call_mutex guards both.
 */
static unsigned long next_site;
static struct ktext_op_ref call_op;

/* __static_call_update(key, tramp, func), which has no lock yet and may change nothing. */
static void call_updating(struct ftrace_regs *regs)
{
	struct call_notes *notes = ktext_task_notes(&call_notes);

	notes->key = (void *)ktext_arg(regs, 0);
	notes->tramp = (void *)ktext_arg(regs, 1);
}

static struct ktext_op *prepare(enum ktext_action action, unsigned long object,
				struct ftrace_regs *regs)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_STATIC_CALL, action,
					       ktext_kernel.static_call_mutex,
					       ktext_stack_take(regs));

	op->stepped = true;
	op->object = object;
	return op;
}

static void name_target(char *buf, void *target)
{
	if (target)
		ktext_kallsyms_name(buf, (unsigned long)target);
	else
		strscpy(buf, "NULL", KSYM_SYMBOL_LEN);
}

static noinline void begin_retargeting(void *tramp, void *func, struct ftrace_regs *regs)
{
	/* The key is overwritten by now, so the old target must be read from the code. */
	struct ktext_static_call_event event = {
		.tramp = tramp,
		.old_target = ktext_arch_trampoline_target(tramp),
		.new_target = func,
	};
	const struct call_notes *notes;
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	notes = ktext_task_notes(&call_notes);
	if (notes->tramp == tramp)
		event.key = notes->key;
	op = prepare(KTEXT_ACTION_RETARGET, (unsigned long)func, regs);
	op->key = (unsigned long)event.key;
	name_target(op->old_target, event.old_target);
	name_target(op->new_target, func);
	ktext_subject_set_symbol(op, KTEXT_SUBJECT_CALL, (unsigned long)tramp);
	ktext_subject_strip(op, STATIC_CALL_TRAMP_PREFIX_STR, KTEXT_SUBJECT_CALL);
	if (ktext_subject_strip(op, "tp_func_", KTEXT_SUBJECT_TRACEPOINT)) {
		op->via = KTEXT_VIA_TRACEPOINT;
		ktext_subject_from_site(op, 0);
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);

	ktext_notify_static_call(&event);
}

static bool retargets_to(const struct ktext_op *op, unsigned long func)
{
	return op && op->action == KTEXT_ACTION_RETARGET && op->object == func;
}

/* A site that is no part of a retargeting belongs to the update of its module. */
static noinline void find_site_op(unsigned long site, unsigned long func, struct ftrace_regs *regs)
{
	unsigned long flags, mod;
	struct ktext_op *op;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	op = ktext_op_current(KTEXT_CAUSE_STATIC_CALL);
	mod = (unsigned long)ktext_module_at(site);
	if (!retargets_to(op, func) &&
	    !(op && op->action == KTEXT_ACTION_UPDATE && op->object == mod))
		ktext_subject_from_module(prepare(KTEXT_ACTION_UPDATE, mod, regs), site);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/*
 * arch_static_call_transform(site, tramp, func, tail), under static_call_mutex.
 * The trampoline is patched only when there is no site, though it may come with one.
 */
static void call_transforming(struct ftrace_regs *regs)
{
	unsigned long site = ktext_arg(regs, 0), tramp = ktext_arg(regs, 1);
	unsigned long func = ktext_arg(regs, 2);

	next_site = site ?: tramp;
	if (!site && tramp)
		begin_retargeting((void *)tramp, (void *)func, regs);
	else if (site && !retargets_to(ktext_op_mine(&call_op), func))
		find_site_op(site, func, regs);
}

struct ktext_op *ktext_static_call_op_at(unsigned long addr)
{
	if (!ktext_holds(ktext_kernel.static_call_mutex) || addr != next_site)
		return NULL;
	return ktext_op_mine(&call_op);
}

/*
 * This takes any write under the mutex, and not only one to the site. With call depth
 * tracking, the first site that calls a function has a thunk written in front of it.
 */
static struct ktext_op *call_foretold(unsigned long addr, struct ftrace_regs *regs)
{
	struct ktext_op *op;

	if (!ktext_holds(ktext_kernel.static_call_mutex))
		return NULL;
	op = ktext_op_current(KTEXT_CAUSE_STATIC_CALL);
	if (op) {
		ktext_op_publish(op);
		call_op = ktext_op_ref(op);
	}
	return op;
}

static struct ktext_tap taps[] = { KTEXT_TAP("arch_static_call_transform", call_transforming,
					     "static calls", KTEXT_TAP_PROVEN | KTEXT_TAP_UNLOCKED),
				   KTEXT_TAP("__static_call_update", call_updating,
					     "static call keys", KTEXT_TAP_PROVEN),
				   {} };

DEFINE_KTEXT_MECHANISM(static_call) = {
	.taps = taps,
	.notes = &call_notes,
	.foretold = call_foretold,
};
