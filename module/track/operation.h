/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_OPERATION_H
#define KTEXT_TRACK_OPERATION_H

#include <linux/ktext.h>

#include "track/mechanism.h"
#include "track/types.h"

struct cgroup;

struct ktext_who ktext_process_of(const struct task_struct *task);
/* The current process or the one that it helps, or nobody in a kernel thread or an interrupt. */
struct ktext_who ktext_who_asks(void);
/* The path of @cgroup, or for NULL that of the current task's. This needs RCU. */
void ktext_cgroup_name(char *buf, size_t size, const struct cgroup *cgroup);

/* Refers to a published operation, whose memory may since have gone to another. */
struct ktext_op_ref {
	struct ktext_op *op;
	u64 id;
};

static inline struct ktext_op_ref ktext_op_ref(struct ktext_op *op)
{
	return (struct ktext_op_ref){ op, op->id };
}

/* The operation, or NULL if it has ended. This takes no lock: see operation.c. */
static inline struct ktext_op *ktext_op_live(const struct ktext_op_ref *ref)
{
	/* Pairs with ktext_op_try_end(). Taking a mutex is an atomic operation, but only an acquire. */
	smp_mb__after_atomic();
	return ref->op && READ_ONCE(ref->op->live_id) == ref->id ? ref->op : NULL;
}

/* The same, but also NULL if it is another task's. */
static inline struct ktext_op *ktext_op_mine(const struct ktext_op_ref *ref)
{
	struct ktext_op *op = ktext_op_live(ref);

	return op && op->task == current ? op : NULL;
}

/* Moves the end of its duration to now. It needs what any change to its cost does. */
void ktext_op_lasted(struct ktext_op *op);

/* The rest need ktext_lock, and never fail. */

/* The first mechanism that the task is inside, but for one with the cause @other_than, or NULL. */
const struct ktext_mechanism *ktext_mechanism_around(const struct ktext_stack *stack,
						     int other_than);

/* Ends what @op was, and makes it a new operation of the current task. */
void ktext_op_open(struct ktext_op *op, u64 request, enum ktext_cause cause,
		   const struct ktext_stack *stack);

/* The first is for its own task. The second ends it unless it is busy, and says whether it did. */
void ktext_op_end(struct ktext_op *op);
bool ktext_op_try_end(struct ktext_op *op);
bool ktext_op_is_busy(const struct ktext_op *op);

/* Adds a sync round that the current task is sending to all other CPUs. */
void ktext_op_count_round(struct ktext_op *op);

/* Adds a TLB flush of all other CPUs to @flushes, which holds no counts unless *@flushed. */
void ktext_op_count_flush(u32 *flushes, bool *flushed);
void ktext_op_ids_restart(void);

/* Gives it its id and its BEGIN record, unless that has been done. */
void ktext_op_publish(struct ktext_op *op);

/* If a kernel thread is doing it, @who is the process that set it off. */
void ktext_op_set_asker(struct ktext_op *op, const struct ktext_who *who);

#endif
