// SPDX-License-Identifier: GPL-2.0
/*
 * Static keys. The kernel queues the sites of a key and drops text_mutex between one and
 * the next, so another task that patches may be the one to write them out. The task at
 * the write therefore says nothing of whose site it is. Each site is noted here as it is
 * queued, and recognised when it is written.
 */

#include <linux/jump_label.h>

#include "cause/cause.h"

static_assert(KTEXT_DECLARED(arch_jump_label_transform_queue, bool, struct jump_entry *,
			     enum jump_label_type));

/* The kernel writes its queue out at 256 sites, in the order in which they came. */
#define QUEUE_SIZE 512

/* It is filled under jump_label_mutex, and drained under the kernel's lock for writes. */
static unsigned long queue[QUEUE_SIZE];
static unsigned int queue_head, queue_tail;

/* jump_label_mutex is held until the queue is empty, so every site in it is this one's. */
static struct ktext_op_ref key_op;

/* A module is coming, and only its sites are brought into line with a key that is not flipping. */
static struct ktext_mark in_module_sites = { { "jump_label_add_module",
					       "jump_label_module_notify" } };

static void name_key(struct ktext_op *op)
{
	char *name = op->subject.name;

	if (ktext_ddebug_label(name, sizeof(op->subject.name), op->key, ktext_module_at(op->key))) {
		op->subject.kind = KTEXT_SUBJECT_MESSAGE;
		return;
	}
	ktext_subject_set_symbol(op, KTEXT_SUBJECT_KEY, op->key);
	if (ktext_subject_strip(op, "__tracepoint_", KTEXT_SUBJECT_TRACEPOINT)) {
		*strchrnul(name, '+') = '\0';
		op->via = KTEXT_VIA_TRACEPOINT;
		ktext_subject_from_site(op, 0);
	}
}

static noinline void begin_flip(unsigned long key, enum ktext_action action,
				struct ftrace_regs *regs)
{
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	op = ktext_op_prepare(KTEXT_CAUSE_STATIC_KEY, action, ktext_kernel.jump_label_mutex,
			      ktext_stack_take(regs));
	op->stepped = true;
	op->key = key;
	op->intent = action;
	if (ktext_stack_has(&op->stack, &in_module_sites))
		op->action = KTEXT_ACTION_UPDATE;
	name_key(op);
	ktext_op_publish(op);
	key_op = ktext_op_ref(op);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* arch_jump_label_transform_queue(entry, type), under jump_label_mutex. */
static void key_site_queued(struct ftrace_regs *regs)
{
	const struct jump_entry *entry = (void *)ktext_arg(regs, 0);
	bool jumps = (enum jump_label_type)ktext_arg(regs, 1) == JUMP_LABEL_JMP;
	unsigned long key = (unsigned long)jump_entry_key(entry);
	struct ktext_op *op = ktext_op_mine(&key_op);
	enum ktext_action action;

	action = jumps != jump_entry_is_branch(entry) ? KTEXT_ACTION_ENABLE : KTEXT_ACTION_DISABLE;
	/* A key cannot go the same way twice without another operation in between. */
	if (!op || op->key != key || op->intent != action)
		begin_flip(key, action, regs);

	queue[queue_head % QUEUE_SIZE] = jump_entry_code(entry);
	/* Pairs with ktext_static_key_op_at(), which must see the site and key_op. */
	smp_store_release(&queue_head, queue_head + 1);
}

/* Sites are passed over only if their batch left the known steps, and so never asked for them. */
static noinline struct ktext_op *find_later(unsigned long addr, unsigned int head)
{
	unsigned int at = head - min_t(unsigned int, head - queue_tail, QUEUE_SIZE);
	struct ktext_op *op = ktext_op_live(&key_op);

	for (; op && at != head; at++) {
		if (queue[at % QUEUE_SIZE] == addr) {
			queue_tail = at + 1;
			return op;
		}
	}
	return NULL;
}

struct ktext_op *ktext_static_key_op_at(unsigned long addr)
{
	/* Pairs with key_site_queued(). */
	unsigned int head = smp_load_acquire(&queue_head);

	if (queue_tail == head)
		return NULL;
	if (unlikely(queue[queue_tail % QUEUE_SIZE] != addr))
		return find_later(addr, head);
	queue_tail++;
	return key_op.op;
}

static struct ktext_tap taps[] = {
	KTEXT_TAP("arch_jump_label_transform_queue", key_site_queued, "static keys",
		  KTEXT_TAP_PROVEN | KTEXT_TAP_UNLOCKED),
	{},
};

static struct ktext_mark *const marks[] = { &in_module_sites, NULL };

DEFINE_KTEXT_MECHANISM(static_key) = { .taps = taps, .marks = marks };
