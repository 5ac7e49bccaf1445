// SPDX-License-Identifier: GPL-2.0
/*
 * An operation is prepared when a task enters a mechanism, and published at its first
 * effect. ftrace does not say when a function returns, so the end is found in one of three
 * ways: the task prepares another, it leaves the kernel and runs our task work, or the
 * worker finds that it holds none of the mechanism's locks any more.
 *
 * ktext_lock guards the operations, with one exception that keeps the
 * lock off the path of each patched site. An operation is "busy" while its task holds
 * text_mutex or the operation's own lock, and no other task ends a busy operation. So a
 * task that holds either mutex, and then finds through ktext_op_live() that the operation
 * has not ended, may use it without ktext_lock until it drops that mutex. The same goes
 * for a task that writes sites which a busy operation has queued. Of the operation's
 * fields they may change only the cost, and only under text_mutex. A CPU that such a task has
 * interrupted for a sync round may count that too. An architecture that writes
 * without that mutex changes the cost under ktext_lock instead.
 */

#include <linux/cgroup.h>
#include <linux/ktime.h>
#include <linux/sched/clock.h>
#include <linux/workqueue.h>

#include "track/encoding.h"
#include "track/helper.h"
#include "track/operation.h"
#include "track/subject.h"

static u64 last_id = KTEXT_TRIAL_OPS;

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
	 * Its task may just be taking a mutex, and then calls ktext_op_live(). This pairs
	 * with the barrier there: either the task finds the operation ended, and waits for
	 * ktext_lock, or the operation is found busy here.
	 */
	smp_store_mb(op->live_id, 0);
	if (ktext_op_is_busy(op)) {
		WRITE_ONCE(op->live_id, op->id);
		return false;
	}
	ktext_op_end(op);
	return true;
}

struct ktext_who ktext_process_of(const struct task_struct *task)
{
	struct ktext_who who = { .pid = task->tgid };

	/* A rename may tear this, but never takes away the terminator. */
	memcpy(who.comm, task->comm, sizeof(who.comm) - 1);
	return who;
}

struct ktext_who ktext_who_asks(void)
{
	struct ktext_who asker;

	if (!in_task() || (current->flags & PF_KTHREAD))
		return (struct ktext_who){};
	asker = ktext_helper_asker();
	return asker.pid ? asker : ktext_process_of(current);
}

void ktext_op_set_asker(struct ktext_op *op, const struct ktext_who *who)
{
	if (current->flags & PF_KTHREAD)
		op->asker = *who;
}

/* cgroup_path() takes a lock that sleeps on PREEMPT_RT. A v2 cgroup is never renamed. */
void ktext_cgroup_name(char *buf, size_t size, const struct cgroup *cgroup)
{
#ifdef CONFIG_CGROUPS
	size_t len = 0;
	int level;

	cgroup = cgroup ? cgroup : task_dfl_cgroup(current);
	memcpy(buf, "/", sizeof("/"));
	for (level = 1; level <= cgroup->level && len + 1 < size; level++) {
		const char *name = ktext_kernfs_name(cgroup->ancestors[level]->kn);
		ssize_t copied = strscpy(buf + len + 1, name, size - len - 1);

		buf[len] = '/';
		len = copied < 0 ? size : len + 1 + copied;
	}
#else
	*buf = '\0';
#endif
}

static void name_work(char *buf, const struct work_struct *work)
{
	*buf = '\0';
	if (!work)
		return;
	ktext_name_of(buf, (unsigned long)ktext_peek(work->func));
	/* The work may have freed its item, so only the start of a function is believed. */
	if (strchr(buf, '+'))
		*buf = '\0';
}

static void describe_task(struct ktext_op *op)
{
	op->task = current;
	op->who = ktext_process_of(current);
	op->asker = ktext_helper_asker();
	op->tid = current->pid;
	op->cpu = smp_processor_id();
	op->item = current_work();

	rcu_read_lock();
	op->parent = ktext_process_of(rcu_dereference(current->real_parent)->group_leader);
	ktext_cgroup_name(op->cgroup, sizeof(op->cgroup), NULL);
	rcu_read_unlock();
	name_work(op->work, op->item);
}

noinline const struct ktext_mechanism *ktext_mechanism_around(const struct ktext_stack *stack,
							      int other_than)
{
	const struct ktext_mechanism *mechanism;

	ktext_for_each_mechanism(mechanism)
		if (mechanism->is_inside && mechanism->cause != other_than &&
		    mechanism->is_inside(stack))
			return mechanism;
	return NULL;
}

void ktext_op_open(struct ktext_op *op, u64 request, enum ktext_cause cause,
		   const struct ktext_stack *stack)
{
	/* Flushes that were to come for an earlier one of this request will go to this one. */
	bool lingers = op->lingers && op->request == request;
	const struct ktext_mechanism *outer;

	ktext_op_end(op);
	memset(op, 0, offsetof(struct ktext_op, hits));
	memset(op->hits, 0, nr_cpu_ids * sizeof(*op->hits));
	ktext_subject_clear(op, KTEXT_SUBJECT_UNKNOWN);
	op->owner[0] = '\0';
	op->old_target[0] = '\0';
	op->new_target[0] = '\0';

	op->open = true;
	op->lingers = lingers;
	op->request = request;
	op->cause = cause;
	/* The other mechanism, if any, that the task was inside when it came to this one. */
	outer = cause == KTEXT_CAUSE_MODULE ? NULL : ktext_mechanism_around(stack, cause);
	op->via = outer ? outer->via : KTEXT_VIA_NONE;
	unsafe_memcpy(&op->stack, stack, offsetof(struct ktext_stack, entries[stack->nr]),
		      /* both are of one type, and nr is within it */);
	describe_task(op);
}

void ktext_op_publish(struct ktext_op *op)
{
	lockdep_assert_held(&ktext_lock);
	if (op->id)
		return;
	op->id = ++last_id;
	WRITE_ONCE(op->live_id, op->id);
	if (unlikely(op->has_early_flushes)) {
		memcpy(op->flushes, op->early_flushes, nr_cpu_ids * sizeof(*op->flushes));
		op->flushed = true;
		op->has_early_flushes = false;
	}
	op->last_time = ktext_records_tick();
	if (!op->time)
		op->time = op->last_time;
	op->wall_offset = ktime_mono_to_real(0);
	op->log_offset = local_clock() - op->last_time;
	ktext_record_op(KTEXT_RECORD_BEGIN, op);
}

static void count_others(u32 *hits)
{
	unsigned int cpu, self = smp_processor_id();

	for_each_online_cpu(cpu)
		hits[cpu] += cpu != self;
}

void ktext_op_count_round(struct ktext_op *op)
{
	op->rounds++;
	count_others(op->hits);
}

void ktext_op_count_flush(u32 *flushes, bool *flushed)
{
	if (!*flushed)
		memset(flushes, 0, nr_cpu_ids * sizeof(*flushes));
	*flushed = true;
	count_others(flushes);
}

void __init ktext_op_ids_restart(void)
{
	last_id = 0;
}

void ktext_op_lasted(struct ktext_op *op)
{
	op->last_time = max(op->last_time, ktime_get_mono_fast_ns());
}
