/* SPDX-License-Identifier: GPL-2.0 */
/* What ktext reads of the tracing code's private structures, and the names of BPF programs. */
#ifndef KTEXT_KERNEL_TRACING_H
#define KTEXT_KERNEL_TRACING_H

#include "kernel/imports.h"

/* Names of programs, events and handlers are cut to this, less one byte. */
#define KTEXT_NAME_LEN 160

struct ftrace_hash;
struct trace_array;
struct trace_event_call;

/* With a pid filter, func is a wrapper. */
static inline const void *ktext_ftrace_callback(const struct ftrace_ops *ops)
{
	return ktext_peek(ops->saved_func) ?: ktext_peek(ops->func);
}

/* The functions that an ftrace_ops is on, or else those that it leaves out of all. */
struct ktext_filter {
	bool everywhere;
	unsigned int nr;
	unsigned long digest; /* of the addresses */
};

/* Both need ftrace_lock. The first writes as many of the addresses as there is @room for. */
struct ktext_filter ktext_ftrace_filter(const struct ftrace_ops *ops, unsigned long *addrs,
					unsigned int room);
/* By how many functions the update that is under way makes the filter of @ops grow. */
long ktext_ftrace_growth(const struct ftrace_ops *ops);

/* Calls @fn for each entry of @hash, which the caller keeps from changing. */
void ktext_ftrace_hash_each(const struct ftrace_hash *hash,
			    void (*fn)(unsigned long ip, unsigned long direct));

/* Whether ftrace's filters are laid out as expected, judging by that of ktext's own @ops. */
bool ktext_ftrace_layout_fits(const struct ftrace_ops *ops, bool (*is_own)(unsigned long ip));

/*
 * The trace event that a kprobe or an fprobe serves, or NULL. @end is the first address after
 * that probe. *@traced says whether tracefs has it switched on.
 */
struct trace_event_call *ktext_probe_event(unsigned long end, bool *traced);

/* Writes the program's full name. @outer is what its loader called it, which may be "". */
void ktext_program_name(char buf[KTEXT_NAME_LEN], const struct bpf_prog *prog, const char *outer);

/* Whether the tracing @instance has the @event of a system call on. */
bool ktext_syscall_is_traced(const struct trace_array *instance,
			     const struct trace_event_call *event);

#endif
