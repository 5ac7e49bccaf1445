// SPDX-License-Identifier: GPL-2.0
/*
 * The BPF programs that have a link, but for those that are found from a probe. A link is listed
 * once attaching has succeeded. cause/bpf.c makes the claims.
 *
 * Most types of link are private, and their own ways to describe themselves take locks such as the
 * RTNL. What they are attached to comes right after the struct bpf_link, and is only peeked at.
 */

#include <linux/filter.h>
#include <linux/idr.h>
#include <linux/netfilter.h>
#include <linux/perf_event.h>
#include <linux/trace_events.h>

#include "attach/attachment.h"
#include "kernel/memory.h"
#include "track/operation.h"

/* enum bpf_link_type and enum bpf_attach_type, of which older headers lack the later values. */
enum {
	LINK_RAW_TRACEPOINT = 1,
	LINK_TRACING,
	LINK_CGROUP,
	LINK_ITER,
	LINK_NETNS,
	LINK_XDP,
	LINK_PERF_EVENT,
	LINK_KPROBE_MULTI,
	LINK_STRUCT_OPS,
	LINK_NETFILTER,
	LINK_TCX,
	LINK_UPROBE_MULTI,
	LINK_NETKIT,
	LINK_SOCKMAP,
	LINK_TRACING_MULTI,
};

enum {
	ATTACH_FSESSION = 58,
	ATTACH_FEXIT_MULTI = 60,
	ATTACH_FSESSION_MULTI,
};

#define NO_KIND -1

/* Both are NULL without the bpf() system call. */
static struct idr *links __ro_after_init;
static spinlock_t *links_lock __ro_after_init;

static void *object_of(const struct bpf_link *link)
{
	return ktext_peek(*(void *const *)(link + 1));
}

static int tracing_kind(const struct bpf_prog *prog)
{
	if (prog->type == BPF_PROG_TYPE_LSM)
		return KTEXT_ATTACHMENT_LSM;
	if (prog->type == BPF_PROG_TYPE_EXT)
		return KTEXT_ATTACHMENT_FREPLACE;
	switch ((int)prog->expected_attach_type) {
	case BPF_TRACE_FEXIT:
	case ATTACH_FEXIT_MULTI:
		return KTEXT_ATTACHMENT_FEXIT;
	case ATTACH_FSESSION:
	case ATTACH_FSESSION_MULTI:
		return KTEXT_ATTACHMENT_FSESSION;
	case BPF_MODIFY_RETURN:
		return KTEXT_ATTACHMENT_FMOD_RET;
	default:
		return KTEXT_ATTACHMENT_FENTRY;
	}
}

static int perf_kind(const struct bpf_link *link)
{
#ifdef CONFIG_PERF_EVENTS
	const struct file *file = object_of(link);
	const struct perf_event *event = ktext_peek(file->private_data);
	const struct trace_event_call *call = ktext_peek(event->tp_event);

	if (!call)
		return KTEXT_ATTACHMENT_PERF_EVENT;
	if (ktext_peek(call->flags) & TRACE_EVENT_FL_UPROBE)
		return KTEXT_ATTACHMENT_UPROBE;
#endif
	return NO_KIND;
}

static int kind_of(const struct bpf_link *link)
{
	/* The kernel detaches these when their object goes, and keeps the link. */
	static const u8 detachable[] = {
		[LINK_CGROUP] = KTEXT_ATTACHMENT_CGROUP,
		[LINK_XDP] = KTEXT_ATTACHMENT_XDP,
		[LINK_TCX] = KTEXT_ATTACHMENT_TC,
		[LINK_NETKIT] = KTEXT_ATTACHMENT_NETKIT,
		[LINK_SOCKMAP] = KTEXT_ATTACHMENT_SOCKMAP,
		[LINK_STRUCT_OPS] = KTEXT_ATTACHMENT_STRUCT_OPS,
	};
	unsigned int type = link->type;

	/* A link has no id while it is being attached. */
	if (!link->id)
		return NO_KIND;
	/* An LSM program of a cgroup is reached through a shim, which its link does not know. */
	if (link->prog &&
	    (link->prog->type == BPF_PROG_TYPE_LSM || ktext_bpf_link_targets(link, NULL, 0)))
		return tracing_kind(link->prog);
	if (type < ARRAY_SIZE(detachable) && detachable[type])
		return object_of(link) ? detachable[type] : NO_KIND;
	switch (type) {
	case LINK_RAW_TRACEPOINT:
	case LINK_KPROBE_MULTI:
	case LINK_TRACING:
	case LINK_TRACING_MULTI:
		return NO_KIND;
	case LINK_PERF_EVENT:
		return perf_kind(link);
	case LINK_UPROBE_MULTI:
		return KTEXT_ATTACHMENT_UPROBE;
	case LINK_NETFILTER:
		return KTEXT_ATTACHMENT_NETFILTER;
	case LINK_NETNS:
		return KTEXT_ATTACHMENT_NETNS;
	case LINK_ITER:
		return KTEXT_ATTACHMENT_ITER;
	default:
		return KTEXT_ATTACHMENT_LINK;
	}
}

static void name_object(char *name, const struct bpf_link *link)
{
	const struct nf_hook_ops *hook = (const void *)(link + 1);
	void *object = object_of(link);

	switch ((int)link->type) {
	case LINK_XDP:
	case LINK_TCX:
	case LINK_NETKIT:
		ktext_memory_string(name, ((struct net_device *)object)->name, IFNAMSIZ);
		break;
	case LINK_SOCKMAP:
	case LINK_STRUCT_OPS:
		ktext_memory_string(name, ((struct bpf_map *)object)->name, BPF_OBJ_NAME_LEN);
		break;
	case LINK_CGROUP:
		/* It is freed only after a grace period. */
		if (object)
			ktext_cgroup_name(name, KTEXT_NAME_LEN, object);
		break;
	case LINK_NETFILTER:
		if (ktext_peek(hook->priv) == link->prog)
			snprintf(name, KTEXT_NAME_LEN, "family %u hook %u", hook->pf,
				 hook->hooknum);
		break;
	}
}

static void describe(struct ktext_attachment *attachment, const struct bpf_link *link)
{
	const struct bpf_prog *prog = link->prog;
	unsigned int i;

	attachment->via = KTEXT_VIA_BPF;
	ktext_attachment_set_home(attachment, KTEXT_CLUE(LINK, link));
	if (prog)
		ktext_attachment_set_program(attachment, prog);
	if (attachment->nr_addrs)
		ktext_bpf_link_targets(link, attachment->addrs, attachment->nr_addrs);
	for (i = 0; i < attachment->nr_addrs; i++)
		attachment->addrs[i] = ktext_arch_entry_site(attachment->addrs[i]);
	if (attachment->nr_addrs)
		return;
	if (prog && prog->aux->attach_func_name)
		strscpy(attachment->target, prog->aux->attach_func_name,
			sizeof(attachment->target));
	else
		name_object(attachment->target, link);
	if (!*attachment->target)
		strscpy(attachment->target, "-", sizeof(attachment->target));
	if (!prog)
		strscpy(attachment->handler, attachment->target, sizeof(attachment->handler));
}

/*
 * Taking a reference could make ktext the one that frees a link. So it is only looked at under
 * the lock, which has to be dropped to allocate. A link that is gone by then is passed over.
 */
static void scan_link(int id, const struct bpf_link *wanted)
{
	struct ktext_identity identity = { id };
	struct ktext_attachment *attachment;
	const struct bpf_link *link;
	unsigned int nr_addrs = 0;
	int kind;

	spin_lock_bh(links_lock);
	rcu_read_lock();
	link = idr_find(links, id);
	kind = link && link == wanted ? kind_of(link) : NO_KIND;
	/* A link can be given another program. */
	if (kind != NO_KIND && link->prog) {
		identity.user = link->prog->aux->id;
		nr_addrs = ktext_bpf_link_targets(link, NULL, 0);
	}
	rcu_read_unlock();
	spin_unlock_bh(links_lock);

	attachment = kind == NO_KIND ? NULL : ktext_attachment_found(kind, identity, nr_addrs);
	if (!attachment)
		return;
	spin_lock_bh(links_lock);
	rcu_read_lock();
	link = idr_find(links, id);
	if (link)
		describe(attachment, link);
	rcu_read_unlock();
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
