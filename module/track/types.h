/* SPDX-License-Identifier: GPL-2.0 */
/* The things that ktext keeps track of: stacks, operations and regions. */
#ifndef KTEXT_TRACK_TYPES_H
#define KTEXT_TRACK_TYPES_H

#include <linux/kallsyms.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <uapi/linux/ktext.h>

#include "kernel/tracing.h"
#include "log/ring.h"

#define KTEXT_STACK_DEPTH 48
#define KTEXT_CGROUP_LEN 512
/* Operations from before the history get ids from here on, which no later one will have. */
#define KTEXT_TRIAL_OPS BIT_ULL(63)

/* A task's return addresses, from the tapped function outwards. */
struct ktext_stack {
	u64 marks; /* the bit of each struct ktext_mark that one of them lies in */
	unsigned int nr;
	unsigned long entries[KTEXT_STACK_DEPTH];
};

/* A process. A pid of 0 means nobody. */
struct ktext_who {
	pid_t pid;
	char comm[TASK_COMM_LEN];
};

/* What an operation is about. Only a program or a livepatch may have a @function. */
struct ktext_subject {
	enum ktext_subject_kind kind;
	char name[KSYM_SYMBOL_LEN];
	char function[KSYM_SYMBOL_LEN];
};

/* One use of one mechanism by one task. operation.c says when it may be touched. */
struct ktext_op {
	bool open;
	u64 id; /* 0 until it is published */
	u64 live_id; /* @id, until it ends */
	u64 request;
	enum ktext_cause cause;
	enum ktext_action action;
	enum ktext_via via;
	enum ktext_lane lane; /* of its records; it must not change once it is published */

	/* Its mechanism uses these, as it likes, to tell it from the task's next. */
	unsigned long object;
	unsigned long serial;
	bool named;
	enum ktext_action intent;
	bool compound; /* later updates of ftrace join it, for as long as its task holds @lock */

	/* It goes on while its task holds @lock or text_mutex, or has yet to fill @expected. */
	struct mutex *lock;
	struct ktext_range expected;

	u64 time; /* if it is not set before, that of its publication */
	s64 wall_offset, log_offset; /* from @time to two other clocks */
	const char *detail;

	/* These and @hits are its cost. */
	u64 last_time;
	u32 sites;
	u32 rounds;
	bool flushed; /* @flushes is not all zeroes */
	/* It has made or freed a region, and the TLB flushes for that may be still to come. */
	bool lingers;

	const struct task_struct *task; /* only to be compared */
	struct ktext_who who;
	struct ktext_who parent;
	struct ktext_who asker; /* for whom a kernel thread does it */
	pid_t tid;
	unsigned int cpu;
	const struct work_struct *item; /* that it runs in; only to be compared */
	unsigned long key;

	/* Preparing clears what is above, and sets or empties what is below. */
	u32 *hits; /* the cross-calls that each CPU took */
	u32 *flushes; /* likewise its TLB flushes; NULL if they cannot be counted */
	/* Those that its task has sent while it had no operation, for the next that is published. */
	u32 *early_flushes;
	bool has_early_flushes;
	struct ktext_stack stack;
	struct ktext_subject subject;
	char owner[KTEXT_NAME_LEN];
	char old_target[KSYM_SYMBOL_LEN];
	char new_target[KSYM_SYMBOL_LEN];
	char work[KSYM_SYMBOL_LEN];
	char cgroup[KTEXT_CGROUP_LEN];
};

/*
 * A range of executable memory. Two regions either lie apart, or one holds the other.
 * ktext_lock guards them all.
 */
struct ktext_region {
	/* The caller of ktext_region_add() fills in these. */
	struct ktext_range extent; /* all that is allocated to it */
	struct ktext_range code; /* the part in use; all of it if left empty */
	enum ktext_region_kind kind;
	u32 flags; /* KTEXT_REGION_* */
	bool mapped; /* its pages came with it and will go with it */
	bool cache; /* it is a chunk of the execmem cache */
	bool filter; /* any user may make such code, so max_regions limits it */
	u64 object; /* whose tables describe it */
	unsigned long origin; /* the address that a kprobe's slot serves */
	struct ktext_who asker; /* who set off what a kernel thread will do to it */
	/* For its operations, where its kind and its name do not tell. See ktext_region_set_subject(). */
	u8 subject_kind;
	char subject[KTEXT_NAME_LEN];
	char name[KTEXT_NAME_LEN];

	u64 id;
	u64 born;
	bool dying; /* it is dead in the history, but execmem has yet to wipe it */
	/* How many pieces of code in it have no region, and the marker that says so. */
	unsigned int untracked;
	u32 marker_flags; /* KTEXT_REGION_FILTER, while all of that code is of filters */
	u64 marker_id, marker_born;
	struct ktext_region *parent;
	struct rb_node node;
	struct hlist_node origin_link;
};

#endif
