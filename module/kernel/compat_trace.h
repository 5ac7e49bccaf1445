/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_COMPAT_TRACE_H
#define KTEXT_KERNEL_COMPAT_TRACE_H

/*
 * What differs between kernels in the macros of trace events. It stands apart from compat.h
 * because it redefines names of the kernel's, which only the users of the events should meet.
 */

#include <linux/trace_events.h>

#include "kernel/memory.h"

/* 6.10, "tracing/treewide: Remove second parameter of __assign_str()". */
#define ktext_assign_str(field, text) \
	strscpy(__get_str(field), text, __get_dynamic_array_len(field))

/*
 * Probes run with preemption off. Older kernels switch it on again in each caller, and newer ones
 * in each probe, with a guard. Either way, this makes them all share one static call.
 */
#undef preempt_enable_notrace
#define preempt_enable_notrace ktext_preempt_enable

static inline void ktext_leave_probe(void *guard)
{
	ktext_preempt_enable();
}

#define class_preempt_notrace_destructor ktext_leave_probe

#endif
