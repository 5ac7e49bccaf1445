// SPDX-License-Identifier: GPL-2.0
/*
 * The one worker: shortly after new records it ends the operations that are
 * over and tells the readers. While nothing is patched it never runs.
 */

#include <linux/sched/isolation.h>
#include <linux/workqueue.h>

#include "log/record.h"
#include "log/ring.h"
#include "log/wakeup.h"
#include "serve/netlink.h"
#include "track/task.h"

/* Long enough to spare readers a wake-up for each batch, and too short to notice. */
#define DELAY_MS 10

static void ktext_wakeup_work(struct work_struct *work);
static DECLARE_DELAYED_WORK(wakeup, ktext_wakeup_work);
static struct workqueue_struct *queue;
static bool started; /* under ktext_lock */
static u64 announced; /* the worker's own */

static bool is_housekeeper(unsigned int cpu)
{
	return housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN) &&
	       housekeeping_test_cpu(cpu, HK_TYPE_TIMER);
}

/* The workqueue is unbound, and so avoids isolated CPUs by itself. Its timer does not. */
static unsigned int timer_cpu(void)
{
	unsigned int cpu;

	if (is_housekeeper(smp_processor_id()))
		return smp_processor_id();
	for_each_online_cpu(cpu)
		if (is_housekeeper(cpu))
			return cpu;
	return smp_processor_id();
}

void ktext_wakeup_kick(void)
{
	lockdep_assert_held(&ktext_lock);
	/* The worker takes ktext_lock after it stops being pending, so it misses nothing. */
	if (started && !delayed_work_pending(&wakeup))
		queue_delayed_work_on(timer_cpu(), queue, &wakeup, msecs_to_jiffies(DELAY_MS));
}

static void ktext_wakeup_work(struct work_struct *work)
{
	bool busy = ktext_tasks_reap();
	u64 head;

	raw_spin_lock_irq(&ktext_lock);
	head = ktext_records_sync();
	raw_spin_unlock_irq(&ktext_lock);

	if (head != announced && !ktext_netlink_notify(head, false))
		announced = head;

	if (busy || head != announced) {
		raw_spin_lock_irq(&ktext_lock);
		ktext_wakeup_kick();
		raw_spin_unlock_irq(&ktext_lock);
	}
}

void ktext_wakeup_start(void)
{
	raw_spin_lock_irq(&ktext_lock);
	started = true;
	ktext_wakeup_kick();
	raw_spin_unlock_irq(&ktext_lock);
}

void ktext_wakeup_stop(void)
{
	raw_spin_lock_irq(&ktext_lock);
	started = false;
	raw_spin_unlock_irq(&ktext_lock);
	cancel_delayed_work_sync(&wakeup);
}

int __init ktext_wakeup_init(void)
{
	queue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 1);
	return queue ? 0 : -ENOMEM;
}

void ktext_wakeup_exit(void)
{
	destroy_workqueue(queue);
}
