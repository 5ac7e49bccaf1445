// SPDX-License-Identifier: GPL-2.0
/*
 * Static calls. A retargeting patches the trampoline and then each site, one
 * batch at a time. A module that loads has only its own sites brought up to date.
 */

#include <linux/static_call.h>
#include <asm/text-patching.h>

#include "cause/cause.h"
#include "imports.h"
#include "kallsyms.h"
#include "notifier.h"
#include "ring.h"
#include "task.h"

/* The key is overwritten before any hook under the lock, so read it from the code. */
static void *trampoline_target(const u8 *tramp)
{
	void *target;
	s32 offset;

	if (*tramp != JMP32_INSN_OPCODE)
		return NULL;
	memcpy(&offset, tramp + 1, sizeof(offset));
	target = (void *)tramp + JMP32_INSN_SIZE + offset;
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
void ktext_hook_call_update(const struct ktext_call *call)
{
	struct ktext_notes *notes;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	notes = ktext_notes();
	notes->call_key = (void *)call->args[0];
	notes->call_tramp = (void *)call->args[1];
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static void transform_site(unsigned long site, unsigned long func)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_STATIC_CALL);
	struct module *mod;

	if (op && op->action == KTEXT_ACTION_RETARGET && op->object == func)
		return;

	mod = ktext_module_at(site);
	if (op && op->action == KTEXT_ACTION_UPDATE && op->object == (unsigned long)mod)
		return;
	op = prepare(KTEXT_ACTION_UPDATE, (unsigned long)mod);
	if (mod)
		strscpy(op->subject, mod->name, sizeof(op->subject));
}

/*
 * arch_static_call_transform(site, tramp, func, tail), under static_call_mutex.
 * The trampoline is patched only when there is no site, though it may come with one.
 */
void ktext_hook_call_transform(const struct ktext_call *call)
{
	struct ktext_static_call_event event = {
		.tramp = call->args[0] ? NULL : (void *)call->args[1],
		.new_target = (void *)call->args[2],
	};
	struct ktext_notes *notes;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	notes = ktext_notes();
	notes->call_site = call->args[0] ?: call->args[1];
	if (!event.tramp)
		transform_site(call->args[0], call->args[2]);
	else if (notes->call_tramp == event.tramp)
		event.key = notes->call_key;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);

	if (event.tramp) {
		event.old_target = trampoline_target(event.tramp);
		ktext_notify_static_call(&event);
	}
}

struct ktext_op *ktext_static_call_write(unsigned long addr)
{
	if (addr != ktext_notes()->call_site || !ktext_holds(ktext_kernel.static_call_mutex))
		return NULL;
	return ktext_op_current(KTEXT_CAUSE_STATIC_CALL);
}
