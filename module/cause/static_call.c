// SPDX-License-Identifier: GPL-2.0
/*
 * Static calls. A retargeting patches the trampoline and then each site, one
 * batch at a time. A module that loads has only its own sites brought up to date.
 */

#include <linux/static_call.h>
#include <asm/text-patching.h>

#include "cause/cause.h"
#include "kernel/imports.h"
#include "kernel/kallsyms.h"
#include "kernel/memory.h"
#include "log/ring.h"
#include "track/change.h"
#include "track/task.h"

static_assert(KTEXT_DECLARED(__static_call_update, void, struct static_call_key *, void *, void *));
static_assert(KTEXT_DECLARED(arch_static_call_transform, void, void *, void *, void *, bool));

/*
 * The site that is about to be patched, and the operation of the one before.
 * static_call_mutex guards both.
 */
static unsigned long next_site;
static struct ktext_op_ref call_op;

/* The key is overwritten before any hook under the lock, so read it from the code. */
static void *trampoline_target(void *tramp)
{
	union text_poke_insn insn;
	void *target;

	ktext_memory_read(&insn, (unsigned long)tramp, JMP32_INSN_SIZE);
	if (insn.opcode != JMP32_INSN_OPCODE)
		return NULL;
	target = tramp + JMP32_INSN_SIZE + insn.disp;
	return ktext_kernel.return_thunk && target == *ktext_kernel.return_thunk ? NULL : target;
}

static void name_target(char *buf, void *target)
{
	if (target)
		ktext_kallsyms_name(buf, (unsigned long)target);
	else
		strscpy(buf, "NULL", KSYM_SYMBOL_LEN);
}

static struct ktext_op *prepare(enum ktext_action action, unsigned long object)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_STATIC_CALL, action,
					       ktext_kernel.static_call_mutex, ktext_stack_take());

	op->stepped = true;
	op->object = object;
	return op;
}

void ktext_static_call_retarget(const struct ktext_static_call_event *event)
{
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	op = prepare(KTEXT_ACTION_RETARGET, (unsigned long)event->new_target);
	op->key = (unsigned long)event->key;
	name_target(op->old_target, event->old_target);
	name_target(op->new_target, event->new_target);
	ktext_kallsyms_name(op->subject, (unsigned long)event->tramp);
	ktext_subject_strip(op, STATIC_CALL_TRAMP_PREFIX_STR);
	if (ktext_subject_strip(op, "tp_func_"))
		op->via = KTEXT_VIA_TRACEPOINT;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* __static_call_update(key, tramp, func), which has no lock yet and may change nothing. */
void ktext_hook_call_update(struct ftrace_regs *regs)
{
	struct ktext_notes *notes;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	notes = ktext_notes();
	notes->call_key = (void *)ktext_arg(regs, 0);
	notes->call_tramp = (void *)ktext_arg(regs, 1);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static bool retargets_to(const struct ktext_op *op, unsigned long func)
{
	return op && op->action == KTEXT_ACTION_RETARGET && op->object == func;
}

static noinline void transform_site(unsigned long site, unsigned long func)
{
	struct ktext_op *op;
	unsigned long flags;
	struct module *mod;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	op = ktext_op_current(KTEXT_CAUSE_STATIC_CALL);
	mod = ktext_module_at(site);
	if (!retargets_to(op, func) &&
	    !(op && op->action == KTEXT_ACTION_UPDATE && op->object == (unsigned long)mod)) {
		op = prepare(KTEXT_ACTION_UPDATE, (unsigned long)mod);
		if (mod)
			strscpy(op->subject, mod->name, sizeof(op->subject));
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static noinline void transform_trampoline(void *tramp, void *func)
{
	struct ktext_static_call_event event = {
		.tramp = tramp,
		.old_target = trampoline_target(tramp),
		.new_target = func,
	};
	struct ktext_notes *notes;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	notes = ktext_notes();
	if (notes->call_tramp == tramp)
		event.key = notes->call_key;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	ktext_notify_static_call(&event);
}

/*
 * arch_static_call_transform(site, tramp, func, tail), under static_call_mutex.
 * The trampoline is patched only when there is no site, though it may come with one.
 */
void ktext_hook_call_transform(struct ftrace_regs *regs)
{
	unsigned long site = ktext_arg(regs, 0), tramp = ktext_arg(regs, 1);
	unsigned long func = ktext_arg(regs, 2);

	next_site = site ?: tramp;
	if (!site && tramp)
		transform_trampoline((void *)tramp, (void *)func);
	else if (site && !retargets_to(ktext_op_mine(&call_op), func))
		transform_site(site, func);
}

struct ktext_op *ktext_static_call_claim(unsigned long addr)
{
	if (!ktext_holds(ktext_kernel.static_call_mutex) || addr != next_site)
		return NULL;
	return ktext_op_mine(&call_op);
}

/*
 * Any write under the mutex, and not only one to the site: with call depth tracking, the
 * first site that calls a function has a thunk written in front of that function.
 */
struct ktext_op *ktext_static_call_write(void)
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
