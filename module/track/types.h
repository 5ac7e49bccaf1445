/* SPDX-License-Identifier: GPL-2.0 */
/* The things that ktext keeps track of: stacks, operations, regions and attachments. */
#ifndef KTEXT_TRACK_TYPES_H
#define KTEXT_TRACK_TYPES_H

#include <linux/kallsyms.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <uapi/linux/ktext.h>

#include "kernel/tracing.h"

#define KTEXT_STACK_DEPTH 48
#define KTEXT_CGROUP_LEN 512
/* Room for "name@symbol". */
#define KTEXT_SUBJECT_LEN (KTEXT_NAME_LEN + KSYM_SYMBOL_LEN)

/* A task's return addresses, from the hooked function outwards. */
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

/* One use of one mechanism by one task. operation.c says when it may be touched. */
struct ktext_op {
	bool open;
	u64 id; /* 0 until it is published */
	u64 live_id; /* @id, until it ends */
	u64 request;
	enum ktext_cause cause;
	enum ktext_action action;
	enum ktext_via via;

	/* Its mechanism uses these, as it likes, to tell it from the task's next. */
	unsigned long object;
	unsigned long serial;
	bool named;
	enum ktext_action intent;
	bool compound; /* later updates of ftrace join it, for as long as its task holds @lock */

	/* It goes on while its task holds @lock or text_mutex, or has yet to fill @expected. */
	struct mutex *lock;
	struct ktext_range expected;
	/* It patches code that may be running, which some CPUs do in several steps. */
	bool stepped;

	u64 time; /* if it is not set before, that of its publication */
	u64 wall_time, log_time; /* @time on two other clocks */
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
	struct ktext_stack stack;
	char subject[KTEXT_SUBJECT_LEN];
	char alias[KSYM_SYMBOL_LEN];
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
	char subject[KTEXT_NAME_LEN]; /* of its operations, if that is not its name */
	char name[KTEXT_NAME_LEN];

	u64 id;
	u64 born;
	bool dying; /* it is dead in the history, but execmem has yet to wipe it */
	/* How many pieces of code in it have no region, and the marker that says so. */
	unsigned int untracked;
	u64 marker_id, marker_born;
	struct ktext_region *parent;
	struct rb_node node;
	struct hlist_node origin_link;
};

/* Something that both a hook and a scan can tell about an attachment. */
enum ktext_clue_type {
	/* Each attachment has one of these as its home, where a scan can look for it. */
	KTEXT_CLUE_KPROBE = 1, /* a struct kprobe */
	KTEXT_CLUE_OPS, /* a registered struct ftrace_ops */
	KTEXT_CLUE_DIRECT_CALL, /* its site, and where it leads */
	KTEXT_CLUE_FPROBE, /* one that has no ftrace_ops of its own, and its first address */
	KTEXT_CLUE_TRACEPOINT, /* a struct tracepoint, and a digest of a probe on it */
	KTEXT_CLUE_SYSCALL, /* the trace event of a system call */
	KTEXT_CLUE_LINK, /* a struct bpf_link */
	KTEXT_CLUE_PATCH_OBJECT, /* a struct klp_object */
	KTEXT_CLUE_LIST, /* an enum ktext_list, whose damage is listed as an attachment */

	/* A claim with one of these leads to a scan of the home of each attachment that has it. */
	KTEXT_CLUE_DIRECT_CALLS, /* all of them */
	KTEXT_CLUE_FPROBES, /* all that have no ftrace_ops of their own */
	KTEXT_CLUE_TRAMPOLINE, /* the address of an ftrace trampoline */
	KTEXT_CLUE_EVENT, /* a trace event, for its users other than BPF programs */
	KTEXT_CLUE_EVENT_PROGRAMS, /* the same, for its programs */
	KTEXT_CLUE_MODULE, /* a struct module, or NULL for any of them */

	/* These lead to no scan. They only tell whose claim fits an attachment best. */
	KTEXT_CLUE_FIRST_HINT,
	KTEXT_CLUE_PROGRAM = KTEXT_CLUE_FIRST_HINT, /* a struct bpf_prog */
	KTEXT_CLUE_PATCH_SITE, /* where a livepatch diverts a function */
};

/* @object may have been freed, and so is only to be compared or peeked at. */
struct ktext_clue {
	enum ktext_clue_type type;
	unsigned long object;
	unsigned long detail;
};

#define KTEXT_CLUE(type, object, ...) \
	((struct ktext_clue){ KTEXT_CLUE_##type, (unsigned long)(object), __VA_ARGS__ })

static inline bool ktext_clue_is(struct ktext_clue a, struct ktext_clue b)
{
	return a.object == b.object && a.detail == b.detail && a.type == b.type;
}

static inline unsigned long ktext_clue_key(struct ktext_clue clue)
{
	return clue.object + clue.detail + clue.type;
}

/* Who set out to attach or detach something, and when. claim.c explains these. */
struct ktext_claim {
	struct ktext_clue clue;
	u64 number;
	u64 request; /* 0 if no task work ends it */
	u64 time;
	u64 op;
	bool under_way; /* what it names has left the kernel's list, but is still attached */
	unsigned int delay_ms; /* until the worker's next scan for it; 0 if there is none */
	unsigned long scan_time; /* the end of that delay, in jiffies */
	struct ktext_who who;
	const struct task_struct *task; /* only to be compared */
	struct hlist_node link;
};

#define KTEXT_CLUES 7

/* A handler that is attached to kernel code. attachment.c says what guards it. */
struct ktext_attachment {
	/* What its mechanism tells it from all others by. */
	struct ktext_identity {
		unsigned long object, user, variant;
	} identity;
	enum ktext_attachment_kind kind;
	u32 flags; /* KTEXT_ATTACHED_* */
	/* Set if the subject of its operations is its program or its patch, "@" and its function. */
	enum ktext_via via;
	/* What a claim on it may name, the most telling first. Its home is one of them. */
	struct ktext_clue home;
	struct ktext_attachment_clue {
		struct ktext_clue clue;
		struct ktext_attachment *attachment;
		struct hlist_node link;
	} clues[KTEXT_CLUES];
	unsigned int nr_clues;
	unsigned long *addrs;
	unsigned int nr_addrs;
	char target[KTEXT_NAME_LEN];
	char handler[KTEXT_NAME_LEN];
	char module[MODULE_NAME_LEN];

	u64 id;
	u64 since, until, op;
	struct ktext_who who;
	struct list_head link;
	struct list_head sought; /* not empty while a scan has yet to find it */
	struct hlist_node hash_link;
};

#endif
