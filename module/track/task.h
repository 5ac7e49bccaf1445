/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_TASK_H
#define KTEXT_TRACK_TASK_H

#include "track/operation.h"

int ktext_ops_init(void);
void ktext_ops_exit(void);

/* Call it once no tap runs. Ends every operation, and waits until no task has work of ours. */
void ktext_ops_stop(void);

/* What a task does for ktext as it leaves the kernel, where it may sleep. */
struct ktext_exit_work {
	bool restock; /* the spare regions are running low */
	u64 request;
	u64 first_claim; /* the number of the first claim that it has made, or 0 */
};

extern void (*ktext_exit_handler)(const struct ktext_exit_work *work);

/* Ends the operations that are over, and returns whether any goes on. Takes ktext_lock. */
bool ktext_ops_reap(void);

/* The rest need ktext_lock, and never fail. */

/* The current task's notes for one mechanism. */
void *ktext_task_notes(const struct ktext_notes *notes);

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

/* Ends them all, and counts from 1 again. It also needs ftrace_lock and ktext_patching_lock(). */
void ktext_ops_restart(void);

#endif
