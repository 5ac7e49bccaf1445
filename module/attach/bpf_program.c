// SPDX-License-Identifier: GPL-2.0
/*
 * Every BPF program that is loaded, since many are attached in ways that leave no link.
 * cause/bpf.c makes the claims.
 */

#include <linux/filter.h>
#include <linux/idr.h>
#include <linux/string_helpers.h>

#include "attach/attachment.h"

/* Both are NULL without the bpf() system call. */
static struct idr *programs __ro_after_init;
static spinlock_t *programs_lock __ro_after_init;

static const struct {
	enum bpf_prog_type type;
	const char *name;
} types[] = {
#define BPF_PROG_TYPE(id, ...) { id, #id },
#define BPF_MAP_TYPE(...)
#define BPF_LINK_TYPE(...)
#include <linux/bpf_types.h>
};

static void describe(struct ktext_attachment *attachment, const struct bpf_prog *prog)
{
	const char *name = "-";
	size_t i;

	for (i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i].type == prog->type)
			name = types[i].name + strlen("BPF_PROG_TYPE_");
	ktext_attachment_set_home(attachment, KTEXT_CLUE(LOADED, prog));
	ktext_attachment_set_program(attachment, prog);
	string_lower(attachment->target, name);
}

/* Any user may be able to load these two types, but then they get no symbol. */
static bool is_unprivileged(const struct bpf_prog *prog)
{
	return (prog->type == BPF_PROG_TYPE_SOCKET_FILTER ||
		prog->type == BPF_PROG_TYPE_CGROUP_SKB) &&
	       list_empty(&prog->aux->ksym.lnode);
}

/* As with a link, no reference is taken. *@room is for how many unprivileged ones. */
static void scan_program(int id, unsigned int *room)
{
	struct ktext_attachment *attachment;
	const struct bpf_prog *prog;
	bool unprivileged;

	spin_lock_irq(programs_lock);
	prog = idr_find(programs, id);
	unprivileged = prog && is_unprivileged(prog);
	spin_unlock_irq(programs_lock);
	if (!prog || (unprivileged && !*room))
		return;
	*room -= unprivileged;

	attachment = ktext_attachment_found(KTEXT_ATTACHMENT_BPF,
					    (struct ktext_identity){ id, unprivileged }, 0);
	if (!attachment)
		return;
	attachment->flags = unprivileged ? KTEXT_ATTACHED_UNPRIVILEGED : 0;
	spin_lock_irq(programs_lock);
	prog = idr_find(programs, id);
	if (prog)
		describe(attachment, prog);
	spin_unlock_irq(programs_lock);
	if (prog)
		ktext_attachment_add(attachment);
	else
		ktext_attachment_discard(attachment);
}

static void scan_programs(const struct ktext_clue *clue)
{
	unsigned int room = KTEXT_UNPRIVILEGED_MAX;
	bool more = programs && programs_lock;
	int id;

	/* If it has been freed, this is any id, and a scan of another program does no harm. */
	if (more && clue)
		scan_program(ktext_peek(ktext_peek(((struct bpf_prog *)clue->object)->aux)->id),
			     &room);
	for (id = 0; more && !clue; id++) {
		rcu_read_lock();
		more = idr_get_next(programs, &id);
		rcu_read_unlock();
		if (more)
			scan_program(id, &room);
		ktext_yield();
	}
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_IF_THERE("prog_idr", programs),
	KTEXT_IMPORT_IF_THERE("prog_idr_lock", programs_lock),
	{},
};

DEFINE_KTEXT_MECHANISM(bpf_program) = {
	.imports = imports,
	.clues = BIT(KTEXT_CLUE_LOADED),
	.scan = scan_programs,
};
