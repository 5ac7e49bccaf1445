// SPDX-License-Identifier: GPL-2.0
/*
 * The probes on tracepoints, and the users of trace events. A tracepoint patches through a static
 * key and a static call, so to those operations this only lends a name.
 *
 * An event, whether on a tracepoint, a kprobe or an fprobe, has one probe however many users it
 * has. Each BPF program among them is an attachment of its own, and all others together are one.
 */

#include <linux/perf_event.h>
#include <linux/trace_events.h>
#include <linux/tracepoint.h>

#include "attach/scans.h"

static struct {
	struct mutex *mutex, *modules_mutex;
	struct list_head *modules;
	struct rw_semaphore *events_sem;
	struct list_head *events;
	/* For the entry and the exit of system calls. They may be NULL, and are never called. */
	struct tracepoint *syscalls[2];
	void *syscall_probes[2];
} lists __ro_after_init;

/* The program or the module whose probe the task is adding or removing. */
static struct ktext_notes owner_name = { KTEXT_NAME_LEN };

/* perf asks for an event by its number, but the events that it makes for itself have none. */
static unsigned long number_of(const struct trace_event_call *event)
{
	return ktext_peek(event->event.type) ?: (unsigned long)event;
}

/* As trace_event_name(). */
static const char *name_of(const struct trace_event_call *event)
{
	if (ktext_peek(event->flags) & TRACE_EVENT_FL_TRACEPOINT)
		return ktext_peek(ktext_peek(event->tp)->name);
	return ktext_peek(event->name);
}

static void name_event(struct ktext_attachment *attachment, const struct ktext_probe *probe)
{
	char *handler = attachment->handler;
	size_t len;

	ktext_memory_string(handler, ktext_peek(ktext_peek(probe->event->class)->system),
			    KTEXT_NAME_LEN - 1);
	len = strlcat(handler, ":", KTEXT_NAME_LEN);
	ktext_memory_string(handler + len, name_of(probe->event), KTEXT_NAME_LEN - len);
	/* perf's own kprobes have no number, and on a tracepoint perf has a probe to itself. */
	if (probe->kind == KTEXT_ATTACHMENT_TRACEPOINT ? !probe->traced :
							 !ktext_peek(probe->event->event.type))
		strscpy(handler, "perf", KTEXT_NAME_LEN);
}

/* A raw tracepoint's probe is told by its name. @name is room for that. */
static const struct bpf_prog *raw_program(char *name, const void *func, const void *data)
{
	if (!data)
		return NULL;
	ktext_kallsyms_name(name, (unsigned long)func);
	return strstarts(name, "__bpf_trace_") ? ktext_bpf_raw_tp_prog(data) : NULL;
}

static noinline void describe(struct ktext_attachment *attachment, const struct ktext_probe *probe)
{
	ktext_attachment_set_home(attachment, probe->home);
	probe->describe(attachment, probe);
}

static void user_found(const struct ktext_probe *probe, const struct bpf_prog *prog)
{
	static char name[KSYM_SYMBOL_LEN]; /* scans never overlap */
	struct ktext_identity identity = { ktext_clue_key(probe->home), prog ? prog->aux->id : 0,
					   probe->variant };
	struct ktext_attachment *attachment = ktext_attachment_found(probe->kind, identity,
								     probe->nr_addrs);

	if (!attachment)
		return;
	if (prog) {
		ktext_attachment_set_program(attachment, prog);
		ktext_attachment_add_clue(attachment,
					  KTEXT_CLUE(PROGRAM, prog, number_of(probe->event)));
	}
	describe(attachment, probe);
	if (prog) {
		ktext_attachment_add_clue(attachment,
					  KTEXT_CLUE(EVENT_PROGRAMS, number_of(probe->event)));
	} else if (probe->event) {
		name_event(attachment, probe);
		ktext_attachment_add_clue(attachment, KTEXT_CLUE(EVENT, number_of(probe->event)));
	} else {
		prog = raw_program(name, probe->handler, probe->handler_data);
		if (prog)
			ktext_attachment_set_program(attachment, prog);
		else
			ktext_attachment_set_function(attachment, probe->handler);
	}
	ktext_attachment_add(attachment);
}

static int perf_users_of(const struct trace_event_call *event)
{
#ifdef CONFIG_PERF_EVENTS
	return ktext_peek(event->perf_refcount);
#else
	return 0;
#endif
}

/* Unless @bare, the users that are not programs are left out. */
static void event_users_found(const struct ktext_probe *probe, bool bare)
{
#ifdef CONFIG_BPF_EVENTS
	const struct bpf_prog_array_item *item;
	const struct bpf_prog_array *array;
	int nr = 0;

	mutex_lock(ktext_kernel.bpf_event_mutex);
	array = (__force const struct bpf_prog_array *)ktext_peek(probe->event->prog_array);
	/* A program that was removed without memory for a new array leaves a dummy behind. */
	for (item = array ? array->items : NULL; item && item->prog; item++)
		nr += !!item->prog->aux;
	if (bare && (!nr || probe->traced || perf_users_of(probe->event) > nr))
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

static struct ktext_clue clue_to(const void *tp, const void *func, const void *data)
{
	return KTEXT_CLUE(TRACEPOINT, tp, (unsigned long)func * 3 + (unsigned long)data);
}

/* Returns @candidate if it is the trace event of @tp. */
static struct trace_event_call *event_of(const struct tracepoint *tp,
					 struct trace_event_call *candidate)
{
	if (ktext_peek(candidate->tp) != tp)
		return NULL;
	return ktext_peek(candidate->flags) & TRACE_EVENT_FL_TRACEPOINT ? candidate : NULL;
}

static void describe_tracepoint(struct ktext_attachment *attachment,
				const struct ktext_probe *probe)
{
	ktext_memory_string(attachment->target, probe->data, sizeof(attachment->target));
}

/* The data of perf's probe is the event, and that of tracefs's is a file that points to it. */
static void probe_found(const struct tracepoint *tp, const struct tracepoint_func *func)
{
	const struct trace_event_file *file = func->data;
	struct ktext_probe probe = {
		.kind = KTEXT_ATTACHMENT_TRACEPOINT,
		.home = clue_to(tp, func->func, func->data),
		.variant = (unsigned long)tp,
		.handler = func->func,
		.handler_data = func->data,
		.event = event_of(tp, func->data),
		.describe = describe_tracepoint,
		.data = tp->name,
	};

	if (!probe.event) {
		probe.event = event_of(tp, ktext_peek(file->event_call));
		probe.traced = true;
	}
	ktext_probe_found(&probe);
}

/* @data is a clue, or NULL for all probes. */
static void scan_tracepoint(struct tracepoint *tp, void *data)
{
	const struct ktext_clue *clue = data;
	const struct tracepoint_func *func;

	if (clue && clue->object != (unsigned long)tp)
		return;
	for (func = rcu_dereference_protected(tp->funcs, true); func && func->func; func++)
		if (!clue || ktext_clue_is(*clue, clue_to(tp, func->func, func->data)))
			probe_found(tp, func);
}

/* A tracepoint that a clue names may have left with its module, so only the list is believed. */
static void scan_module_tracepoints(const struct ktext_clue *clue)
{
	const struct tp_module *entry;
	unsigned int i;

	ktext_walk_list(entry, KTEXT_LIST_TRACEPOINTS, lists.modules, list) {
		const struct module *mod = entry->mod;

		if (clue && !within_module(clue->object, mod))
			continue;
		for (i = 0; i < mod->num_tracepoints; i++)
			scan_tracepoint(tracepoint_ptr_deref(&mod->tracepoints_ptrs[i]),
					(void *)clue);
	}
}

static bool is_syscall(const struct trace_event_call *event)
{
	return ktext_range_has(ktext_kernel.image, (unsigned long)event) &&
	       !strcmp(event->class->system, "syscalls");
}

static bool is_at_exit(const struct trace_event_call *event)
{
	return !strstarts(event->name, "sys_enter");
}

/* A tracing instance that has @event on, or NULL. Each has a probe, and is that probe's data. */
static const void *tracer_of(const struct trace_event_call *event)
{
	const struct tracepoint *tp = lists.syscalls[is_at_exit(event)];
	const struct tracepoint_func *func;
	const void *instance = NULL;

	if (!tp || !rcu_access_pointer(tp->funcs))
		return NULL;
	mutex_lock(lists.mutex);
	for (func = rcu_dereference_protected(tp->funcs, true); func && func->func; func++)
		if (!instance && func->func == lists.syscall_probes[is_at_exit(event)] &&
		    ktext_syscall_is_traced(func->data, event))
			instance = func->data;
	mutex_unlock(lists.mutex);
	return instance;
}

static void describe_syscall(struct ktext_attachment *attachment, const struct ktext_probe *probe)
{
	describe_tracepoint(attachment, probe);
	ktext_attachment_add_clue(attachment, KTEXT_CLUE(SYSCALLS, probe->handler_data,
							 is_at_exit(probe->event)));
}

/*
 * The events of all system calls share their probes, so their users are found from the events. The
 * code that switches them cannot be tapped, so only a probe's first and last event are seen to.
 */
static void scan_syscall(struct trace_event_call *event)
{
	struct ktext_probe probe = { .kind = KTEXT_ATTACHMENT_TRACEPOINT,
				     .home = KTEXT_CLUE(SYSCALL, event),
				     .handler_data = tracer_of(event),
				     .event = event,
				     .describe = describe_syscall,
				     .data = name_of(event) };

	probe.traced = probe.handler_data;
	event_users_found(&probe, probe.traced || perf_users_of(event));
}

/* Older kernels add to this list without the semaphore. */
static void scan_syscalls(void)
{
	struct trace_event_call *event;

	down_read(lists.events_sem);
	ktext_walk_list_rcu(event, KTEXT_LIST_EVENTS, lists.events, list)
		if (is_syscall(event))
			scan_syscall(event);
	up_read(lists.events_sem);
}

static void scan_tracepoints(const struct ktext_clue *clue)
{
	void *object = clue ? (void *)clue->object : NULL;

	if (clue && clue->type == KTEXT_CLUE_SYSCALL) {
		scan_syscall(object);
		return;
	}
	if (clue && clue->type == KTEXT_CLUE_SYSCALLS) {
		scan_syscalls();
		return;
	}
	mutex_lock(lists.modules_mutex);
	mutex_lock(lists.mutex);
	if (!clue)
		for_each_kernel_tracepoint(scan_tracepoint, NULL);
	if (ktext_range_has(ktext_kernel.image, (unsigned long)object))
		scan_tracepoint(object, (void *)clue);
	else
		scan_module_tracepoints(clue);
	mutex_unlock(lists.mutex);
	mutex_unlock(lists.modules_mutex);
	if (!clue)
		scan_syscalls();
}

static void probe_changing(struct ftrace_regs *regs, bool removes)
{
	static char name[KSYM_SYMBOL_LEN];
	const void *func = (void *)ktext_arg(regs, 1), *data = (void *)ktext_arg(regs, 2);
	const struct bpf_prog *prog = raw_program(name, func, data);
	const struct module *mod = ktext_module_at((unsigned long)func);
	const struct tracepoint *tp = (void *)ktext_arg(regs, 0);
	struct ktext_clue clue = clue_to(tp, func, data);
	char *owner = ktext_task_notes(&owner_name);

	ktext_claim_await(removes ? ktext_claim_removal(clue) : ktext_claim(clue),
			  KTEXT_VIA_TRACEPOINT);
	if (tp == lists.syscalls[0] || tp == lists.syscalls[1])
		ktext_claim(KTEXT_CLUE(SYSCALLS, data, tp == lists.syscalls[1]));
	if (prog)
		ktext_program_name(owner, prog, prog->aux->name);
	else if (mod && !within_module((unsigned long)tp, mod))
		strscpy(owner, mod->name, KTEXT_NAME_LEN);
	else
		*owner = '\0';
}

/* tracepoint_probe_register(tp, probe, data), and its variants. */
static void probe_adding(struct ftrace_regs *regs)
{
	probe_changing(regs, false);
}

/* tracepoint_probe_unregister(tp, probe, data) */
static void probe_removing(struct ftrace_regs *regs)
{
	probe_changing(regs, true);
}

#ifdef CONFIG_PERF_EVENTS
static void claim_users(unsigned long number)
{
	ktext_claim(KTEXT_CLUE(EVENT, number));
	ktext_claim(KTEXT_CLUE(EVENT_PROGRAMS, number));
}

static void program_changing(const struct perf_event *event, const struct bpf_prog *prog)
{
	unsigned long flags;

	if (!prog || !event->tp_event)
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	ktext_claim(KTEXT_CLUE(PROGRAM, prog, number_of(event->tp_event)));
	claim_users(number_of(event->tp_event));
	if (is_syscall(event->tp_event))
		ktext_claim(KTEXT_CLUE(SYSCALL, event->tp_event));
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* perf_event_set_bpf_prog(event, prog, cookie), and the part of it that ioctl() calls. */
static void program_setting(struct ftrace_regs *regs)
{
	program_changing((void *)ktext_arg(regs, 0), (void *)ktext_arg(regs, 1));
}

/*
 * perf_event_free_bpf_prog(event). It may be inlined where the event itself is freed, but then the
 * event's probe or its count of users changes too.
 */
static void program_dropping(struct ftrace_regs *regs)
{
	const struct perf_event *event = (void *)ktext_arg(regs, 0);

	program_changing(event, event->prog);
}

/*
 * perf_tp_event_init(event) and tp_perf_event_destroy(event). An event's first user and its last
 * pass the taps on its probe. Others change what is listed only if the event has programs, since
 * perf is then listed while it has more users than those. A child's copy of a counter is no user.
 */
static void perf_user_changing(struct ftrace_regs *regs)
{
	const struct perf_event *event = (void *)ktext_arg(regs, 0);
	unsigned long flags;

	if (event->parent || event->attr.type != PERF_TYPE_TRACEPOINT)
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	if (ktext_attachment_with_clue(KTEXT_CLUE(EVENT_PROGRAMS, event->attr.config)))
		claim_users(event->attr.config);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}
#endif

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
	KTEXT_IMPORT_IF_THERE("__tracepoint_sys_enter", lists.syscalls[0]),
	KTEXT_IMPORT_IF_THERE("__tracepoint_sys_exit", lists.syscalls[1]),
	KTEXT_IMPORT_IF_THERE("ftrace_syscall_enter", lists.syscall_probes[0]),
	KTEXT_IMPORT_IF_THERE("ftrace_syscall_exit", lists.syscall_probes[1]),
	{},
};

#define ADDED "who added a tracepoint's probe"
#define PERF (KTEXT_TAP_OPTIONAL | KTEXT_TAP_UNLOCKED)
#define PROGRAMS (PERF | KTEXT_TAP_IF(IS_ENABLED(CONFIG_BPF_EVENTS)))

static struct ktext_tap taps[] = {
	KTEXT_TAP("tracepoint_probe_register", probe_adding, ADDED, KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("tracepoint_probe_register_prio", probe_adding, ADDED, KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("tracepoint_probe_register_prio_may_exist", probe_adding, ADDED,
		  KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("tracepoint_probe_unregister", probe_removing, "when a tracepoint's probe left",
		  KTEXT_TAP_OPTIONAL),
#ifdef CONFIG_PERF_EVENTS
	KTEXT_TAP("perf_event_set_bpf_prog", program_setting, "BPF programs on trace events",
		  PROGRAMS),
	KTEXT_TAP("__perf_event_set_bpf_prog", program_setting, "BPF programs on trace events",
		  PROGRAMS | KTEXT_TAP_VARIANT),
	KTEXT_TAP("perf_event_free_bpf_prog", program_dropping, "when a program left a trace event",
		  PROGRAMS),
	KTEXT_TAP("perf_tp_event_init", perf_user_changing, "who opened a trace event", PERF),
	KTEXT_TAP("tp_perf_event_destroy", perf_user_changing, "when perf left an event", PERF),
#endif
	{},
};

DEFINE_KTEXT_MECHANISM(tracepoint) = {
	.imports = imports,
	.taps = taps,
	.notes = &owner_name,
	.via = KTEXT_VIA_TRACEPOINT,
	.name_site = name_owner,
	.clues = BIT(KTEXT_CLUE_TRACEPOINT) | BIT(KTEXT_CLUE_SYSCALL) | BIT(KTEXT_CLUE_SYSCALLS),
	.scan = scan_tracepoints,
};
