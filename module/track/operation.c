// SPDX-License-Identifier: GPL-2.0
/* The life of an operation: who it belongs to, when it ends and what it cost. */

#include <linux/cgroup.h>
#include <linux/timekeeping.h>
#include <linux/workqueue.h>

#include "kernel/imports.h"
#include "kernel/kallsyms.h"
#include "kernel/memory.h"
#include "log/record.h"
#include "log/ring.h"
#include "track/operation.h"
#include "track/task.h"

/* Those from before the history get ids that no later one will have. */
static u64 last_id = S64_MAX;

static struct ktext_who process_of(const struct task_struct *task)
{
	struct ktext_who who = { .pid = task->tgid };

	/* A rename may tear this, but never takes away the terminator. */
	memcpy(who.comm, task->comm, sizeof(who.comm) - 1);
	return who;
}

struct ktext_who ktext_who_asks(void)
{
	if (!in_task() || (current->flags & PF_KTHREAD))
		return (struct ktext_who){};
	return process_of(current);
}

void ktext_op_set_asker(struct ktext_op *op, const struct ktext_who *who)
{
	if (current->flags & PF_KTHREAD)
		op->asker = *who;
}

/* cgroup_path() takes a lock that sleeps on PREEMPT_RT. A v2 cgroup is never renamed. */
static void name_cgroup(char *buf, size_t size)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup = task_dfl_cgroup(current);
	size_t len = 0;
	int level;

	strscpy(buf, "/", size);
	for (level = 1; level <= cgroup->level; level++)
		len += scnprintf(buf + len, size - len, "/%s",
				 ktext_kernfs_name(cgroup->ancestors[level]->kn));
#else
	*buf = '\0';
#endif
}

static void name_work(char *buf)
{
	struct work_struct *work = current_work();
	unsigned long func;

	/* A work function may have freed its item, so only the start of a function is believed. */
	if (!work || !ktext_memory_read(&func, (unsigned long)&work->func, sizeof(func)) ||
	    !ktext_kallsyms_name(buf, func) || strchr(buf, '+'))
		*buf = '\0';
}

static void describe_task(struct ktext_op *op)
{
	op->task = current;
	op->who = process_of(current);
	op->tid = current->pid;
	op->cpu = smp_processor_id();

	rcu_read_lock();
	op->parent = process_of(rcu_dereference(current->real_parent)->group_leader);
	name_cgroup(op->cgroup, sizeof(op->cgroup));
	rcu_read_unlock();
	name_work(op->work);
}

/* What the task was doing when it came to the mechanism, if that is something else. */
static enum ktext_via find_via(enum ktext_cause cause, u32 marks)
{
	if (cause == KTEXT_CAUSE_MODULE)
		return KTEXT_VIA_NONE;
	if (cause != KTEXT_CAUSE_KPROBE && ktext_holds(ktext_kernel.kprobe_mutex))
		return KTEXT_VIA_KPROBE;
	if (cause != KTEXT_CAUSE_LIVEPATCH && ktext_holds(ktext_kernel.klp_mutex))
		return KTEXT_VIA_LIVEPATCH;
	if (cause != KTEXT_CAUSE_BPF && (marks & KTEXT_IN_BPF))
		return KTEXT_VIA_BPF;
	return marks & KTEXT_IN_MODULE ? KTEXT_VIA_MODULE : KTEXT_VIA_NONE;
}

struct ktext_op *ktext_op_last(void)
{
	struct ktext_op *op = &ktext_task_current()->op;

	return op->open ? op : NULL;
}

struct ktext_op *ktext_op_current(enum ktext_cause cause)
{
	struct ktext_op *op = ktext_op_last();

	return op && op->cause == cause ? op : NULL;
}

void __init ktext_ops_restart(void)
{
	ktext_tasks_end_ops();
	last_id = 0;
}

struct ktext_op *ktext_op_prepare(enum ktext_cause cause, enum ktext_action action,
				  struct mutex *lock, const struct ktext_stack *stack)
{
	struct ktext_task *task = ktext_task_current();
	struct ktext_op *op = &task->op;

	ktext_op_end(op);
	memset(op, 0, offsetof(struct ktext_op, hits));
	memset(op->hits, 0, nr_cpu_ids * sizeof(*op->hits));
	op->subject[0] = '\0';
	op->old_target[0] = '\0';
	op->new_target[0] = '\0';

	op->open = true;
	op->request = ktext_task_request(task);
	op->cause = cause;
	op->action = action;
	op->via = find_via(cause, stack->marks);
	op->lock = lock;
	op->stack = *stack;
	describe_task(op);
	return op;
}

void ktext_op_publish(struct ktext_op *op)
{
	lockdep_assert_held(&ktext_lock);
	if (op->id)
		return;
	op->id = ++last_id;
	WRITE_ONCE(op->live_id, op->id);
	op->time = ktext_records_tick();
	op->last_time = op->time;
	ktext_record_op(KTEXT_RECORD_BEGIN, op);
}

void ktext_op_end(struct ktext_op *op)
{
	lockdep_assert_held(&ktext_lock);
	if (op->open && op->id)
		ktext_record_op(KTEXT_RECORD_END, op);
	op->open = false;
	WRITE_ONCE(op->live_id, 0);
}

bool ktext_op_is_busy(const struct ktext_op *op)
{
	return op->open &&
	       (op->expected.end || ktext_mutex_owner(ktext_kernel.text_mutex) == op->task ||
		ktext_mutex_owner(op->lock) == op->task);
}

bool ktext_op_try_end(struct ktext_op *op)
{
	if (ktext_op_is_busy(op))
		return false;

	/*
	 * Its task may just be taking a mutex, and then calls ktext_op_live(). Pairs
	 * with the locked instruction of that mutex: either the task finds it ended,
	 * and waits for ktext_lock, or it is found busy here.
	 */
	smp_store_mb(op->live_id, 0);
	if (ktext_op_is_busy(op)) {
		WRITE_ONCE(op->live_id, op->id);
		return false;
	}
	ktext_op_end(op);
	return true;
}

void ktext_op_count_round(struct ktext_op *op)
{
	unsigned int cpu, self = smp_processor_id();

	op->rounds++;
	for (cpu = 0; cpu < nr_cpu_ids; cpu++)
		if (cpu != self && cpu_online(cpu))
			op->hits[cpu]++;
}

void ktext_op_lasted(struct ktext_op *op)
{
	op->last_time = max(op->last_time, ktime_get_mono_fast_ns());
}

void ktext_op_wrote(struct ktext_op *op, unsigned long end)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	ktext_op_lasted(op);
	if (end == op->expected.end)
		op->expected = (struct ktext_range){};
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}
