// SPDX-License-Identifier: GPL-2.0
/*
 * Static calls. A retargeting patches the trampoline and then each site, one batch at a
 * time. When a module loads, only its own sites are brought up to date.
 */

#include <linux/static_call.h>

#include "attach/claim.h"
#include "cause/cause.h"
#include "track/subscribers.h"

static_assert(KTEXT_DECLARED(__static_call_update, void, struct static_call_key *, void *, void *));

/* The update that the task has set out on, until its first write. */
static struct ktext_notes coming = { sizeof(struct ktext_static_call_event) };

/* The operation that the holder of static_call_mutex is at. It changes under ktext_lock. */
static struct ktext_op_ref call_op;

static struct ktext_static_call_event *begin_anew(void)
{
	struct ktext_static_call_event *event = ktext_task_notes(&coming);

	if (ktext_op_mine(&call_op))
		call_op.op = NULL;
	*event = (struct ktext_static_call_event){};
	return event;
}

/* __static_call_update(key, tramp, func), which has no lock yet and may change nothing. */
static void call_updating(struct ftrace_regs *regs)
{
	struct ktext_static_call_event *event = begin_anew();

	event->key = (void *)ktext_arg(regs, 0);
	event->tramp = (void *)ktext_arg(regs, 1);
	event->new_target = (void *)ktext_arg(regs, 2);
}

/* static_call_module_notify() */
static void module_notifying(struct ftrace_regs *regs)
{
	begin_anew();
}

static void name_target(char *buf, void *target)
{
	if (target)
		ktext_name_of(buf, (unsigned long)target);
	else
		strscpy(buf, "NULL", KSYM_SYMBOL_LEN);
}

static void describe_retargeting(struct ktext_op *op, struct ktext_static_call_event *event)
{
	/* The key is overwritten by now, so the old target must be read from the code. */
	event->old_target = ktext_arch_trampoline_target(event->tramp);
	op->action = KTEXT_ACTION_RETARGET;
	op->key = (unsigned long)event->key;
	name_target(op->old_target, event->old_target);
	name_target(op->new_target, event->new_target);
	ktext_subject_set_symbol(op, KTEXT_SUBJECT_CALL, (unsigned long)event->tramp);
	ktext_subject_strip(op, STATIC_CALL_TRAMP_PREFIX_STR, KTEXT_SUBJECT_CALL);
	if (ktext_subject_strip(op, "tp_func_", KTEXT_SUBJECT_TRACEPOINT)) {
		op->via = KTEXT_VIA_TRACEPOINT;
		ktext_subject_from_site(op, 0);
	}
}

/* A site that is no part of a retargeting belongs to the update of its module. */
static noinline struct ktext_op *begin_update(unsigned long addr, struct ftrace_regs *regs)
{
	struct ktext_static_call_event event, *noted;
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	noted = ktext_task_notes(&coming);
	event = *noted;
	noted->tramp = NULL;
	op = ktext_op_prepare(KTEXT_CAUSE_STATIC_CALL, KTEXT_ACTION_UPDATE,
			      ktext_kernel.static_call_mutex, ktext_stack_take(regs));
	if (event.tramp)
		describe_retargeting(op, &event);
	else
		ktext_subject_from_module(op, addr);
	ktext_op_publish(op);
	ktext_claims_offer(op);
	call_op = ktext_op_ref(op);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);

	if (event.tramp)
		ktext_notify_static_call(&event);
	return op;
}

/*
 * This takes any write under the mutex, and not only one to a site. With call depth
 * tracking, the first site that calls a function has a thunk written in front of it.
 */
struct ktext_op *ktext_static_call_op(unsigned long addr, struct ftrace_regs *regs)
{
	if (!ktext_holds(ktext_kernel.static_call_mutex))
		return NULL;
	return ktext_op_mine(&call_op) ?: begin_update(addr, regs);
}

static struct ktext_tap taps[] = {
	KTEXT_TAP("__static_call_update", call_updating, "static calls",
		  KTEXT_TAP_PROVEN | KTEXT_TAP_EARLY),
	KTEXT_TAP("static_call_module_notify", module_notifying, "the static calls of new modules"),
	{},
};

DEFINE_KTEXT_MECHANISM(static_call) = { .taps = taps, .notes = &coming };
