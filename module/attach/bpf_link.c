// SPDX-License-Identifier: GPL-2.0
/*
 * BPF programs that are attached through a trampoline, or in the place of another program. Each
 * has a link, which is listed once attaching has succeeded. cause/bpf.c makes the claims.
 */

#include <linux/filter.h>
#include <linux/idr.h>

#include "attach/attachment.h"

/* Both are NULL without the bpf() system call. */
static struct idr *links __ro_after_init;
static spinlock_t *links_lock __ro_after_init;

/* Returns false for a link that attaches in some other way. */
static bool kind_of(const struct bpf_link *link, enum ktext_attachment_kind *kind)
{
	const struct bpf_prog *prog = link->prog;

	/* A link has no id while it is being attached. */
	if (!link->id || !prog)
		return false;
	if (prog->type == BPF_PROG_TYPE_LSM)
		*kind = KTEXT_ATTACHMENT_LSM;
	else if (prog->type == BPF_PROG_TYPE_EXT)
		*kind = KTEXT_ATTACHMENT_FREPLACE;
	else if (prog->expected_attach_type == BPF_TRACE_FEXIT)
		*kind = KTEXT_ATTACHMENT_FEXIT;
	else if (prog->expected_attach_type == BPF_MODIFY_RETURN)
		*kind = KTEXT_ATTACHMENT_FMOD_RET;
	else
		*kind = KTEXT_ATTACHMENT_FENTRY;
	/* An LSM program of a cgroup is reached through a shim, which its link does not know. */
	return prog->type == BPF_PROG_TYPE_LSM || ktext_bpf_link_targets(link, NULL, 0);
}

static void describe(struct ktext_attachment *attachment, const struct bpf_link *link)
{
	const struct bpf_prog *prog = link->prog;
	unsigned int i;

	attachment->via = KTEXT_VIA_BPF;
	ktext_attachment_set_home(attachment, KTEXT_CLUE(LINK, link));
	ktext_attachment_set_program(attachment, prog);
	ktext_bpf_link_targets(link, attachment->addrs, attachment->nr_addrs);
	for (i = 0; i < attachment->nr_addrs; i++)
		attachment->addrs[i] = ktext_arch_entry_site(attachment->addrs[i]);
	if (!attachment->nr_addrs && prog->aux->attach_func_name)
		strscpy(attachment->target, prog->aux->attach_func_name,
			sizeof(attachment->target));
}

/*
 * Taking a reference could make ktext the one that frees a link. So it is only looked at under
 * the lock, which has to be dropped to allocate. A link that is gone by then is passed over.
 */
static void scan_link(int id, const struct bpf_link *wanted)
{
	struct ktext_attachment *attachment;
	enum ktext_attachment_kind kind;
	const struct bpf_link *link;
	unsigned int nr_addrs;
	bool attached;

	spin_lock_bh(links_lock);
	link = idr_find(links, id);
	attached = link == wanted && kind_of(link, &kind);
	nr_addrs = attached ? ktext_bpf_link_targets(link, NULL, 0) : 0;
	spin_unlock_bh(links_lock);
	if (!attached)
		return;

	attachment = ktext_attachment_found(kind, (struct ktext_identity){ id }, nr_addrs);
	if (!attachment)
		return;
	spin_lock_bh(links_lock);
	link = idr_find(links, id);
	if (link)
		describe(attachment, link);
	spin_unlock_bh(links_lock);
	if (link)
		ktext_attachment_add(attachment);
	else
		ktext_attachment_discard(attachment);
}

static void scan_links(const struct ktext_clue *clue)
{
	const struct bpf_link *link;
	int id;

	if (clue) {
		link = (const void *)clue->object;
		scan_link(ktext_peek(link->id), link);
		return;
	}
	for (id = 0; links; id++) {
		rcu_read_lock();
		link = idr_get_next(links, &id);
		rcu_read_unlock();
		if (!link)
			break;
		scan_link(id, link);
	}
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_IF_THERE("link_idr", links),
	KTEXT_IMPORT_IF_THERE("link_idr_lock", links_lock),
	{},
};

DEFINE_KTEXT_MECHANISM(bpf_link) = {
	.imports = imports,
	.clues = BIT(KTEXT_CLUE_LINK),
	.scan = scan_links,
};
