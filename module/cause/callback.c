// SPDX-License-Identifier: GPL-2.0
/*
 * The callbacks that are attached through ftrace: tracers, the hooks and direct calls of modules,
 * and fprobes, of which a BPF kprobe.multi link is one. kprobes, livepatches and BPF trampolines
 * use ftrace too, but their own mechanisms know them better. ftrace.c makes the claims.
 */

#include <linux/fprobe.h>

#include "cause/reports.h"
#include "kernel/memory.h"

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

#ifdef CONFIG_FPROBE
/* A kprobe.multi link starts with the struct bpf_link, and its fprobe comes next. */
static const struct bpf_prog *program_of(const struct fprobe *fp)
{
	struct bpf_link link;

	if (((void *)fp->entry_handler != known.multi_entry || !fp->entry_handler) &&
	    ((void *)fp->exit_handler != known.multi_exit || !fp->exit_handler))
		return NULL;
	if (!ktext_memory_read(&link, (unsigned long)fp - sizeof(link), sizeof(link)))
		return NULL;
	return link.type == BPF_LINK_TYPE_KPROBE_MULTI ? link.prog : NULL;
}

static void describe_fprobe(struct ktext_attachment *attachment, const struct ktext_probe *probe)
{
	const struct fprobe *fp = probe->data;
#if KTEXT_FPROBES_SHARE_OPS
	unsigned int i;

	for (i = 0; i < attachment->nr_addrs; i++)
		attachment->addrs[i] = fp->hlist_array->array[i].addr;
	ktext_attachment_add_clue(attachment, KTEXT_CLUE_FPROBES);
	if (probe->event)
		ktext_attachment_add_clue(attachment, ktext_kernel.event_mutex);
#else
	ktext_ftrace_filter(&fp->ops, attachment->addrs);
	ktext_attachment_add_clue(attachment, (void *)fp->ops.trampoline);
#endif
}

/* Where an fprobe has an ftrace_ops, that is its first member, and so the same clue. */
static void fprobe_found(const struct fprobe *fp, unsigned int nr_addrs, unsigned long digest)
{
	struct ktext_probe probe = {
		.kind = KTEXT_ATTACHMENT_FPROBE,
		.object = fp,
		.variant = digest,
		.handler = fp->entry_handler ? (void *)fp->entry_handler : (void *)fp->exit_handler,
		.nr_addrs = nr_addrs,
		.describe = describe_fprobe,
		.data = fp,
	};
	const struct bpf_prog *prog = program_of(fp);
	struct ktext_attachment *attachment;

	if (!prog) {
		probe.event = ktext_probe_event((unsigned long)(fp + 1), &probe.traced);
		ktext_probe_found(&probe);
		return;
	}
	attachment = ktext_attachment_found(probe.kind,
					    (struct ktext_identity){ (unsigned long)fp,
								     prog->aux->id, digest },
					    nr_addrs);
	if (!attachment)
		return;
	attachment->via = KTEXT_VIA_BPF;
	ktext_attachment_set_program(attachment, prog);
	describe_fprobe(attachment, &probe);
	ktext_attachment_add(attachment);
}
#endif

static void scan_fprobes(void)
{
#if defined(CONFIG_FPROBE) && KTEXT_FPROBES_SHARE_OPS
	const struct fprobe_hlist *list;
	struct hlist_head bucket;
	unsigned int i;

	mutex_lock(ktext_kernel.fprobe_mutex);
	for (i = 0; i < nr_fprobe_buckets; i++) {
		ktext_memory_read(&bucket, (unsigned long)&known.fprobe_table[i], sizeof(bucket));
		hlist_for_each_entry(list, &bucket, hlist)
			fprobe_found(list->fp, list->size, list->array[0].addr);
	}
	mutex_unlock(ktext_kernel.fprobe_mutex);
#endif
}

/* @manager is the ftrace_ops that is registered, which is not @ops for a graph tracer. */
static void callback_found(const struct ftrace_ops *ops, const struct ftrace_ops *manager,
			   const void *callback)
{
	struct ktext_filter filter = ktext_ftrace_filter(ops, NULL);
	struct ktext_identity identity = { (unsigned long)ops, (unsigned long)callback,
					   filter.digest + filter.everywhere };
	struct ktext_attachment *attachment;

	/* Its functions have all left with their module. */
	if (!filter.nr && !filter.everywhere)
		return;
#if defined(CONFIG_FPROBE) && !KTEXT_FPROBES_SHARE_OPS
	if (is_fprobe(ops)) {
		fprobe_found(container_of(ops, struct fprobe, ops), filter.nr, filter.digest);
		return;
	}
#endif
	attachment = ktext_attachment_found(KTEXT_ATTACHMENT_FTRACE, identity, filter.nr);
	if (!attachment)
		return;
	ktext_ftrace_filter(ops, attachment->addrs);
	if (filter.everywhere)
		attachment->flags |= KTEXT_ATTACHED_EVERYWHERE;
	if (ktext_hooks_own(ops))
		attachment->flags |= KTEXT_ATTACHED_OWN;
	ktext_attachment_add_clue(attachment, manager);
	ktext_attachment_add_clue(attachment, (void *)manager->trampoline);
	ktext_attachment_set_function(attachment, callback);
	ktext_attachment_add(attachment);
}

static void scan_ops(const struct ftrace_ops *ops)
{
	const void *callback = ktext_ftrace_callback(ops);
#if KTEXT_HAVE_SUBOPS
	const struct fgraph_ops *graph;

	list_for_each_entry(graph, &ops->subop_list, ops.list)
		if (graph != known.fprobe_graph_ops)
			callback_found(&graph->ops, ops, graph->saved_func ?: graph->entryfunc);
	if (!list_empty(&ops->subop_list))
		return;
#endif
	/* A stub is only there for a moment, while a direct call is being changed. */
	if (callback != known.kprobes && callback != known.livepatches && ops != known.fprobe_ops &&
	    callback != ktext_kernel.ftrace_stub && !(ops->flags & FTRACE_OPS_FL_DIRECT))
		callback_found(ops, ops, callback);
}

/* A direct call that leads to no module is a BPF trampoline's. */
static void direct_call_found(const struct ftrace_func_entry *entry)
{
	struct ktext_identity identity = { entry->ip, entry->direct };
	struct ktext_attachment *attachment;
	bool to_module;

	rcu_read_lock();
	to_module = ktext_module_at(entry->direct);
	rcu_read_unlock();
	attachment = to_module ? ktext_attachment_found(KTEXT_ATTACHMENT_FTRACE, identity, 1) :
				 NULL;
	if (!attachment)
		return;
	attachment->addrs[0] = entry->ip;
	ktext_attachment_add_clue(attachment, ktext_kernel.direct_mutex);
	ktext_attachment_set_function(attachment, (void *)entry->direct);
	ktext_attachment_add(attachment);
}

static void scan_callbacks(void)
{
	struct ftrace_ops *ops;

	mutex_lock(ktext_kernel.ftrace_lock);
	ktext_for_each_ftrace_ops(ops)
		scan_ops(ops);
	mutex_unlock(ktext_kernel.ftrace_lock);
	if (known.direct_calls) {
		mutex_lock(ktext_kernel.direct_mutex);
		ktext_ftrace_hash_each(*known.direct_calls, direct_call_found);
		mutex_unlock(ktext_kernel.direct_mutex);
	}
	scan_fprobes();
}

/*
 * An fprobe on a function that already has one sets off no ftrace update, and its own code cannot
 * be hooked. But for an event, the task holds event_mutex while it looks up the function with
 * kallsyms_on_each_symbol(), and while it waits in synchronize_rcu() for the probe to be gone.
 */
static void event_changing(struct ftrace_regs *regs)
{
	unsigned long flags;

	if (!ktext_holds(ktext_kernel.event_mutex))
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	ktext_claim(KTEXT_KIND(FPROBE), (unsigned long)ktext_kernel.event_mutex);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_IF_THERE("fprobe_table", known.fprobe_table),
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

static void __init measure_table(void)
{
	nr_fprobe_buckets = ktext_import_buckets(&imports[0]);
}

#define EVENTS                                                           \
	(KTEXT_HOOK_OPTIONAL | KTEXT_HOOK_UNLOCKED | KTEXT_HOOK_CLONES | \
	 KTEXT_HOOK_IF(IS_ENABLED(CONFIG_FPROBE_EVENTS) && KTEXT_FPROBES_SHARE_OPS))

static struct ktext_hook hooks[] = {
	KTEXT_HOOK("kallsyms_on_each_symbol", event_changing, "who added an fprobe event", EVENTS),
	KTEXT_HOOK("synchronize_rcu", event_changing, "when an fprobe event left", EVENTS),
	{},
};

DEFINE_KTEXT_MECHANISM(callback) = {
	.imports = imports,
	.hooks = hooks,
	.start = measure_table,
	.kinds = KTEXT_KIND(FTRACE) | KTEXT_KIND(FPROBE),
	.scan = scan_callbacks,
};
