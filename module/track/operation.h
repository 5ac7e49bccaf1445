/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_OPERATION_H
#define KTEXT_TRACK_OPERATION_H

#include <linux/ktext.h>

#include "track/mechanism.h"
#include "track/types.h"

int ktext_ops_init(void);
void ktext_ops_exit(void);

/* Call it once no hook runs. Ends every operation, and waits until no task has work of ours. */
void ktext_ops_stop(void);

/* What a task does for ktext as it leaves the kernel, where it may sleep. */
struct ktext_exit_work {
	bool restock; /* the spare regions are running low */
	u64 request;
	u64 first_claim; /* the number of the first claim that it has made, or 0 */
};

void ktext_ops_set_exit_handler(void (*handler)(const struct ktext_exit_work *work));

/* Ends the operations that are over, and returns whether any goes on. Takes ktext_lock. */
bool ktext_ops_reap(void);

/* The current process, or nobody in a kernel thread or an interrupt. */
struct ktext_who ktext_who_asks(void);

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
	/* Pairs with try_end(). Taking a mutex is an atomic operation, but only an acquire. */
	smp_mb__after_atomic();
	return ref->op && READ_ONCE(ref->op->live_id) == ref->id ? ref->op : NULL;
}

/* The same, but also NULL if it is another task's. */
static inline struct ktext_op *ktext_op_mine(const struct ktext_op_ref *ref)
{
	struct ktext_op *op = ktext_op_live(ref);

	return op && op->task == current ? op : NULL;
}

/* These add to its cost, under text_mutex. The second moves the end of its duration to now. */
void ktext_op_count_round(struct ktext_op *op);
void ktext_op_lasted(struct ktext_op *op);

/* It made a write outside any batch, which stopped at @end. Takes ktext_lock. */
void ktext_op_wrote(struct ktext_op *op, unsigned long end);

/* The rest need ktext_lock, and never fail. */

/* The current task's notes for one mechanism. */
void *ktext_task_notes(const struct ktext_notes *notes);

/* For each enum ktext_via, the current task's claim that awaits an operation, or NULL. */
struct ktext_claim **ktext_task_awaited(void);

struct ktext_who ktext_current_process(void);

/*
 * Returns the work that the current task will do as it leaves the kernel, for the caller to add
 * to. Its request lasts until that is done. NULL if this task will not leave the kernel that way.
 */
struct ktext_exit_work *ktext_exit_work(void);
bool ktext_request_lasts(u64 request);

/* The current task's open operation, or NULL; the second only if it has this cause. */
struct ktext_op *ktext_op_last(void);
struct ktext_op *ktext_op_current(enum ktext_cause cause);

/* Ends the current task's operation, and opens another that goes on while it holds @lock. */
struct ktext_op *ktext_op_prepare(enum ktext_cause cause, enum ktext_action action,
				  struct mutex *lock, const struct ktext_stack *stack);

/* Operations have no count of TLB flushes until this is called, at load. */
void ktext_ops_count_flushes(void);

/*
 * The current task is making all other CPUs flush their TLBs. Adds that to its operation, and
 * returns false if it has none.
 */
bool ktext_op_add_flush(void);

/* Likewise for a sync round, where no mutex ties that to a write. */
void ktext_op_add_round(void);

/*
 * Keeps such a flush for the next operation of the task's request. If none comes, the flush gets
 * one of its own, with this @cause.
 */
void ktext_op_keep_flush(enum ktext_cause cause, const struct ktext_stack *stack);

/* Gives it its id and its BEGIN record, unless that has been done. */
void ktext_op_publish(struct ktext_op *op);

/* Publishes and ends an operation that has no effect, as the deed of the task that made @claim. */
void ktext_op_tell_claim(struct ktext_op *op, const struct ktext_claim *claim);

/* If a kernel thread is doing it, @who is the process that set it off. */
void ktext_op_set_asker(struct ktext_op *op, const struct ktext_who *who);

/* Ends them all, and counts from 1 again. It also needs ftrace_lock and ktext_patching_lock(). */
void ktext_ops_restart(void);

/*
 * A change goes here, under text_mutex, without ktext_lock and with preemption disabled. @flags
 * are KTEXT_POKE_*.
 */
void ktext_change_made(struct ktext_op *op, void *addr, const u8 *old, const u8 *new, size_t len,
		       unsigned long flags);

/*
 * Where writes come without text_mutex, a change goes here instead, once it has been made. This
 * takes ktext_lock. Calls must not overlap. @op may have ended, if its task has lost its slot.
 */
void ktext_change_seen(struct ktext_op_ref op, void *addr, const u8 *old, size_t len,
		       unsigned long flags);

#endif
