// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "system.h"
#include "workload.h"

#define PREEMPT "/sys/kernel/debug/sched/preempt"
#define LIVEPATCH "/sys/kernel/livepatch/ktext_livepatch/"

static int switch_file(const char *path, bool on)
{
	return file_write(path, on ? "1" : "0");
}

static int switch_feature(const char *path, bool on)
{
	return file_exists(path) ? switch_file(path, on) : -EOPNOTSUPP;
}

static int key(bool on)
{
	return switch_file(FIXTURE_DIR "key", on);
}

static int call(bool on)
{
	return switch_file(FIXTURE_DIR "call", on);
}

static int timer(bool on)
{
	return file_write(FIXTURE_DIR "timer_ms", on ? "100" : "0");
}

static int schedstats(bool on)
{
	return switch_feature(SYSCTL "sched_schedstats", on);
}

static int tracepoint(bool on)
{
	return switch_feature(TRACEFS "events/sched/sched_process_exec/enable", on);
}

/* Off is the mode that a kernel with these choices boots in, unless told otherwise. */
static int preempt(bool on)
{
	char *modes = file_read(PREEMPT);
	const char *usual = NULL;

	if (modes && strstr(modes, "voluntary"))
		usual = "voluntary";
	else if (modes && strstr(modes, "lazy"))
		usual = "lazy";
	free(modes);
	return usual ? file_write(PREEMPT, on ? "full" : usual) : -EOPNOTSUPP;
}

static int perf(bool on)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
	};
	static int fd = -1;

	if (fd >= 0)
		close(fd);
	fd = on ? syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) : -1;
	return on && fd < 0 ? -errno : 0;
}

static int probe(const char *event, const char *place, bool on)
{
	char enable[128], command[128];
	int err;

	if (!file_exists(TRACEFS "kprobe_events"))
		return -EOPNOTSUPP;
	snprintf(enable, sizeof(enable), TRACEFS "events/ktext/%s/enable", event);
	if (on == file_exists(enable))
		return 0;
	if (on) {
		/* A probe on a module that is absent would wait for it in silence. */
		if (!module_loaded("ktext_fixture"))
			return -ENOENT;
		snprintf(command, sizeof(command), "p:ktext/%s ktext_fixture:%s", event, place);
		return file_append(TRACEFS "kprobe_events", command) ?: switch_file(enable, true);
	}
	snprintf(command, sizeof(command), "-:ktext/%s", event);
	err = switch_file(enable, false);
	return err ?: file_append(TRACEFS "kprobe_events", command);
}

static int kprobe(bool on)
{
	return probe("plain", "ktext_fixture_plain+16", on);
}

static int kprobe_opt(bool on)
{
	int err;

	if (file_number("/proc/sys/debug/kprobes-optimization") != 1)
		return -EOPNOTSUPP;
	err = probe("optimized", "ktext_fixture_optimized+16", on);
	return err ?: wait_for((file_number(FIXTURE_DIR "optimized") == 1) == on);
}

static int kprobe_ftrace(bool on)
{
	return probe("traced", "ktext_fixture_traced", on);
}

static int tracer(const char *name, const char *filter, bool on)
{
	int err;

	if (!file_exists(TRACEFS "set_ftrace_filter"))
		return -EOPNOTSUPP;
	err = file_write(TRACEFS "current_tracer", "nop") ?:
		      file_write(TRACEFS "set_ftrace_filter", on ? filter : "");
	if (err)
		return err;
	if (!on)
		return switch_file(TRACEFS "tracing_on", true);
	/* Only the patching matters, and filling the trace buffer is slow. */
	return switch_file(TRACEFS "tracing_on", false) ?:
							  file_write(TRACEFS "current_tracer", name);
}

static int function(bool on)
{
	return tracer("function", "ktext_fixture_traced", on);
}

static int graph(bool on)
{
	return tracer("function_graph", "ktext_fixture_traced", on);
}

static int storm(bool on)
{
	return tracer("function", "", on);
}

static int switch_module(const char *name, bool on)
{
	if (on == module_loaded(name))
		return 0;
	return on ? module_load(name, "") : module_unload(name);
}

static int live_patch(bool on)
{
	int err = 0;

	if (!file_exists("/sys/kernel/livepatch"))
		return -EOPNOTSUPP;
	if (on) {
		err = switch_module("ktext_livepatch", true);
		return err ?: wait_for(!file_number(LIVEPATCH "transition"));
	}
	if (file_exists(LIVEPATCH))
		err = switch_file(LIVEPATCH "enabled", false) ?: wait_for(!file_exists(LIVEPATCH));
	return err ?: switch_module("ktext_livepatch", false);
}

static int module(bool on)
{
	return switch_module("ktext_small", on);
}

static int bigmodule(bool on)
{
	return switch_module("ktext_big", on);
}

static int hotplug(bool on)
{
	long last = sysconf(_SC_NPROCESSORS_CONF) - 1;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%ld/online", last);
	return last ? switch_feature(path, !on) : -EOPNOTSUPP;
}

const struct workload workloads[] = {
	{ "key", key, 0, "the fixture's static key" },
	{ "call", call, 0, "the fixture's static call" },
	{ "timer", timer, WORKLOAD_BY_NAME, "a static key that flips ten times a second" },
	{ "schedstats", schedstats, 0, "kernel.sched_schedstats" },
	{ "tracepoint", tracepoint, 0, "sched:sched_process_exec" },
	{ "preempt", preempt, 0, "full preemption" },
	{ "perf", perf, WORKLOAD_HELD, "a perf event on a task" },
	{ "kprobe", kprobe, 0, "a kprobe that stays a breakpoint" },
	{ "kprobe-opt", kprobe_opt, 0, "a kprobe that becomes a jump" },
	{ "kprobe-ftrace", kprobe_ftrace, 0, "a kprobe at a function's entry" },
	{ "function", function, WORKLOAD_TRACER, "the function tracer on one function" },
	{ "graph", graph, WORKLOAD_TRACER, "the graph tracer on one function" },
	{ "storm", storm, WORKLOAD_TRACER | WORKLOAD_BY_NAME, "the function tracer on everything" },
	{ "filter", workload_filter, WORKLOAD_HELD, "a classic socket filter" },
	{ "seccomp", workload_seccomp, WORKLOAD_HELD, "a seccomp filter" },
	{ "fentry", workload_fentry, WORKLOAD_HELD, "a BPF fentry program" },
	{ "xdp", workload_xdp, WORKLOAD_HELD, "an XDP program on lo, and its dispatcher" },
	{ "tailcall", workload_tailcall, WORKLOAD_HELD, "a direct BPF tail call" },
	{ "livepatch", live_patch, 0, "a livepatch of the fixture" },
	{ "module", module, 0, "a small module" },
	{ "bigmodule", bigmodule, 0, "a module of 3 MB" },
	{ "hotplug", hotplug, 0, "the last CPU offline" },
	{},
};

const struct workload *workload_find(const char *name)
{
	for (const struct workload *workload = workloads; workload->name; workload++)
		if (!strcmp(workload->name, name))
			return workload;
	return NULL;
}

static uint64_t left_on, lacking;

int workload_set(const char *name, bool on)
{
	const struct workload *workload = workload_find(name);
	int err = workload ? workload->set(on) : -EINVAL;

	if (err)
		fprintf(stderr, "# workload %s %s: %s\n", name, on ? "on" : "off", strerror(-err));
	if (err == -EOPNOTSUPP)
		lacking |= workload_bit(name);
	if (on && err != -EOPNOTSUPP)
		left_on |= workload_bit(name);
	else
		left_on &= ~workload_bit(name);
	return err;
}

void workloads_off(void)
{
	while (left_on)
		workload_set(workloads[__builtin_ctzll(left_on)].name, false);
}

const char *workloads_lacking(void)
{
	static char names[512];
	char *end = names;

	for (uint64_t left = lacking; left; left &= left - 1)
		end += sprintf(end, " %s", workloads[__builtin_ctzll(left)].name);
	return lacking ? names + 1 : NULL;
}

int workload_cycle(const char *name)
{
	return workload_set(name, true) ?: workload_set(name, false);
}

uint64_t workload_bit(const char *name)
{
	const struct workload *workload = workload_find(name);

	return workload ? 1ULL << (workload - workloads) : 0;
}

uint64_t workload_all(void)
{
	uint64_t all = 0;

	for (int i = 0; workloads[i].name; i++)
		if (!(workloads[i].flags & WORKLOAD_BY_NAME))
			all |= 1ULL << i;
	return all;
}
