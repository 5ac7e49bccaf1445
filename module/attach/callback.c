// SPDX-License-Identifier: GPL-2.0
/*
 * The callbacks that are attached through ftrace: tracers, the taps and direct calls of modules,
 * and fprobes, of which a BPF kprobe.multi link is one. kprobes, livepatches and BPF trampolines
 * use ftrace too, but their own mechanisms know them better. cause/ftrace.c makes the claims.
 */

#include <linux/fprobe.h>
#include <linux/hash.h>

#include "attach/scans.h"
#include "track/taps.h"

/* All of these may be NULL. The functions are compared with, and never called. */
static struct {
	void *kprobes, *livepatches, *fprobes, *shared_fprobes;
	void *multi_entry, *multi_exit;
	const void *fprobe_ops, *fprobe_graph_ops;
	struct ftrace_hash **direct_calls;
	struct hlist_head *fprobe_table;
} known __ro_after_init;

static unsigned int nr_fprobe_buckets __ro_after_init;

static bool is_fprobe(const struct ftrace_ops *ops)
{
	return ktext_ftrace_callback(ops) == known.fprobes ||
	       ktext_ftrace_callback(ops) == known.shared_fprobes;
}

bool ktext_is_fprobe_update(const struct ftrace_ops *ops)
{
	return ktext_holds(ktext_kernel.fprobe_mutex) || (ops && is_fprobe(ops));
}

static void add_trampoline_clue(struct ktext_attachment *attachment, const struct ftrace_ops *ops)
{
	unsigned long trampoline = ktext_peek(ops->trampoline);

	if (trampoline)
		ktext_attachment_add_clue(attachment, KTEXT_CLUE(TRAMPOLINE, trampoline));
}

/* A scan for a module reports only what has its @handler there. */
static bool is_wanted(const struct ktext_clue *clue, const void *handler)
{
	bool wanted;

	if (!clue || clue->type != KTEXT_CLUE_MODULE)
		return true;
	rcu_read_lock();
	wanted = (unsigned long)ktext_module_at((unsigned long)handler) == clue->object;
	rcu_read_unlock();
	return wanted;
}

#ifdef CONFIG_FPROBE
static const void *handler_of(const struct fprobe *fp)
{
	return (void *)ktext_peek(fp->entry_handler) ?: (void *)ktext_peek(fp->exit_handler);
}

/* A kprobe.multi link starts with the struct bpf_link, and its fprobe comes next. */
static const struct bpf_link *link_of(const struct fprobe *fp)
{
	const struct bpf_link *link = (const struct bpf_link *)fp - 1;
	const void *handler = handler_of(fp);

	if (!handler || (handler != known.multi_entry && handler != known.multi_exit))
		return NULL;
	return ktext_peek(link->type) == BPF_LINK_TYPE_KPROBE_MULTI ? link : NULL;
}

#if KTEXT_FPROBES_SHARE_OPS
/* Counts its functions, and gives the first @room. Those that left with a module have no fprobe. */
static unsigned int functions_of(const struct fprobe_hlist *list, unsigned long *addrs,
				 unsigned int room)
{
	unsigned int i, nr = 0;

	for (i = 0; i < list->size; i++)
		if (READ_ONCE(list->array[i].fp) && nr++ < room)
			addrs[nr - 1] = list->array[i].addr;
	return nr;
}

static void describe_fprobe(struct ktext_attachment *attachment, const struct ktext_probe *probe)
{
	const struct fprobe_hlist *list = probe->data;

	functions_of(list, attachment->addrs, attachment->nr_addrs);
	ktext_attachment_add_clue(attachment,
				  KTEXT_CLUE(FPROBES, NULL, attachment->via == KTEXT_VIA_BPF));
}
#else
static void describe_fprobe(struct ktext_attachment *attachment, const struct ktext_probe *probe)
{
	const struct ftrace_ops *ops = probe->data;

	ktext_ftrace_filter(ops, attachment->addrs, attachment->nr_addrs);
	add_trampoline_clue(attachment, ops);
}
#endif

/* @probe has its home, its variant, its number of addresses and its data already. */
static void fprobe_found(const struct fprobe *fp, struct ktext_probe probe)
{
	const struct bpf_link *link = link_of(fp);
	struct ktext_attachment *attachment;
	struct ktext_identity identity;

	probe.kind = KTEXT_ATTACHMENT_FPROBE;
	probe.handler = handler_of(fp);
	probe.describe = describe_fprobe;
	if (!link) {
		probe.event = ktext_probe_event((unsigned long)(fp + 1), &probe.traced);
		ktext_probe_found(&probe);
		return;
	}
	/* A link has no id until it is complete, and the next may have its address. */
	identity = (struct ktext_identity){ (unsigned long)fp, READ_ONCE(link->id), probe.variant };
	attachment = identity.user ? ktext_attachment_found(probe.kind, identity, probe.nr_addrs) :
				     NULL;
	if (!attachment)
		return;
	attachment->via = KTEXT_VIA_BPF;
	ktext_attachment_add_clue(attachment, KTEXT_CLUE(LINK, link));
	ktext_attachment_set_home(attachment, probe.home);
	ktext_attachment_set_program(attachment, link->prog);
	describe_fprobe(attachment, &probe);
	ktext_attachment_add(attachment);
}
#endif

#if defined(CONFIG_FPROBE) && KTEXT_FPROBES_SHARE_OPS
/* The list of an fprobe's functions is the kernel's own, but the fprobe may be a module's. */
static void scan_fprobe(const struct fprobe_hlist *list, const struct ktext_clue *clue)
{
	const struct fprobe *fp = ktext_peek(list->fp);
	const struct bpf_link *link = link_of(fp);
	struct ktext_clue home =
		KTEXT_CLUE(FPROBE, fp,
			   link ? link->id : (unsigned long)list + ktext_peek(list->array[0].addr));
	struct ktext_probe probe = { .home = home, .data = list };

	if (clue && clue->type == KTEXT_CLUE_FPROBE && !ktext_clue_is(*clue, home))
		return;
	/* No tap can tell which fprobe has come or gone, but those that stay have not changed. */
	if (clue && clue->type == KTEXT_CLUE_FPROBES && ktext_attachments_unchanged(home))
		return;
	if (ktext_peek(fp->hlist_array) != list) {
		ktext_list_damaged(KTEXT_LIST_FPROBES);
		return;
	}
	probe.nr_addrs = is_wanted(clue, handler_of(fp)) ? functions_of(list, NULL, 0) : 0;
	probe.variant = home.detail + probe.nr_addrs;
	if (probe.nr_addrs)
		fprobe_found(fp, probe);
}

static void scan_fprobes(const struct ktext_clue *clue)
{
	const struct fprobe_hlist *list;
	unsigned int i;

	mutex_lock(ktext_kernel.fprobe_mutex);
	for (i = 0; i < nr_fprobe_buckets; i++) {
		/* As in add_fprobe_hash(). */
		if (clue && clue->type == KTEXT_CLUE_FPROBE &&
		    hash_long(clue->object, ilog2(nr_fprobe_buckets)) != i)
			continue;
		ktext_walk_hlist(list, KTEXT_LIST_FPROBES, &known.fprobe_table[i], hlist)
			scan_fprobe(list, clue);
	}
	mutex_unlock(ktext_kernel.fprobe_mutex);
}
#else
static void scan_fprobes(const struct ktext_clue *clue)
{
}
#endif

/* @manager is the ftrace_ops that is registered, which is not @ops for a graph tracer. */
static void callback_found(const struct ftrace_ops *ops, const struct ftrace_ops *manager,
			   const void *callback)
{
	struct ktext_filter filter = ktext_ftrace_filter(ops, NULL, 0);
	struct ktext_identity identity = { (unsigned long)ops, (unsigned long)callback,
					   filter.digest + filter.everywhere };
	struct ktext_attachment *attachment;

	/* Its functions have all left with their module. */
	if (!filter.nr && !filter.everywhere)
		return;
#if defined(CONFIG_FPROBE) && !KTEXT_FPROBES_SHARE_OPS
	if (is_fprobe(ops)) {
		fprobe_found(container_of(ops, struct fprobe, ops),
			     (struct ktext_probe){ .home = KTEXT_CLUE(OPS, ops),
						   .variant = filter.digest,
						   .nr_addrs = filter.nr,
						   .data = ops });
		return;
	}
#endif
	attachment = ktext_attachment_found(KTEXT_ATTACHMENT_FTRACE, identity, filter.nr);
	if (!attachment)
		return;
	ktext_ftrace_filter(ops, attachment->addrs, attachment->nr_addrs);
	if (filter.everywhere)
		attachment->flags |= KTEXT_ATTACHED_EVERYWHERE;
	if (ktext_taps_own(ops))
		attachment->flags |= KTEXT_ATTACHED_OWN;
	ktext_attachment_set_home(attachment, KTEXT_CLUE(OPS, manager));
	add_trampoline_clue(attachment, manager);
	ktext_attachment_set_function(attachment, callback);
	ktext_attachment_add(attachment);
}

/* Reports the graph tracers that @ops is the manager of, and returns whether it has any. */
static bool scan_subops(const struct ftrace_ops *ops)
{
#if KTEXT_HAVE_SUBOPS
	const struct fgraph_ops *graph;

	ktext_walk_list(graph, KTEXT_LIST_FTRACE, &ops->subop_list, ops.list) {
		const void *entry = ktext_peek(graph->saved_func) ?: ktext_peek(graph->entryfunc);

		if (graph != known.fprobe_graph_ops)
			callback_found(&graph->ops, ops, entry);
	}
	return ktext_peek(ops->subop_list.next) != &ops->subop_list;
#else
	return false;
#endif
}

static void scan_ops(const struct ftrace_ops *ops, const struct ktext_clue *clue)
{
	const void *callback = ktext_ftrace_callback(ops);

	/* A stub is only there for a moment, while a direct call is being changed. */
	if (is_wanted(clue, callback) && !scan_subops(ops) && callback != known.kprobes &&
	    callback != known.livepatches && ops != known.fprobe_ops &&
	    callback != ktext_kernel.ftrace_stub &&
	    !(ktext_peek(ops->flags) & FTRACE_OPS_FL_DIRECT))
		callback_found(ops, ops, callback);
}

static void scan_ftrace_users(const struct ktext_clue *clue)
{
	bool one = clue && clue->type == KTEXT_CLUE_OPS;
	const struct ftrace_ops *ops;

	mutex_lock(ktext_kernel.ftrace_lock);
	ktext_for_each_ftrace_ops(ops) {
		if (one && clue->object != (unsigned long)ops)
			continue;
		scan_ops(ops, clue);
		if (one)
			break;
	}
	mutex_unlock(ktext_kernel.ftrace_lock);
}

/* A direct call that leads to no module is a BPF trampoline's. */
static void direct_call_found(unsigned long ip, unsigned long direct)
{
	struct ktext_clue home = KTEXT_CLUE(DIRECT_CALL, ip, direct);
	struct ktext_attachment *attachment;
	bool to_module;

	/* One that is known stays, even if its module has left without it. */
	if (ktext_attachments_unchanged(home))
		return;
	rcu_read_lock();
	to_module = ktext_module_at(direct);
	rcu_read_unlock();
	if (!to_module)
		return;
	attachment = ktext_attachment_found(KTEXT_ATTACHMENT_FTRACE,
					    (struct ktext_identity){ ip, direct }, 1);
	if (!attachment)
		return;
	attachment->addrs[0] = ip;
	ktext_attachment_set_home(attachment, home);
	ktext_attachment_add_clue(attachment, KTEXT_CLUE(DIRECT_CALLS, NULL));
	ktext_attachment_set_function(attachment, (void *)direct);
	ktext_attachment_add(attachment);
}

static void scan_direct_calls(void)
{
	if (!known.direct_calls)
		return;
	mutex_lock(ktext_kernel.direct_mutex);
	ktext_ftrace_hash_each(*known.direct_calls, direct_call_found);
	mutex_unlock(ktext_kernel.direct_mutex);
}

#define OPS_CLUES BIT(KTEXT_CLUE_OPS)
#define DIRECT_CLUES (BIT(KTEXT_CLUE_DIRECT_CALL) | BIT(KTEXT_CLUE_DIRECT_CALLS))
#define FPROBE_CLUES (BIT(KTEXT_CLUE_FPROBE) | BIT(KTEXT_CLUE_FPROBES))

/* A module can add a callback to functions that have others without passing any tap. */
static void scan_callbacks(const struct ktext_clue *clue)
{
	unsigned int type = clue ? BIT(clue->type) : UINT_MAX;

	if (clue && clue->type == KTEXT_CLUE_MODULE)
		type = clue->object ? OPS_CLUES | DIRECT_CLUES | FPROBE_CLUES : 0;
	if (type & OPS_CLUES)
		scan_ftrace_users(clue);
	if (type & DIRECT_CLUES)
		scan_direct_calls();
	if (type & FPROBE_CLUES)
		scan_fprobes(clue);
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_TABLE("fprobe_table", known.fprobe_table, nr_fprobe_buckets, .optional = true),
	KTEXT_IMPORT_IF_THERE("kprobe_ftrace_handler", known.kprobes),
	KTEXT_IMPORT_IF_THERE("klp_ftrace_handler", known.livepatches),
	KTEXT_IMPORT_IF_THERE("fprobe_handler", known.fprobes),
	KTEXT_IMPORT_IF_THERE("fprobe_kprobe_handler", known.shared_fprobes),
	KTEXT_IMPORT_IF_THERE("kprobe_multi_link_handler", known.multi_entry),
	KTEXT_IMPORT_IF_THERE("kprobe_multi_link_exit_handler", known.multi_exit),
	KTEXT_IMPORT_IF_THERE("fprobe_ftrace_ops", known.fprobe_ops),
	KTEXT_IMPORT_IF_THERE("fprobe_graph_ops", known.fprobe_graph_ops),
	KTEXT_IMPORT_IF_THERE("direct_functions", known.direct_calls),
	{},
};

DEFINE_KTEXT_MECHANISM(callback) = {
	.imports = imports,
	.clues = OPS_CLUES | DIRECT_CLUES | FPROBE_CLUES | BIT(KTEXT_CLUE_MODULE),
	.scan = scan_callbacks,
};
