/* SPDX-License-Identifier: GPL-2.0 */
/* Attachments, the claims on them, and the clues that tie the two together. */
#ifndef KTEXT_ATTACH_TYPES_H
#define KTEXT_ATTACH_TYPES_H

#include "track/types.h"

/* Something that both a tap and a scan can tell about an attachment. */
enum ktext_clue_type {
	/* Each attachment has one of these as its home, where a scan can look for it. */
	KTEXT_CLUE_KPROBE = 1, /* a struct kprobe */
	KTEXT_CLUE_OPS, /* a registered struct ftrace_ops */
	KTEXT_CLUE_DIRECT_CALL, /* its site, and where it leads */
	KTEXT_CLUE_FPROBE, /* one that has no ftrace_ops, and what tells its registrations apart */
	KTEXT_CLUE_TRACEPOINT, /* a struct tracepoint, and a digest of a probe on it */
	KTEXT_CLUE_SYSCALL, /* the trace event of a system call */
	KTEXT_CLUE_LINK, /* a struct bpf_link */
	KTEXT_CLUE_LOADED, /* a struct bpf_prog, for its being loaded */
	KTEXT_CLUE_PATCH_OBJECT, /* a struct klp_object */
	KTEXT_CLUE_LIST, /* an enum ktext_list, whose damage is listed as an attachment */

	/* A claim with one of these leads to a scan of the home of each attachment that has it. */
	KTEXT_CLUE_DIRECT_CALLS, /* all of them */
	KTEXT_CLUE_KPROBES, /* all of them, which can be switched as a whole */
	KTEXT_CLUE_SYSCALLS, /* the data of the probe that serves them, and 1 for their exits */
	KTEXT_CLUE_TRANSITION, /* no attachment has it, and all livepatches are scanned */
	KTEXT_CLUE_FPROBES, /* all that have no ftrace_ops of their own, and 1 for BPF's */
	KTEXT_CLUE_TRAMPOLINE, /* the address of an ftrace trampoline */
	KTEXT_CLUE_EVENT, /* a trace event, for its users other than BPF programs */
	KTEXT_CLUE_EVENT_PROGRAMS, /* the same, for its programs */
	KTEXT_CLUE_MODULE, /* a struct module, or NULL for any of them */

	/* These lead to no scan. They only tell whose claim fits an attachment best. */
	KTEXT_CLUE_FIRST_HINT,
	KTEXT_CLUE_PROGRAM = KTEXT_CLUE_FIRST_HINT, /* a struct bpf_prog, and its event */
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
	bool removes; /* it is known to be to detach */
	bool has_fitted; /* it has explained an attachment */
	bool under_way; /* what it names has left the kernel's list, but is still attached */
	unsigned int delay_ms; /* until the worker's next scan for it; 0 if there is none */
	unsigned long scan_time; /* the end of that delay, in jiffies */
	struct ktext_who who;
	const struct task_struct *task; /* only to be compared */
	struct hlist_node link;
};

#define KTEXT_CLUES 8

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
	/* As in the attributes of those names, and 0 if absent. The anchor relies on their order. */
	u64 function, program, settled, leaving;

	u64 id;
	u64 since, until, op;
	struct ktext_who who;
	struct list_head link;
	struct list_head sought; /* not empty while a scan has yet to find it */
	struct hlist_node hash_link;
};

#endif
