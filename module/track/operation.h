/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_OPERATION_H
#define KTEXT_TRACK_OPERATION_H

#include <linux/kallsyms.h>
#include <linux/sched.h>
#include <uapi/linux/ktext.h>

#include "kernel/compat.h"
#include "track/stack.h"

#define KTEXT_CGROUP_LEN 512
/* Room for "name@symbol". */
#define KTEXT_SUBJECT_LEN (MODULE_NAME_LEN + KSYM_SYMBOL_LEN)

/* A process. No process has pid 0. */
struct ktext_who {
	pid_t pid;
	char comm[TASK_COMM_LEN];
};

/*
 * One use of one mechanism by one task. It is prepared when the task sets out,
 * published at its first effect, and ended when the task starts another, returns
 * to user space or is found to have left the mechanism.
 *
 * ktext_lock guards it, but for its cost, which only the holder of text_mutex adds to.
 */
struct ktext_op {
	bool open;
	u64 id; /* 0 until published */
	u64 live_id; /* @id, until it ends */
	u64 request;
	enum ktext_cause cause;
	enum ktext_action action;
	enum ktext_via via;

	/* What tells it from the task's next; its cause gives these their meaning. */
	unsigned long object;
	unsigned long serial;
	bool named;

	/* It goes on while the task holds this or text_mutex, or has yet to fill @expected. */
	struct mutex *lock;
	struct ktext_range expected;
	/* It patches with int3 steps. */
	bool stepped;

	u64 time;

	/* Its cost, with @hits. */
	u64 last_time;
	u32 sites;
	u32 rounds;

	const struct task_struct *task; /* only to be compared */
	struct ktext_who who;
	struct ktext_who parent;
	struct ktext_who asker;
	pid_t tid;
	unsigned int cpu;
	unsigned long key;

	/* Preparing clears what is above, and sets or empties what is below. */
	u32 *hits; /* cross-calls, for each CPU */
	struct ktext_stack stack;
	char subject[KTEXT_SUBJECT_LEN];
	char old_target[KSYM_SYMBOL_LEN];
	char new_target[KSYM_SYMBOL_LEN];
	char work[KSYM_SYMBOL_LEN];
	char cgroup[KTEXT_CGROUP_LEN];
};

/* A published operation, whose memory may since have gone to another. */
struct ktext_op_ref {
	struct ktext_op *op;
	u64 id;
};

static inline struct ktext_op_ref ktext_op_ref(struct ktext_op *op)
{
	return (struct ktext_op_ref){ op, op->id };
}

/*
 * The operation, or NULL if it has ended. This takes no lock. While its task holds
 * text_mutex or the operation's lock, none but that task will end it.
 */
static inline struct ktext_op *ktext_op_live(const struct ktext_op_ref *ref)
{
	return ref->op && READ_ONCE(ref->op->live_id) == ref->id ? ref->op : NULL;
}

/* Likewise, if it is the current task's. */
static inline struct ktext_op *ktext_op_mine(const struct ktext_op_ref *ref)
{
	struct ktext_op *op = ktext_op_live(ref);

	return op && op->task == current ? op : NULL;
}

/* Under text_mutex. Moving the end of its duration costs a reading of the clock. */
void ktext_op_count_round(struct ktext_op *op);
void ktext_op_lasted(struct ktext_op *op);

/* A write outside any batch, which stopped at @end. Takes ktext_lock. */
void ktext_op_wrote(struct ktext_op *op, unsigned long end);

/* The rest need it held. */

/* Ends all, and counts from 1 again. Needs ftrace_lock and ktext_patching_lock() too. */
void ktext_ops_restart(void);

/* The current task's open operation, if it has one; and if that is of this cause. */
struct ktext_op *ktext_op_last(void);
struct ktext_op *ktext_op_current(enum ktext_cause cause);

/* Ends the current task's operation and opens another. Never fails. */
struct ktext_op *ktext_op_prepare(enum ktext_cause cause, enum ktext_action action,
				  struct mutex *lock, const struct ktext_stack *stack);

/* Both do nothing the second time. */
void ktext_op_publish(struct ktext_op *op);
void ktext_op_end(struct ktext_op *op);

/* Whether more of it may come. */
bool ktext_op_is_busy(const struct ktext_op *op);

/* For another task's: ends it unless it is busy, and says whether it did. */
bool ktext_op_try_end(struct ktext_op *op);

/* For work that was handed to a kernel thread: @who set it off. */
void ktext_op_set_asker(struct ktext_op *op, const struct ktext_who *who);

/* The current process, or nobody in a kernel thread or an interrupt. */
struct ktext_who ktext_who_asks(void);

#endif
