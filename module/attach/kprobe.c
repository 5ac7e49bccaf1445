// SPDX-License-Identifier: GPL-2.0
/* The kprobes and kretprobes that are armed. cause/kprobe.c makes the claims. */

#include <linux/hash.h>
#include <linux/kprobes.h>

#include "attach/scans.h"

/* Only a probe with this handler can be optimised. It is compared with, and never called. */
static void *aggr_pre_handler __ro_after_init;
static void *kretprobe_handler __ro_after_init; /* likewise; NULL without kretprobes */
static void *dispatchers[2] __ro_after_init; /* the handlers of kprobe events */
static struct hlist_head *kprobe_table __ro_after_init;
static unsigned int nr_buckets __ro_after_init;
static const bool *all_disarmed __ro_after_init;

static void describe_probe(struct ktext_attachment *attachment, const struct ktext_probe *probe)
{
	attachment->addrs[0] = probe->variant;
	ktext_attachment_add_clue(attachment, KTEXT_CLUE(KPROBES, NULL));
}

static void user_found(const struct kprobe *kp)
{
	const struct kretprobe *rp = container_of(kp, struct kretprobe, kp);
	struct ktext_probe probe = {
		.kind = KTEXT_ATTACHMENT_KPROBE,
		.home = KTEXT_CLUE(KPROBE, kp),
		.variant = (unsigned long)ktext_peek(kp->addr),
		.handler = (void *)ktext_peek(kp->pre_handler) ?:
								 (void *)ktext_peek(kp->post_handler),
		.nr_addrs = 1,
		.describe = describe_probe,
	};

	if ((ktext_peek(kp->flags) & (KPROBE_FLAG_DISABLED | KPROBE_FLAG_GONE)) ||
	    (all_disarmed && *all_disarmed))
		return;
	if (probe.handler && probe.handler == kretprobe_handler) {
		probe.kind = KTEXT_ATTACHMENT_KRETPROBE;
		probe.handler = ktext_peek(rp->handler) ?: ktext_peek(rp->entry_handler);
	}
	/* An event has a whole kretprobe, even if it uses only the kprobe in it. */
	if (probe.handler && (probe.handler == dispatchers[0] || probe.handler == dispatchers[1]))
		probe.event = ktext_probe_event((unsigned long)(rp + 1), &probe.traced);
	ktext_probe_found(&probe);
}

/* Those that it stands in for are on its list. */
bool ktext_kprobe_stands_in(const struct kprobe *probe)
{
	return (void *)ktext_peek(probe->pre_handler) == aggr_pre_handler;
}

/* Reports the users of @probe, or of them only @wanted. */
static void probe_found(const struct kprobe *probe, const struct kprobe *wanted)
{
	const struct kprobe *user;

	if (!ktext_kprobe_stands_in(probe)) {
		if (!wanted || probe == wanted)
			user_found(probe);
	} else if (!(ktext_peek(probe->flags) & KPROBE_FLAG_GONE)) {
		ktext_walk_list(user, KTEXT_LIST_KPROBES, &probe->list, list)
			if (!wanted || user == wanted)
				user_found(user);
	}
}

/* As in get_kprobe(). */
static unsigned int bucket_of(const void *addr)
{
	return hash_ptr(addr, ilog2(nr_buckets));
}

static void scan_bucket(unsigned int bucket, const struct kprobe *wanted, const void *wanted_addr)
{
	const struct kprobe *probe;

	ktext_walk_hlist(probe, KTEXT_LIST_KPROBES, &kprobe_table[bucket], hlist) {
		const void *addr = ktext_peek(probe->addr);

		if (bucket_of(addr) != bucket)
			ktext_list_damaged(KTEXT_LIST_KPROBES);
		else if (!wanted || addr == wanted_addr)
			probe_found(probe, wanted);
	}
}

/* A probe that is known may have been freed, so it is sought where it was as well as where it is. */
static void scan_probe(const struct ktext_clue *clue)
{
	const struct kprobe *kp = (const void *)clue->object;
	const void *addr = ktext_peek(kp->addr), *old_addr;
	const struct ktext_attachment *known;

	raw_spin_lock_irq(&ktext_lock);
	known = ktext_attachment_with_clue(*clue);
	old_addr = known ? (const void *)known->addrs[0] : addr;
	raw_spin_unlock_irq(&ktext_lock);
	scan_bucket(bucket_of(addr), kp, addr);
	if (old_addr != addr)
		scan_bucket(bucket_of(old_addr), kp, old_addr);
}

static void scan_probes(const struct ktext_clue *clue)
{
	bool is_one = clue && clue->type == KTEXT_CLUE_KPROBE;
	unsigned int bucket;

	mutex_lock(ktext_kernel.kprobe_mutex);
	if (is_one)
		scan_probe(clue);
	for (bucket = 0; !is_one && bucket < nr_buckets; bucket++)
		scan_bucket(bucket, NULL, NULL);
	mutex_unlock(ktext_kernel.kprobe_mutex);
}

/* Discovery holds locks that nest inside kprobe_mutex, so this goes by RCU. */
unsigned int __init ktext_kprobes_with_slots(void (*fn)(const struct kprobe *probe))
{
	const struct kprobe *probe;
	unsigned int bucket, nr = 0;

	rcu_read_lock();
	for (bucket = 0; bucket < nr_buckets; bucket++) {
		ktext_walk_hlist_rcu(probe, KTEXT_LIST_KPROBES, &kprobe_table[bucket], hlist) {
			if (ktext_peek(probe->flags) & KPROBE_FLAG_FTRACE)
				continue;
			nr++;
			if (fn)
				fn(probe);
		}
	}
	rcu_read_unlock();
	return nr;
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_TABLE("kprobe_table", kprobe_table, nr_buckets),
	KTEXT_IMPORT("aggr_pre_handler", aggr_pre_handler),
	KTEXT_IMPORT_IF_THERE("kprobes_all_disarmed", all_disarmed),
	KTEXT_IMPORT_IF_THERE("pre_handler_kretprobe", kretprobe_handler),
	KTEXT_IMPORT_IF_THERE("kprobe_dispatcher", dispatchers[0]),
	KTEXT_IMPORT_IF_THERE("kretprobe_dispatcher", dispatchers[1]),
	{},
};

DEFINE_KTEXT_MECHANISM(kprobe_table) = {
	.imports = imports,
	.clues = BIT(KTEXT_CLUE_KPROBE) | BIT(KTEXT_CLUE_KPROBES),
	.scan = scan_probes,
};
