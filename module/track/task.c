// SPDX-License-Identifier: GPL-2.0
/*
 * A fixed pool of per-task state, reused from the least recently used, and the
 * task work that tells when a system call is over.
 */

#include <linux/delay.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "kernel/imports.h"
#include "log/ring.h"
#include "track/task.h"

#define NR_TASKS 256

static struct ktext_task *tasks;
static unsigned int nr_tasks; /* that have ever been used */
static struct ktext_task *last;
static u32 *hits;
static u64 use_clock, last_request;

#define for_each_task(task) for (task = tasks; task < tasks + nr_tasks; task++)

static bool is_current(const struct ktext_task *task)
{
	return task->task == current && task->start_time == current->start_time;
}

/* What a task loses with its slot. */
enum harm {
	HARM_NOTES,
	HARM_REQUEST,
	HARM_OPERATION,
	HARM_BATCH
};

static enum harm harm(const struct ktext_task *task)
{
	if (!task->op.open)
		return task->waiter ? HARM_REQUEST : HARM_NOTES;
	if (!ktext_op_is_busy(&task->op))
		return HARM_REQUEST;
	/* Only the few that hold a lock may be halfway through a batch. */
	if (task->op.expected.end && ktext_mutex_owner(ktext_kernel.text_mutex) != task->op.task)
		return HARM_OPERATION;
	return HARM_BATCH;
}

static struct ktext_task *least_harmed(void)
{
	struct ktext_task *task, *victim = tasks;
	unsigned int least = UINT_MAX;

	for_each_task(task) {
		unsigned int cost = harm(task);

		if (cost < least || (cost == least && task->used < victim->used)) {
			victim = task;
			least = cost;
		}
	}
	return victim;
}

static struct ktext_task *take_slot(void)
{
	struct ktext_task *victim;
	int tries = NR_TASKS;

	/* Choose again if the task has come back to its mechanism meanwhile. */
	do {
		victim = nr_tasks < NR_TASKS ? &tasks[nr_tasks++] : least_harmed();
	} while (!ktext_op_try_end(&victim->op) && harm(victim) == HARM_BATCH && --tries);

	ktext_op_end(&victim->op);
	memset(&victim->notes, 0, sizeof(victim->notes));
	victim->task = current;
	victim->start_time = current->start_time;
	victim->request = 0;
	return victim;
}

struct ktext_task *ktext_task_current(void)
{
	struct ktext_task *task;

	lockdep_assert_held(&ktext_lock);
	if (likely(is_current(last)))
		return last;

	for_each_task(task)
		if (is_current(task))
			break;
	last = task < tasks + nr_tasks ? task : take_slot();
	last->used = ++use_clock;
	return last;
}

static void left_kernel(struct callback_head *work)
{
	struct ktext_task *task = container_of(work, struct ktext_task, work);
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	if (is_current(task)) {
		ktext_op_end(&task->op);
		task->request = 0;
	}
	task->waiter = NULL;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/*
 * A request is one system call. Nothing marks where one action of a kernel thread,
 * or of a task in the last steps of its exit, ends and the next begins, so there
 * each operation is a request of its own.
 */
u64 ktext_task_request(struct ktext_task *task)
{
	lockdep_assert_held(&ktext_lock);
	if (task->request)
		return task->request;

	last_request++;
	if (!task->waiter && !(current->flags & (PF_KTHREAD | PF_IO_WORKER))) {
		init_task_work(&task->work, left_kernel);
		if (!ktext_task_work_add(&task->work))
			task->waiter = current;
	}
	if (task->waiter == current)
		task->request = last_request;
	return last_request;
}

bool ktext_tasks_reap(void)
{
	struct ktext_task *task;
	unsigned long flags;
	bool busy = false;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	for_each_task(task) {
		/* No reader waits for an unpublished one, and its first write will wake us. */
		if (task->op.live_id && !ktext_op_try_end(&task->op))
			busy = true;
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	return busy;
}

void __init ktext_tasks_end_ops(void)
{
	struct ktext_task *task;

	for_each_task(task)
		ktext_op_end(&task->op);
}

/* A task that has already taken our work off its list cannot be stopped from running it. */
static bool release_tasks(bool cancel)
{
	struct ktext_task *task;
	bool released = true;

	raw_spin_lock_irq(&ktext_lock);
	for_each_task(task) {
		ktext_op_end(&task->op);
		if (cancel && task->waiter && ktext_task_work_cancel(task->waiter, &task->work))
			task->waiter = NULL;
		released &= !task->waiter;
	}
	raw_spin_unlock_irq(&ktext_lock);
	return released;
}

void ktext_tasks_stop(void)
{
	if (release_tasks(false))
		return;
	ktext_imports_link_cancel();
	while (!release_tasks(true))
		msleep(20);
}

int __init ktext_tasks_init(void)
{
	unsigned int i;

	tasks = vzalloc(array_size(NR_TASKS, sizeof(*tasks)));
	hits = vzalloc(array3_size(NR_TASKS, nr_cpu_ids, sizeof(*hits)));
	if (!tasks || !hits) {
		vfree(tasks);
		vfree(hits);
		return -ENOMEM;
	}
	for (i = 0; i < NR_TASKS; i++)
		tasks[i].op.hits = hits + i * nr_cpu_ids;
	last = tasks;
	return 0;
}

void ktext_tasks_exit(void)
{
	/* A task may have been preempted on its way out of left_kernel(). */
	synchronize_rcu_tasks();
	vfree(tasks);
	vfree(hits);
}
