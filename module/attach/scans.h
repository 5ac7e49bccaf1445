/* SPDX-License-Identifier: GPL-2.0 */
/* What the scans of the kernel's lists share, with each other and with the causes. */
#ifndef KTEXT_ATTACH_SCANS_H
#define KTEXT_ATTACH_SCANS_H

#include "attach/attachment.h"
#include "log/ring.h"

struct kprobe;

/* A probe that may serve a trace event, and through it perf and BPF programs. */
struct ktext_probe {
	enum ktext_attachment_kind kind;
	struct ktext_clue home; /* whose object is also its identity */
	unsigned long variant;
	const void *handler; /* if it serves no event */
	const void *handler_data; /* what a tracepoint passes to it */
	struct trace_event_call *event; /* may be NULL */
	bool traced; /* tracefs is among the event's users */
	unsigned int nr_addrs;
	/* Fills in the addresses or the target, and may add clues. */
	void (*describe)(struct ktext_attachment *attachment, const struct ktext_probe *probe);
	const void *data;
};

/* For a scan: reports an attachment for each user of @probe. */
void ktext_probe_found(const struct ktext_probe *probe);

/* Whether an update for @ops, which may be NULL, is one for fprobes. It needs ftrace_lock. */
bool ktext_is_fprobe_update(const struct ftrace_ops *ops);

/* Whether @probe stands in for others, as one does that is shared or may be optimised. */
bool ktext_kprobe_stands_in(const struct kprobe *probe);

/* For the load: calls @fn, unless it is NULL, for each kprobe with a slot. Returns their number. */
unsigned int ktext_kprobes_with_slots(void (*fn)(const struct kprobe *probe));

#endif
