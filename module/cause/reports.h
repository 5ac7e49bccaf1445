/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_REPORTS_H
#define KTEXT_CAUSE_REPORTS_H

#include "track/attachment.h"
#include "track/cause.h"

/*
 * What an architecture's hooks report to the mechanisms directly, because only they can
 * see it, or because it is on the path of every patched site. And what mechanisms share.
 */

/*
 * The operation that a site at @addr belongs to, if it is a static key's, or a static
 * call's after its first. Otherwise NULL. These need the kernel's lock for writes, and take none.
 */
struct ktext_op *ktext_static_key_claim(unsigned long addr);
struct ktext_op *ktext_static_call_claim(unsigned long addr);

/* The task is about to copy to @range from @bytes, or to wipe it if that is 0. Needs ktext_lock. */
void ktext_bpf_expect_writes(struct ktext_range range, unsigned long bytes);

/* The rest take ktext_lock. */

/* The task is about to write out the sites that it has queued. */
void ktext_ftrace_flushing(struct ftrace_regs *regs);

/* ftrace has announced that its trampoline at @addr has @size bytes of code. */
void ktext_ftrace_trampoline_sized(unsigned long addr, size_t size);

void ktext_kprobe_slot_freed(unsigned long addr, struct ftrace_regs *regs);

/*
 * Whether setting all of @range to @fill is part of the wipe of a dying region, and so no
 * change of its own. It needs text_mutex.
 */
bool ktext_mapping_is_wiped_by(struct ktext_range range, u8 fill);

/* Adds the regions that are older than ktext. Needs ftrace_lock and the patching locks. */
void ktext_discover(void);

/* Calls @search, which may sleep, for each outermost region that is @wanted under ktext_lock. */
void ktext_discover_in(bool (*wanted)(struct ktext_region *region),
		       void (*search)(struct ktext_range extent));

/* BPF code that is older than ktext is found in bpf_old.c, with the help of these from bpf.c. */
bool ktext_bpf_needs_privilege(const struct bpf_prog *prog);
void ktext_bpf_describe_pack(struct ktext_region *region);
/* @bytes are those of the whole allocation of @region. */
void ktext_bpf_describe_program(struct ktext_region *region, unsigned long bytes);
void ktext_bpf_give_symbol(struct ktext_region *region, const struct bpf_ksym *ksym);

/* Whether an update for @ops, which may be NULL, is one for fprobes. It needs ftrace_lock. */
bool ktext_is_fprobe_update(const struct ftrace_ops *ops);

/* A probe that may serve a trace event, and through it perf and BPF programs. */
struct ktext_probe {
	enum ktext_attachment_kind kind;
	struct ktext_clue home; /* whose object is also its identity */
	unsigned long variant;
	const void *handler; /* if it serves no event */
	struct trace_event_call *event; /* may be NULL */
	bool traced; /* tracefs is among the event's users */
	unsigned int nr_addrs;
	/* Fills in the addresses or the target, and may add clues. */
	void (*describe)(struct ktext_attachment *attachment, const struct ktext_probe *probe);
	const void *data;
};

/* For a scan: reports an attachment for each user of @probe. */
void ktext_probe_found(const struct ktext_probe *probe);

#endif
