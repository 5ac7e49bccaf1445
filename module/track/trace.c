// SPDX-License-Identifier: GPL-2.0
/* Defines the trace events. encoding.c sends those of operations, and subscribers.c the changes. */

#include "kernel/compat_trace.h"
#include "kernel/imports.h"

#define CREATE_TRACE_POINTS
#include "track/trace.h"

/* The file of an instance in which a trigger holds @call on, or NULL. */
static struct trace_event_file *find_triggered(struct trace_event_call *call)
{
	struct tracepoint_func *probe;

	probe = rcu_dereference_protected(call->tp->funcs,
					  lockdep_is_held(ktext_kernel.event_mutex));
	for (; probe && probe->func; probe++) {
		struct trace_event_file *file = probe->data;

		if (probe->func == call->class->probe && atomic_read(&file->sm_ref))
			return file;
	}
	return NULL;
}

static void drop_triggered(struct trace_event_call *call)
{
	struct trace_event_file *file;

	while ((file = find_triggered(call))) {
		clear_bit(EVENT_FILE_FL_ENABLED_BIT, &file->flags);
		trace_event_reg(call, TRACE_REG_UNREGISTER, file);
	}
}

/*
 * The kernel switches off the events of a module that goes, but not one that has a trigger. It then
 * warns of the probe that is left. perf and BPF keep the module from going.
 */
void ktext_trace_exit(void)
{
	mutex_lock(ktext_kernel.event_mutex);
	drop_triggered(&event_op);
	drop_triggered(&event_change);
	mutex_unlock(ktext_kernel.event_mutex);
}
