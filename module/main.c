// SPDX-License-Identifier: GPL-2.0
/* ktext, a flight recorder for kernel text: the order of set-up and of unwinding. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "cause/discover.h"
#include "kernel/imports.h"
#include "kernel/kallsyms.h"
#include "log/image.h"
#include "log/record.h"
#include "log/ring.h"
#include "log/wakeup.h"
#include "serve/announce.h"
#include "serve/crash.h"
#include "serve/netlink.h"
#include "serve/table.h"
#include "track/hooks.h"
#include "track/proof.h"
#include "track/recorder.h"
#include "track/region.h"
#include "track/stack.h"
#include "track/task.h"

/* Each may rely on those before it. None does anything until ktext_discover(). */
static const struct part {
	int (*init)(void);
	void (*exit)(void);
} parts[] __refconst = {
	{ ktext_ring_init, ktext_ring_exit },	  { ktext_records_init, ktext_records_exit },
	{ ktext_images_init, ktext_images_exit }, { ktext_regions_init, ktext_regions_exit },
	{ ktext_wakeup_init, ktext_wakeup_exit }, { ktext_tasks_init, ktext_tasks_exit },
	{ ktext_tables_init, ktext_tables_exit }, { ktext_hooks_init, ktext_hooks_exit },
};

static void unwind(size_t nr)
{
	while (nr--)
		parts[nr].exit();
}

static int __init find_kernel(void)
{
	if (!(__supported_pte_mask & _PAGE_NX)) {
		pr_err("this CPU has no NX bit, which ktext needs to tell code from data\n");
		return -EOPNOTSUPP;
	}
	ktext_imports_want();
	ktext_stack_want();
	ktext_hooks_want();
	return ktext_kallsyms_find() ?: ktext_imports_init();
}

/* With these, no task is in the middle of a batch or an ftrace update. */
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

/* Forgets what was recorded during the proof, and returns the time. */
static u64 __init start_history(void)
{
	u64 now;

	hold_patching();
	raw_spin_lock_irq(&ktext_lock);
	ktext_ops_restart();
	ktext_records_restart();
	ktext_regions_publish();
	ktext_hooks_enter(KTEXT_HOOKS_RUNNING);
	now = ktext_records_tick();
	raw_spin_unlock_irq(&ktext_lock);
	release_patching();
	return now;
}

static void stop_history(void)
{
	ktext_patching_lock();
	ktext_hooks_enter(KTEXT_HOOKS_IDLE);
	ktext_patching_unlock();
	/* Hooks run with preemption disabled. */
	synchronize_rcu();
	ktext_wakeup_stop();
	ktext_tasks_stop();
}

static int __init ktext_init(void)
{
	size_t i;
	int err;

	err = find_kernel();
	if (err)
		return err;

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		err = parts[i].init();
		if (err) {
			unwind(i);
			return err;
		}
	}

	ktext_recorder_init();
	hold_patching();
	ktext_discover();
	release_patching();

	err = ktext_prove();
	if (!err)
		err = ktext_netlink_init(start_history());
	if (err) {
		stop_history();
		unwind(ARRAY_SIZE(parts));
		return err;
	}
	ktext_wakeup_start();
	ktext_trampolines_announce();
	ktext_crash_init();
	return 0;
}

static void __exit ktext_exit(void)
{
	ktext_crash_exit();
	stop_history();
	ktext_netlink_exit();
	ktext_trampolines_withdraw();
	unwind(ARRAY_SIZE(parts));
}

module_init(ktext_init);
module_exit(ktext_exit);

MODULE_DESCRIPTION("A flight recorder for changes to kernel text");
MODULE_LICENSE("GPL");
