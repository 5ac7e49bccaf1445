// SPDX-License-Identifier: GPL-2.0
/*
 * The probes on tracepoints, and the users of trace events. A tracepoint patches through a static
 * key and a static call, so to those operations this only lends a name.
 *
 * An event, whether on a tracepoint, a kprobe or an fprobe, has one probe however many users it
 * has. Each BPF program among them is an attachment of its own, and all others together are one.
 */

#include <linux/trace_events.h>
#include <linux/tracepoint.h>

#include "cause/reports.h"
#include "kernel/memory.h"

static struct {
	struct mutex *mutex, *modules_mutex;
	struct list_head *modules;
	struct rw_semaphore *events_sem;
	struct list_head *events;
} lists __ro_after_init;

/* The program or the module whose probe the task is adding or removing. */
static struct ktext_notes owner_name = { KTEXT_NAME_LEN };

/* A clue to any event whose set of programs changes. */
#define CLUE_PROGRAMS ktext_kernel.bpf_event_mutex

static void name_event(struct ktext_attachment *attachment, const struct ktext_probe *probe)
{
	const char *name = trace_event_name(probe->event);

	/* perf's own kprobes have this name, and on a tracepoint perf has a probe to itself. */
	if (probe->kind == KTEXT_ATTACHMENT_TRACEPOINT ? !probe->traced :
							 !strcmp(name, "DUMMY_EVENT"))
		strscpy(attachment->handler, "perf", sizeof(attachment->handler));
	else
		snprintf(attachment->handler, sizeof(attachment->handler), "%s:%s",
			 probe->event->class->system, name);
}

static void user_found(const struct ktext_probe *probe, const struct bpf_prog *prog)
{
	struct ktext_identity identity = { (unsigned long)probe->object, prog ? prog->aux->id : 0,
					   probe->variant };
	struct ktext_attachment *attachment = ktext_attachment_found(probe->kind, identity,
								     probe->nr_addrs);

	if (!attachment)
		return;
	if (prog)
		ktext_attachment_set_program(attachment, prog);
	ktext_attachment_add_clue(attachment, probe->object);
	probe->describe(attachment, probe);
	if (!prog && probe->event) {
		name_event(attachment, probe);
		ktext_attachment_add_clue(attachment, (void *)(long)probe->event->event.type);
		ktext_attachment_add_clue(attachment, CLUE_PROGRAMS);
	} else if (!prog) {
		ktext_attachment_set_function(attachment, probe->handler);
	}
	ktext_attachment_add(attachment);
}

/* Unless @bare, the users that are not programs are left out. */
static void event_users_found(const struct ktext_probe *probe, bool bare)
{
#ifdef CONFIG_BPF_EVENTS
	const struct bpf_prog_array_item *item;
	const struct bpf_prog_array *array;
	int nr = 0;

	mutex_lock(ktext_kernel.bpf_event_mutex);
	array = rcu_dereference_protected(probe->event->prog_array, true);
	/* A program that was removed without memory for a new array leaves a dummy behind. */
	for (item = array ? array->items : NULL; item && item->prog; item++)
		nr += !!item->prog->aux;
	if (bare && (!nr || probe->traced || READ_ONCE(probe->event->perf_refcount) > nr))
		user_found(probe, NULL);
	for (item = array ? array->items : NULL; item && item->prog; item++)
		if (item->prog->aux)
			user_found(probe, item->prog);
	mutex_unlock(ktext_kernel.bpf_event_mutex);
#else
	if (bare)
		user_found(probe, NULL);
#endif
}

void ktext_probe_found(const struct ktext_probe *probe)
{
	if (probe->event && !(probe->kind == KTEXT_ATTACHMENT_TRACEPOINT && probe->traced))
		event_users_found(probe, true);
	else
		user_found(probe, NULL);
}

static const void *clue_to(const void *tp, const void *func, const void *data)
{
	return (void *)(hash_ptr(tp, 32) * 31UL + (unsigned long)func * 3 + (unsigned long)data);
}

/* A raw tracepoint's probe is told by its name. @name is room for that. */
static const struct bpf_prog *raw_program(char *name, const void *func, const void *data)
{
	ktext_kallsyms_name(name, (unsigned long)func);
	return data && strstarts(name, "__bpf_trace_") ? ktext_bpf_raw_tp_prog(data) : NULL;
}

/* Returns @candidate if it is the trace event of @tp. */
static struct trace_event_call *event_of(const struct tracepoint *tp, void *candidate)
{
	struct trace_event_call copy;

	if (!ktext_memory_read(&copy, (unsigned long)candidate, sizeof(copy)))
		return NULL;
	return copy.tp == tp && (copy.flags & TRACE_EVENT_FL_TRACEPOINT) ? candidate : NULL;
}

static void describe_tracepoint(struct ktext_attachment *attachment,
				const struct ktext_probe *probe)
{
	strscpy(attachment->target, probe->data, sizeof(attachment->target));
}

static void raw_probe_found(const struct ktext_probe *probe, const void *data)
{
	static char name[KSYM_SYMBOL_LEN]; /* scans never overlap */
	struct ktext_identity identity = { (unsigned long)probe->object, 0, probe->variant };
	struct ktext_attachment *attachment = ktext_attachment_found(probe->kind, identity, 0);
	const struct bpf_prog *prog;

	if (!attachment)
		return;
	ktext_attachment_add_clue(attachment, probe->object);
	describe_tracepoint(attachment, probe);
	prog = raw_program(name, probe->handler, data);
	if (prog)
		ktext_attachment_set_program(attachment, prog);
	else
		ktext_attachment_set_function(attachment, probe->handler);
	ktext_attachment_add(attachment);
}

/* The data of perf's probe is the event, and that of tracefs's is a file that points to it. */
static void scan_tracepoint(struct tracepoint *tp, void *unused)
{
	const struct tracepoint_func *func = rcu_dereference_protected(tp->funcs, true);

	for (; func && func->func; func++) {
		struct ktext_probe probe = {
			.kind = KTEXT_ATTACHMENT_TRACEPOINT,
			.object = clue_to(tp, func->func, func->data),
			.variant = (unsigned long)tp,
			.handler = func->func,
			.event = event_of(tp, func->data),
			.describe = describe_tracepoint,
			.data = tp->name,
		};
		void *call;

		if (!probe.event &&
		    ktext_memory_read(&call,
				      (unsigned long)func->data +
					      offsetof(struct trace_event_file, event_call),
				      sizeof(call))) {
			probe.event = event_of(tp, call);
			probe.traced = true;
		}
		if (probe.event)
			ktext_probe_found(&probe);
		else
			raw_probe_found(&probe, func->data);
	}
}

/* The events of all system calls share one probe, so their programs are found from the events. */
static void scan_syscall_programs(void)
{
#ifdef CONFIG_BPF_EVENTS
	struct trace_event_call *event;

	down_read(lists.events_sem);
	list_for_each_entry(event, lists.events, list) {
		struct ktext_probe probe = { KTEXT_ATTACHMENT_TRACEPOINT, event, .event = event,
					     .describe = describe_tracepoint };

		if (!rcu_access_pointer(event->prog_array) ||
		    strcmp(event->class->system, "syscalls"))
			continue;
		probe.data = trace_event_name(event);
		event_users_found(&probe, false);
	}
	up_read(lists.events_sem);
#endif
}

static void scan_tracepoints(void)
{
	const struct tp_module *module;
	unsigned int i;

	mutex_lock(lists.modules_mutex);
	mutex_lock(lists.mutex);
	for_each_kernel_tracepoint(scan_tracepoint, NULL);
	list_for_each_entry(module, lists.modules, list)
		for (i = 0; i < module->mod->num_tracepoints; i++)
			scan_tracepoint(tracepoint_ptr_deref(&module->mod->tracepoints_ptrs[i]),
					NULL);
	mutex_unlock(lists.mutex);
	mutex_unlock(lists.modules_mutex);
	scan_syscall_programs();
}

/* tracepoint_probe_register(tp, probe, data), its variants, and tracepoint_probe_unregister(). */
static void probe_changing(struct ftrace_regs *regs)
{
	static char name[KSYM_SYMBOL_LEN];
	const void *func = (void *)ktext_arg(regs, 1), *data = (void *)ktext_arg(regs, 2);
	const void *clue = clue_to((void *)ktext_arg(regs, 0), func, data);
	const struct bpf_prog *prog = raw_program(name, func, data);
	const struct module *mod = ktext_module_at((unsigned long)func);
	char *owner = ktext_task_notes(&owner_name);

	ktext_claim_await(ktext_claim(KTEXT_KIND(TRACEPOINT), (unsigned long)clue),
			  KTEXT_VIA_TRACEPOINT);
	if (prog)
		ktext_program_name(owner, prog, prog->aux->name);
	else if (mod && !within_module(ktext_arg(regs, 0), mod))
		strscpy(owner, mod->name, KTEXT_NAME_LEN);
	else
		*owner = '\0';
}

/* bpf_prog_array_copy(old, exclude_prog, include_prog, ...), as perf adds or drops a program. */
static void programs_changing(struct ftrace_regs *regs)
{
	const struct bpf_prog *prog = (void *)(ktext_arg(regs, 1) ?: ktext_arg(regs, 2));
	unsigned int kinds = KTEXT_KIND(TRACEPOINT);

	if (!prog || !ktext_holds(ktext_kernel.bpf_event_mutex))
		return;
	if (prog->type == BPF_PROG_TYPE_KPROBE)
		kinds = KTEXT_KIND(KPROBE) | KTEXT_KIND(FPROBE);
	ktext_claim(kinds, (unsigned long)prog);
	ktext_claim(kinds, (unsigned long)CLUE_PROGRAMS);
}

/* An event that perf has already gains or loses a user with no change to its probe. */
static void perf_user_changing(struct ftrace_regs *regs)
{
#ifdef CONFIG_PERF_EVENTS
	const struct perf_event *event = (void *)ktext_arg(regs, 0);

	if (event->attr.type == PERF_TYPE_TRACEPOINT)
		ktext_claim(KTEXT_KIND(TRACEPOINT) | KTEXT_KIND(KPROBE) | KTEXT_KIND(FPROBE),
			    event->attr.config);
#endif
}

static void name_owner(struct ktext_op *op, unsigned long site)
{
	if (ktext_holds(lists.mutex))
		strscpy(op->owner, ktext_task_notes(&owner_name), sizeof(op->owner));
}

/* The function tracer, which ktext needs, brings tracepoints and events with it. */
static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT("tracepoints_mutex", lists.mutex),
	KTEXT_IMPORT("tracepoint_module_list_mutex", lists.modules_mutex),
	KTEXT_IMPORT("tracepoint_module_list", lists.modules),
	KTEXT_IMPORT("trace_event_sem", lists.events_sem),
	KTEXT_IMPORT("ftrace_events", lists.events),
	{},
};

#define ADDED "who added a tracepoint's probe"
#define PERF (KTEXT_HOOK_OPTIONAL | KTEXT_HOOK_IF(IS_ENABLED(CONFIG_PERF_EVENTS)))

static struct ktext_hook hooks[] = {
	KTEXT_HOOK("tracepoint_probe_register", probe_changing, ADDED, KTEXT_HOOK_OPTIONAL),
	KTEXT_HOOK("tracepoint_probe_register_prio", probe_changing, ADDED, KTEXT_HOOK_OPTIONAL),
	KTEXT_HOOK("tracepoint_probe_register_prio_may_exist", probe_changing, ADDED,
		   KTEXT_HOOK_OPTIONAL),
	KTEXT_HOOK("tracepoint_probe_unregister", probe_changing, "when a tracepoint's probe left",
		   KTEXT_HOOK_OPTIONAL),
	KTEXT_HOOK("bpf_prog_array_copy", programs_changing, "BPF programs on trace events",
		   KTEXT_HOOK_OPTIONAL | KTEXT_HOOK_IF(IS_ENABLED(CONFIG_BPF_EVENTS))),
	KTEXT_HOOK("perf_tp_event_init", perf_user_changing, "who opened a trace event", PERF),
	KTEXT_HOOK("tp_perf_event_destroy", perf_user_changing, "when perf left an event", PERF),
	{},
};

DEFINE_KTEXT_MECHANISM(tracepoint) = {
	.imports = imports,
	.hooks = hooks,
	.notes = &owner_name,
	.via = KTEXT_VIA_TRACEPOINT,
	.name_site = name_owner,
	.kinds = KTEXT_KIND(TRACEPOINT),
	.scan = scan_tracepoints,
};
