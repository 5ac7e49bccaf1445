// SPDX-License-Identifier: GPL-2.0
/*
 * The notifier chains, whose contract is in include/linux/ktext.h.
 *
 * They are not the kernel's own kind of chain, for three reasons. That kind runs through the
 * memory of its subscribers, and so breaks when one forgets to unregister. It lets one subscriber
 * hide an event from the rest. And it costs four traced calls a change while the function tracer
 * starts.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "kernel/kallsyms.h"
#include "track/region.h"
#include "track/subscribers.h"

struct subscriber {
	struct list_head link;
	struct notifier_block *nb; /* only to be compared and passed back */
	notifier_fn_t call;
	int priority;
};

/* It guards changes to both chains. Callers run with preemption off, which RCU waits for. */
static DEFINE_RAW_SPINLOCK(chains_lock);
LIST_HEAD(ktext_text_poke_chain);
static LIST_HEAD(static_call_chain);

static noinline void call_chain(const struct list_head *chain, unsigned long action, void *event)
{
	const struct subscriber *subscriber;

	lockdep_assert_preemption_disabled();
	list_for_each_entry_lockless(subscriber, chain, link)
		subscriber->call(subscriber->nb, action, event);
}

/* Code that has no symbol goes by the name of its region. */
static noinline void trace_site(u64 op, unsigned long addr, size_t len)
{
	static char site[KSYM_SYMBOL_LEN]; /* changes never overlap */
	const struct ktext_region *region;
	unsigned long flags;

	if (!ktext_kallsyms_name(site, addr)) {
		raw_spin_lock_irqsave(&ktext_lock, flags);
		region = ktext_region_at(addr);
		if (region)
			snprintf(site, sizeof(site), "%s%c%#lx",
				 *region->name ? region->name : region->subject,
				 addr < region->code.start ? '-' : '+',
				 max(addr, region->code.start) - min(addr, region->code.start));
		raw_spin_unlock_irqrestore(&ktext_lock, flags);
	}
	trace_change(op, site, len);
}

void ktext_notify_text_poke(u64 op, void *addr, const u8 *old, const u8 *new, size_t len,
			    unsigned long flags)
{
	struct ktext_text_poke_event event = {
		.size = sizeof(event),
		.op = op,
		.addr = addr,
		.len = len,
		.old = old,
		.new = new,
		.flags = flags,
	};

	if (trace_change_enabled())
		trace_site(op, (unsigned long)addr, len);
	call_chain(&ktext_text_poke_chain, KTEXT_NOTIFY_TEXT_POKE, &event);
}

void ktext_notify_static_call(struct ktext_static_call_event *event)
{
	event->size = sizeof(*event);
	call_chain(&static_call_chain, KTEXT_NOTIFY_STATIC_CALL, event);
}

static struct subscriber *find(const struct list_head *chain, const struct notifier_block *nb)
{
	struct subscriber *subscriber;

	list_for_each_entry(subscriber, chain, link)
		if (subscriber->nb == nb)
			return subscriber;
	return NULL;
}

static int subscribe(struct list_head *chain, struct notifier_block *nb)
{
	struct subscriber *new = kmalloc(sizeof(*new), GFP_ATOMIC | __GFP_NOWARN), *next;
	unsigned long flags;
	bool known;

	if (!new)
		return -ENOMEM;
	*new = (struct subscriber){ .nb = nb, .call = nb->notifier_call, .priority = nb->priority };

	raw_spin_lock_irqsave(&chains_lock, flags);
	list_for_each_entry(next, chain, link)
		if (next->priority < new->priority)
			break;
	known = find(chain, nb);
	if (!known)
		list_add_tail_rcu(&new->link, &next->link);
	raw_spin_unlock_irqrestore(&chains_lock, flags);

	/* Not WARN(), which holds a static call: see kernel/memory.h. */
	if (WARN_ON(known)) {
		pr_err("notifier callback %ps already registered\n", nb->notifier_call);
		kfree(new);
		return -EEXIST;
	}
	return 0;
}

static int unsubscribe(struct list_head *chain, struct notifier_block *nb)
{
	struct subscriber *subscriber;

	raw_spin_lock_irq(&chains_lock);
	subscriber = find(chain, nb);
	if (subscriber)
		list_del_rcu(&subscriber->link);
	raw_spin_unlock_irq(&chains_lock);
	if (!subscriber)
		return -ENOENT;
	synchronize_rcu();
	kfree(subscriber);
	return 0;
}

int ktext_register_text_poke_notifier(struct notifier_block *nb)
{
	return subscribe(&ktext_text_poke_chain, nb);
}
EXPORT_SYMBOL_GPL(ktext_register_text_poke_notifier);

int ktext_unregister_text_poke_notifier(struct notifier_block *nb)
{
	return unsubscribe(&ktext_text_poke_chain, nb);
}
EXPORT_SYMBOL_GPL(ktext_unregister_text_poke_notifier);

int ktext_register_static_call_notifier(struct notifier_block *nb)
{
	return subscribe(&static_call_chain, nb);
}
EXPORT_SYMBOL_GPL(ktext_register_static_call_notifier);

int ktext_unregister_static_call_notifier(struct notifier_block *nb)
{
	return unsubscribe(&static_call_chain, nb);
}
EXPORT_SYMBOL_GPL(ktext_unregister_static_call_notifier);

/* A module that is live is about to lose its init memory, and one that is going all of it. */
static bool will_be_freed(const void *addr, const struct module *mod)
{
	return within_module_init((unsigned long)addr, mod) ||
	       (mod->state == MODULE_STATE_GOING && within_module_core((unsigned long)addr, mod));
}

static struct notifier_block *find_forgotten(const struct list_head *chain,
					     const struct module *mod)
{
	const struct subscriber *subscriber;
	struct notifier_block *nb = NULL;

	raw_spin_lock_irq(&chains_lock);
	list_for_each_entry(subscriber, chain, link)
		if (will_be_freed(subscriber->call, mod) || will_be_freed(subscriber->nb, mod))
			nb = subscriber->nb;
	raw_spin_unlock_irq(&chains_lock);
	return nb;
}

static void drop_forgotten(struct list_head *chain, const struct module *mod)
{
	struct notifier_block *nb;

	while ((nb = find_forgotten(chain, mod))) {
		pr_err("%s has not unregistered a notifier from its memory that is being freed, so ktext has done that\n",
		       mod->name);
		unsubscribe(chain, nb);
	}
}

static int module_changed(struct notifier_block *nb, unsigned long state, void *mod)
{
	if (state != MODULE_STATE_COMING) {
		drop_forgotten(&ktext_text_poke_chain, mod);
		drop_forgotten(&static_call_chain, mod);
	}
	return NOTIFY_OK;
}

static struct notifier_block module_nb = { .notifier_call = module_changed };

int __init ktext_subscribers_init(void)
{
	return register_module_notifier(&module_nb);
}

void ktext_subscribers_exit(void)
{
	struct subscriber *subscriber, *next;

	unregister_module_notifier(&module_nb);
	list_splice(&static_call_chain, &ktext_text_poke_chain);
	list_for_each_entry_safe(subscriber, next, &ktext_text_poke_chain, link)
		kfree(subscriber);
}
