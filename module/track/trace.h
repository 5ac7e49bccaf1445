/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The trace events. They hold names and no addresses, since a name must stay right after its code
 * has gone. Documentation/notifiers.rst describes their fields.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ktext

#if !defined(KTEXT_TRACK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KTEXT_TRACK_TRACE_H

#include <linux/tracepoint.h>

#include "kernel/compat_trace.h"
#include "track/types.h"

void ktext_trace_exit(void);

/* clang-format off */
TRACE_EVENT_CONDITION(op,
	TP_PROTO(const struct ktext_op *op, const char *cause, const char *action,
		 const char *subject, u64 cross_calls),
	TP_ARGS(op, cause, action, subject, cross_calls),
	TP_CONDITION(op->id < KTEXT_TRIAL_OPS),
	TP_STRUCT__entry(
		__field(u64, id)
		__field(u64, start)
		__field(u64, age)
		__field(u64, duration)
		__field(u64, cross_calls)
		__field(u32, sites)
		__field(pid_t, pid)
		__array(char, comm, TASK_COMM_LEN)
		__string(cause, cause)
		__string(action, action)
		__string(subject, subject)
	),
	TP_fast_assign(
		__entry->id = op->id;
		__entry->start = op->time;
		__entry->age = max(ktime_get_mono_fast_ns(), op->last_time) - op->time;
		__entry->duration = op->last_time - op->time;
		__entry->cross_calls = cross_calls;
		__entry->sites = op->sites;
		__entry->pid = op->who.pid;
		memcpy(__entry->comm, op->who.comm, TASK_COMM_LEN);
		ktext_assign_str(cause, cause);
		ktext_assign_str(action, action);
		ktext_assign_str(subject, subject);
	),
	TP_printk("id=%llu cause=%s action=%s subject=%s comm=%s pid=%d start=%llu age=%llu duration=%llu sites=%u cross_calls=%llu",
		  __entry->id, __get_str(cause), __get_str(action), __get_str(subject),
		  __entry->comm, __entry->pid, __entry->start, __entry->age, __entry->duration,
		  __entry->sites, __entry->cross_calls)
);

TRACE_EVENT_CONDITION(change,
	TP_PROTO(u64 op, const char *site, size_t len),
	TP_ARGS(op, site, len),
	TP_CONDITION(op < KTEXT_TRIAL_OPS),
	TP_STRUCT__entry(
		__field(u64, op)
		__field(u32, len)
		__string(site, site)
	),
	TP_fast_assign(
		__entry->op = op;
		__entry->len = len;
		ktext_assign_str(site, site);
	),
	TP_printk("op=%llu site=%s len=%u", __entry->op, __get_str(site), __entry->len)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH track
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
