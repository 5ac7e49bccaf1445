// SPDX-License-Identifier: GPL-2.0
/*
 * Static keys. The kernel queues the sites of a key and drops text_mutex between one and
 * the next, so another task that patches may be the one to write them out. The task at
 * the write therefore says nothing of whose site it is, and the key's table of sites has to.
 */

#include <linux/jump_label.h>

#include "cause/cause.h"

/* The update under way, and those of its entries whose sites have not been met. */
static struct ktext_op_ref key_op;
static const struct jump_entry *next_entry, *last_entry;

/* A module is coming, and only its sites are brought into line with a key that is not flipping. */
static struct ktext_mark in_module_sites = {
	{ "jump_label_add_module", "jump_label_module_notify" },
	"the keys' sites in a new module",
	true,
};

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

static void begin_flip(unsigned long key, enum ktext_action action, struct ftrace_regs *regs)
{
	struct ktext_op *op;

	op = ktext_op_prepare(KTEXT_CAUSE_STATIC_KEY, action, ktext_kernel.jump_label_mutex,
			      ktext_stack_take(regs));
	op->key = key;
	op->intent = action;
	if (ktext_stack_has(&op->stack, &in_module_sites))
		op->action = KTEXT_ACTION_UPDATE;
	name_key(op);
	ktext_op_publish(op);
	key_op = ktext_op_ref(op);
}

/* __jump_label_update(key, entry, stop, init), once for each object that uses the key. */
static void key_updating(struct ftrace_regs *regs)
{
	const struct jump_entry *entry = (void *)ktext_arg(regs, 1);
	const struct jump_entry *stop = (void *)ktext_arg(regs, 2);
	struct static_key *key = (void *)ktext_arg(regs, 0);
	struct ktext_op *op = ktext_op_mine(&key_op);
	enum ktext_action action;
	bool init = (u8)ktext_arg(regs, 3);

	while (entry < stop && jump_entry_key(entry) == key && !init && jump_entry_is_init(entry))
		entry++;
	if (entry >= stop || jump_entry_key(entry) != key)
		return;
	/* A key cannot go the same way twice without another operation in between. */
	action = static_key_enabled(key) ? KTEXT_ACTION_ENABLE : KTEXT_ACTION_DISABLE;
	if (!op || op->key != (unsigned long)key || op->intent != action)
		begin_flip((unsigned long)key, action, regs);
	next_entry = entry;
	last_entry = stop - 1;
}

/* The function is static, so the build cannot check its parameters. */
static bool update_is_plausible(struct ftrace_regs *regs)
{
	struct jump_entry entry;
	struct static_key key;

	return ktext_memory_read(&key, ktext_arg(regs, 0), sizeof(key)) &&
	       (ktext_arg(regs, 1) >= ktext_arg(regs, 2) ||
		ktext_memory_read(&entry, ktext_arg(regs, 1), sizeof(entry)));
}

/* Sites are written in the order of their entries. Those may have left with their module. */
struct ktext_op *ktext_static_key_op_at(unsigned long addr)
{
	struct ktext_op *op = ktext_op_live(&key_op);
	const struct jump_entry *entry;
	struct jump_entry copy;

	if (!op || ktext_mutex_owner(ktext_kernel.jump_label_mutex) != op->task)
		return NULL;
	for (entry = next_entry; entry <= last_entry; entry++) {
		/* The members of an entry are relative to its own address. */
		unsigned long moved = (unsigned long)entry - (unsigned long)&copy;

		if (!ktext_memory_read(&copy, (unsigned long)entry, sizeof(copy)) ||
		    (unsigned long)jump_entry_key(&copy) + moved != op->key)
			break;
		if (jump_entry_code(&copy) + moved == addr) {
			next_entry = entry + 1;
			return op;
		}
	}
	return NULL;
}

static struct ktext_tap taps[] = {
	KTEXT_TAP("__jump_label_update", key_updating, "static keys",
		  KTEXT_TAP_PROVEN | KTEXT_TAP_LOCAL, update_is_plausible),
	{},
};

static struct ktext_mark *const marks[] = { &in_module_sites, NULL };

DEFINE_KTEXT_MECHANISM(static_key) = { .taps = taps, .marks = marks };
