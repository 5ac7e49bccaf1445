// SPDX-License-Identifier: GPL-2.0
/* ktext, a flight recorder for kernel text. This file sets it up and takes it down, in order. */

#include <linux/module.h>

#include "attach/attachment.h"
#include "cause/cause.h"
#include "log/record.h"
#include "serve/serve.h"
#include "track/subscribers.h"
#include "writes/writes.h"

#define ADD_MECHANISM(name)                                     \
	do {                                                    \
		DECLARE_KTEXT_MECHANISM(name);                  \
		ktext_mechanism_add(&ktext_##name##_mechanism); \
	} while (0)

/* They are asked in this order, so one that others patch through comes before those others. */
static void __init add_mechanisms(void)
{
	ADD_MECHANISM(arch_writes);
	ADD_MECHANISM(arch_stores);
	ADD_MECHANISM(static_key);
	if (KTEXT_HAVE_STATIC_CALLS)
		ADD_MECHANISM(static_call);
	ADD_MECHANISM(ftrace);
	ADD_MECHANISM(kprobe);
	ADD_MECHANISM(livepatch);
	ADD_MECHANISM(bpf);
	ADD_MECHANISM(bpf_old);
	ADD_MECHANISM(arch_alternatives);
	ADD_MECHANISM(module);
	ADD_MECHANISM(mapping);
	ADD_MECHANISM(claim);
	ADD_MECHANISM(kprobe_table);
	ADD_MECHANISM(patch_list);
	ADD_MECHANISM(callback);
	ADD_MECHANISM(bpf_link);
	ADD_MECHANISM(bpf_program);
	ADD_MECHANISM(tracepoint);
	ADD_MECHANISM(arch_flushes);
	ADD_MECHANISM(partition);
}

static int __init find_symbols(void)
{
	const struct ktext_mechanism *mechanism;
	int err;

	add_mechanisms();
	err = ktext_stack_want();
	if (!err)
		err = ktext_imports_init();
	ktext_for_each_mechanism(mechanism)
		if (!err)
			err = ktext_imports_fill(mechanism->imports);
	return err;
}

/*
 * Each may rely on those before it. None does anything until the taps go on trial. A part's @exit
 * also cleans up after an @init that has failed.
 */
static const struct part {
	int (*init)(void);
	void (*exit)(void);
} parts[] __refconst = {
	{ .init = find_symbols, .exit = ktext_kallsyms_exit },
	{ .init = ktext_buffers_init, .exit = ktext_buffers_exit },
	{ .init = ktext_ring_init, .exit = ktext_ring_exit },
	{ .init = ktext_records_init, .exit = ktext_records_exit },
	{ .init = ktext_images_init, .exit = ktext_images_exit },
	{ .init = ktext_regions_init, .exit = ktext_regions_exit },
	{ .init = ktext_ops_init, .exit = ktext_ops_exit },
	{ .init = ktext_tables_init, .exit = ktext_tables_exit },
	{ .init = ktext_claims_init, .exit = ktext_claims_exit },
	/* Attachments come into being with the first scan. */
	{ .exit = ktext_attachments_exit },
	{ .init = ktext_leftovers_init, .exit = ktext_leftovers_exit },
	{ .init = ktext_subscribers_init, .exit = ktext_subscribers_exit },
	{ .init = ktext_taps_init, .exit = ktext_taps_exit },
};

static noinline void unwind(size_t nr)
{
	while (nr--)
		parts[nr].exit();
}

/* While these are held, no task is in the middle of a batch or an ftrace update. */
static void __init hold_patching(void)
{
	mutex_lock(ktext_kernel.ftrace_lock);
	ktext_patching_lock();
}

static void __init release_patching(void)
{
	ktext_patching_unlock();
	mutex_unlock(ktext_kernel.ftrace_lock);
}

static void switch_taps(enum ktext_taps_state state)
{
	unsigned long flags = ktext_arch_hold_writes();

	ktext_taps_enter(state);
	ktext_arch_release_writes(flags);
}

static int __init start_history(void)
{
	unsigned long held, flags;
	u64 now;
	int err;

	hold_patching();
	switch_taps(KTEXT_TAPS_ON_TRIAL);
	ktext_discover();
	release_patching();
	ktext_mechanisms_run(KTEXT_STAGE_START);

	err = ktext_prove();
	if (err)
		return err;

	/* What was recorded during the proof is no part of the history. */
	hold_patching();
	ktext_regions_restock(0);
	held = ktext_arch_hold_writes();
	raw_spin_lock_irqsave(&ktext_lock, flags);
	ktext_ops_restart();
	ktext_records_restart();
	now = ktext_records_tick();
	ktext_regions_publish();
	ktext_taps_enter(KTEXT_TAPS_RUNNING);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	ktext_arch_release_writes(held);
	release_patching();
	ktext_claims_set_scanner(ktext_attachments_scan);
	ktext_attachments_scan(NULL);
	err = ktext_netlink_init(now);
	if (err)
		return err;
	err = ktext_anchor_init();
	if (err)
		ktext_netlink_exit();
	return err;
}

static void stop_history(void)
{
	ktext_patching_lock();
	switch_taps(KTEXT_TAPS_IDLE);
	raw_spin_lock_irq(&ktext_lock);
	ktext_records_stop();
	raw_spin_unlock_irq(&ktext_lock);
	ktext_patching_unlock();
	/* Taps run with preemption disabled, so this waits for them. */
	synchronize_rcu();
	ktext_claims_set_scanner(NULL);
	ktext_ring_set_waker(NULL);
	ktext_ops_stop();
}

static int __init ktext_init(void)
{
	int err = ktext_arch_check();
	size_t nr;

	for (nr = 0; !err && nr < ARRAY_SIZE(parts); nr++)
		err = parts[nr].init ? parts[nr].init() : 0;
	if (err) {
		unwind(nr);
		return err;
	}

	err = start_history();
	if (err) {
		stop_history();
		unwind(ARRAY_SIZE(parts));
		return err;
	}
	ktext_ring_set_waker(ktext_netlink_wake);
	ktext_trampolines_announce();
	ktext_crash_init();
	return 0;
}

static void __exit ktext_exit(void)
{
	ktext_crash_exit();
	ktext_anchor_exit();
	stop_history();
	ktext_netlink_exit();
	ktext_trace_exit();
	unwind(ARRAY_SIZE(parts));
}

module_init(ktext_init);
module_exit(ktext_exit);

MODULE_DESCRIPTION("A flight recorder for changes to kernel text");
MODULE_LICENSE("GPL");
