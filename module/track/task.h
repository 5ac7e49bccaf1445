/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_TASK_H
#define KTEXT_TRACK_TASK_H

#include <linux/bpf.h>

#include "track/operation.h"
#include "track/region.h"

/*
 * Arguments that a hook saw on the task's way to a patch. They go stale without
 * notice: each is believed only while the stack or a held lock vouches for it.
 */
struct ktext_notes {
	struct static_call_key *call_key;
	void *call_tramp;
	unsigned long probe;
	char program[KTEXT_PROGRAM_LEN];
	char livepatch[MODULE_NAME_LEN];
	char attachment[BPF_OBJ_NAME_LEN];
	unsigned long attached_to;
	/* A BPF trampoline or dispatcher, which is named before it is written. */
	struct ktext_range image;
	char image_name[KTEXT_REGION_NAME_LEN];
};

/* What ktext remembers of a task that has come to a hook. ktext_lock guards it. */
struct ktext_task {
	const struct task_struct *task; /* only to be compared, as it may be gone */
	u64 start_time;
	u64 used;
	struct ktext_notes notes;
	struct ktext_op op;

	/* @waiter, which cannot exit before it does, will run @work on leaving the kernel. */
	struct task_struct *waiter;
	struct callback_head work;
	u64 request;
};

int ktext_tasks_init(void);
void ktext_tasks_exit(void);

/* Once no hook runs: ends every operation, and waits until no task has work of ours. */
void ktext_tasks_stop(void);

/* Ends the operations that are over. Returns whether any goes on. Takes ktext_lock. */
bool ktext_tasks_reap(void);

/* These need ktext_lock, and never fail. */
struct ktext_task *ktext_task_current(void);
u64 ktext_task_request(struct ktext_task *task);
/* Every task's. Needs ftrace_lock and ktext_patching_lock() too. */
void ktext_tasks_end_ops(void);

static inline struct ktext_notes *ktext_notes(void)
{
	return &ktext_task_current()->notes;
}

#endif
