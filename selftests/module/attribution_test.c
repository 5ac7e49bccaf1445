// SPDX-License-Identifier: GPL-2.0
/*
 * Why an operation happened, and who asked for it.
 *
 * suite: capture
 * time: 6
 */
#include "kselftest_harness.h"

#include <fnmatch.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "lib/kallsyms.h"
#include "lib/rig.h"

#define CGROUPS "/sys/fs/cgroup"

/* What switching a workload on must leave in the log, among other operations. */
static const struct story {
	const char *workload;
	enum ktext_cause cause;
	enum ktext_via via;
	const char *subject;
} stories[] = {
	{ "key", KTEXT_CAUSE_STATIC_KEY, KTEXT_VIA_NONE, "ktext_fixture_key" },
#if HAS_STATIC_CALLS
	{ "call", KTEXT_CAUSE_STATIC_CALL, KTEXT_VIA_NONE, "ktext_fixture_call" },
#endif
	{ "kprobe", KTEXT_CAUSE_KPROBE, KTEXT_VIA_NONE, "ktext_fixture_plain+0x10" },
#if HAS_KPROBES_ON_FTRACE
	{ "kprobe-ftrace", KTEXT_CAUSE_FTRACE, KTEXT_VIA_KPROBE, "ktext_fixture_traced*" },
#endif
	{ "function", KTEXT_CAUSE_FTRACE, KTEXT_VIA_NONE, "function_trace_call" },
	{ "graph", KTEXT_CAUSE_FTRACE, KTEXT_VIA_NONE, "*graph*" },
	{ "filter", KTEXT_CAUSE_BPF, KTEXT_VIA_NONE, "socket_filter" },
	{ "seccomp", KTEXT_CAUSE_BPF, KTEXT_VIA_NONE, "seccomp" },
	{ "fentry", KTEXT_CAUSE_FTRACE, KTEXT_VIA_BPF, "ktext_fentry@bpf_fentry_test1" },
	{ "xdp", KTEXT_CAUSE_BPF, KTEXT_VIA_NONE, "ktext_xdp*" },
	{ "tailcall", KTEXT_CAUSE_BPF, KTEXT_VIA_NONE, "ktext_callee*" },
	{ "livepatch", KTEXT_CAUSE_FTRACE, KTEXT_VIA_LIVEPATCH,
	  "ktext_livepatch@ktext_fixture_patched" },
	{ "module", KTEXT_CAUSE_MODULE, KTEXT_VIA_NONE, "ktext_small" },
};

RIG_TEST(cause_via_and_subject)
{
	struct log *log = &self->log;

	for (const struct story *story = stories; story < stories + ARRAY_SIZE(stories); story++) {
		bool told = false;
		int err;

		ASSERT_EQ(0, log_skip(log));
		err = workload_set(story->workload, true);
		if (err == -EOPNOTSUPP)
			continue;
		ASSERT_EQ(0, err);
		/* An operation has ended by the time that its system call returns. */
		ASSERT_EQ(0, log_update(log));
		log_for_each_op(op, log)
			told |= op_is(op, story->cause, story->subject) && op->via == story->via &&
				(op->pid == getpid() || op->parent_pid == getpid());
		EXPECT_TRUE(told)
		{
			TH_LOG("%s: no operation on %s", story->workload, story->subject);
			log_for_each_op(op, log)
				op_print(op);
		}
		ASSERT_EQ(0, workload_set(story->workload, false));
		ASSERT_EQ(0, log_complete(log));
		EXPECT_EQ(0, log_unknown(log));
	}
	skip_if_lacking(_metadata);
}

RIG_TEST(a_static_call_names_its_targets)
{
	const struct op *op;

	if (!HAS_STATIC_CALLS)
		SKIP(return, "this architecture has no static calls");
	ASSERT_EQ(0, workload_set("call", true));
	ASSERT_EQ(0, log_update(&self->log));
	op = log_find(&self->log, KTEXT_CAUSE_STATIC_CALL, "ktext_fixture_call");
	ASSERT_NE(NULL, op);
	EXPECT_EQ(KTEXT_ACTION_RETARGET, op->action);
	EXPECT_STREQ("ktext_fixture_target_a", op->old_target);
	EXPECT_STREQ("ktext_fixture_target_b", op->new_target);
	/* The site and the trampoline, each a batch of three rounds. */
	EXPECT_EQ(2, op->sites);
	EXPECT_EQ(6, op->sync_rounds);
}

RIG_TEST(a_tracepoint_is_a_request_of_its_own)
{
	const struct op *key, *other;
	struct log *log = &self->log;

	ASSERT_EQ(0, workload_set("tracepoint", true));
	ASSERT_EQ(0, workload_set("key", true));
	ASSERT_EQ(0, log_update(log));
	key = log_find(log, KTEXT_CAUSE_STATIC_KEY, "sched_process_exec");
	other = log_find(log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key");
	ASSERT_TRUE(key && other);
	EXPECT_EQ(KTEXT_VIA_TRACEPOINT, key->via);
	EXPECT_NE(key->request, other->request);
}

RIG_TEST(a_tracepoint_sets_key_and_call_in_one_request)
{
	const struct op *key, *call;
	struct log *log = &self->log;

	if (!HAS_STATIC_CALLS)
		SKIP(return, "this architecture has no static calls");
	ASSERT_EQ(0, workload_set("tracepoint", true));
	ASSERT_EQ(0, log_update(log));
	key = log_find(log, KTEXT_CAUSE_STATIC_KEY, "sched_process_exec");
	call = log_find(log, KTEXT_CAUSE_STATIC_CALL, "sched_process_exec");
	ASSERT_TRUE(key && call);
	EXPECT_EQ(KTEXT_VIA_TRACEPOINT, call->via);
	EXPECT_EQ(key->request, call->request);
}

static void *flip_in_thread(void *tid)
{
	*(pid_t *)tid = gettid();
	prctl(PR_SET_NAME, "a \"\033\xff name");
	cpu_pin(0);
	return (void *)(long)workload_set("key", true);
}

RIG_TEST(task_parent_cgroup_and_stack)
{
	const char *const names[] = { "static_key_enable", SYSCALL_ENTRY };
	char parent_comm[32], path[64], *comm;
	uint64_t addrs[ARRAY_SIZE(names)];
	const struct op *op;
	pthread_t thread;
	void *err;
	pid_t tid;

	if (mkdir(CGROUPS "/ktext_test", 0755) || !file_exists(CGROUPS "/ktext_test/cgroup.procs"))
		SKIP(return, "no cgroup v2 hierarchy at " CGROUPS);
	EXPECT_EQ(0, file_write(CGROUPS "/ktext_test/cgroup.procs", "0"));
	EXPECT_EQ(0, pthread_create(&thread, NULL, flip_in_thread, &tid));
	EXPECT_EQ(0, pthread_join(thread, &err));
	EXPECT_EQ(0, file_write(CGROUPS "/cgroup.procs", "0"));
	EXPECT_EQ(0, wait_for(!rmdir(CGROUPS "/ktext_test")));
	ASSERT_EQ(NULL, err);

	ASSERT_EQ(0, log_update(&self->log));
	op = log_find(&self->log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key");
	ASSERT_NE(NULL, op);
	EXPECT_EQ(getpid(), op->pid);
	EXPECT_EQ(tid, op->tid);
	EXPECT_STREQ("a \"\033\xff name", op->comm);
	EXPECT_EQ(0, op->cpu);
	EXPECT_EQ(getppid(), op->parent_pid);
	snprintf(path, sizeof(path), "/proc/%d/comm", getppid());
	comm = file_read(path);
	snprintf(parent_comm, sizeof(parent_comm), "%s", strsep(&comm, "\n"));
	EXPECT_STREQ(parent_comm, op->parent_comm);
	EXPECT_STREQ("/ktext_test", op->cgroup);
	EXPECT_STREQ("", op->work);
	EXPECT_EQ(0, op->asker_pid);

	/* Both functions call onwards within their first bytes, and come in this order. */
	ASSERT_EQ(0, kallsyms_lookup(names, addrs, ARRAY_SIZE(names)));
	for (size_t i = 0, frame = 0; i < ARRAY_SIZE(names); i++) {
		while (frame < op->depth && op->stack[frame] - addrs[i] >= 0x200)
			frame++;
		EXPECT_LT(frame, op->depth)
		TH_LOG("%s is not on the stack", names[i]);
	}
}

RIG_TEST(pids_are_those_of_the_initial_namespace)
{
	const struct op *op;
	pid_t child;

	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	child = fork();
	if (!child)
		_exit(getpid() != 1 || workload_cycle("key"));
	ASSERT_EQ(0, child_wait(child));
	ASSERT_EQ(0, log_update(&self->log));
	op = log_find(&self->log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key");
	ASSERT_NE(NULL, op);
	EXPECT_EQ(child, op->pid);
}

static const struct op *by_worker(const struct log *log, enum ktext_cause cause,
				  const char *subject, enum ktext_action action)
{
	const pid_t kthreadd = 2;

	log_for_each_op(op, log)
		if (op_is(op, cause, subject) && op->action == action && op->parent_pid == kthreadd)
			return op;
	return NULL;
}

static const struct op *await_worker(struct log *log, enum ktext_cause cause, const char *subject,
				     enum ktext_action action)
{
	wait_for(log_update(log) || by_worker(log, cause, subject, action));
	return by_worker(log, cause, subject, action);
}

RIG_TEST(an_optimised_kprobe_names_who_registered_it)
{
	const struct op *op;
	int err = workload_set("kprobe-opt", true);

	if (err == -EOPNOTSUPP)
		SKIP(return, "kprobes are not optimised here");
	ASSERT_EQ(0, err);
	op = await_worker(&self->log, KTEXT_CAUSE_KPROBE, "ktext_fixture_optimized+0x10",
			  KTEXT_ACTION_UPDATE);
	ASSERT_NE(NULL, op);
	EXPECT_EQ(getpid(), op->asker_pid);
	EXPECT_STREQ("attribution_tes", op->asker_comm);
}

/* Some optimisers finish with the old request first, and then ask themselves for the new one. */
RIG_TEST(a_kprobe_that_is_enabled_again_at_once_names_who_did_that)
{
	const char *enable = TRACEFS "events/ktext/optimized/enable", *last = "";
	int err = workload_set("kprobe-opt", true);
	pid_t child;

	if (err == -EOPNOTSUPP)
		SKIP(return, "kprobes are not optimised here");
	ASSERT_EQ(0, err);
	ASSERT_EQ(0, log_rest(&self->log));
	ASSERT_EQ(0, log_skip(&self->log));
	child = fork();
	if (!child)
		_exit(file_write(enable, "0") ||
		      wait_for(file_number(FIXTURE_DIR "optimized") == 0));
	ASSERT_EQ(0, child_wait(child));
	ASSERT_EQ(0, file_write(enable, "1"));
	ASSERT_EQ(0, workload_set("kprobe-opt", true));
	ASSERT_EQ(0, log_complete(&self->log));
	log_for_each_op(op, &self->log) {
		if (op->action != KTEXT_ACTION_UPDATE ||
		    !op_is(op, KTEXT_CAUSE_KPROBE, "ktext_fixture_optimized+0x10"))
			continue;
		last = op->detail;
		EXPECT_EQ(strcmp(last, "optimised") ? child : getpid(), op->asker_pid);
	}
	EXPECT_STREQ("optimised", last);
}

/* On arm64, a stopper thread writes the breakpoint. */
RIG_TEST(a_kprobe_is_armed_by_who_asked)
{
	size_t armed = 0;

	ASSERT_EQ(0, workload_cycle("kprobe"));
	ASSERT_EQ(0, log_complete(&self->log));
	log_for_each_op(op, &self->log) {
		if (!op_is(op, KTEXT_CAUSE_KPROBE, "ktext_fixture_plain+0x10") ||
		    (op->action != KTEXT_ACTION_ENABLE && op->action != KTEXT_ACTION_DISABLE))
			continue;
		EXPECT_EQ(armed++ ? KTEXT_ACTION_DISABLE : KTEXT_ACTION_ENABLE, op->action);
		EXPECT_EQ(getpid(), op->pid);
		EXPECT_EQ(1, op->sites);
	}
	EXPECT_EQ(2, armed);
}

RIG_TEST(a_freed_filter_names_who_closed_it)
{
	const struct op *op;

	ASSERT_EQ(0, workload_set("filter", true));
	ASSERT_EQ(0, log_skip(&self->log));
	ASSERT_EQ(0, workload_set("filter", false));
	op = await_worker(&self->log, KTEXT_CAUSE_BPF, "socket_filter", KTEXT_ACTION_DESTROY);
	ASSERT_NE(NULL, op);
	EXPECT_EQ(0, fnmatch("bpf_prog_free_*", op->work, 0));
	EXPECT_EQ(getpid(), op->asker_pid);
}

RIG_TEST(a_delayed_key_names_its_work_and_no_asker)
{
	const struct op *op;

	ASSERT_EQ(0, workload_cycle("perf"));
	op = await_worker(&self->log, KTEXT_CAUSE_STATIC_KEY, "perf_sched_events",
			  KTEXT_ACTION_DISABLE);
	ASSERT_NE(NULL, op);
	EXPECT_STREQ("perf_sched_delayed", op->work);
	EXPECT_EQ(0, op->asker_pid);
	EXPECT_STREQ("", op->asker_comm);
}

RIG_TEST(an_offline_cpu_takes_no_cross_call)
{
	int last = sysconf(_SC_NPROCESSORS_CONF) - 1;
	const struct op *op;
	unsigned int flags;

	if (workload_set("hotplug", true))
		SKIP(return, "no CPU can go offline");
	ASSERT_EQ(0, workload_set("key", true));
	ASSERT_EQ(0, log_update(&self->log));
	op = log_find(&self->log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key");
	ASSERT_NE(NULL, op);
	EXPECT_EQ(0, op_hits(op, last, &flags));
	EXPECT_EQ(op->sync_rounds * (sysconf(_SC_NPROCESSORS_ONLN) - 1), op->cross_calls);
}

/* The time of the first line of the trace that holds @marker. */
static uint64_t marker_time(const char *trace, const char *marker)
{
	const char *at = strstr(trace, marker);
	unsigned long seconds, microseconds;

	while (at && at > trace && at[-1] != ' ')
		at--;
	return at && sscanf(at, "%lu.%lu", &seconds, &microseconds) == 2 ?
		       seconds * NSEC_PER_SEC + microseconds * 1000 :
		       0;
}

RIG_TEST(times_are_on_the_monotonic_clock)
{
	const uint64_t rounding = 1000;
	uint64_t before, after;
	const struct op *op;
	char *trace;

	ASSERT_EQ(0, file_write(TRACEFS "trace_clock", "mono"));
	before = now_ns();
	EXPECT_EQ(0, file_write(TRACEFS "trace_marker", "before"));
	EXPECT_EQ(0, workload_set("key", true));
	EXPECT_EQ(0, file_write(TRACEFS "trace_marker", "after"));
	after = now_ns();
	trace = file_read(TRACEFS "trace");
	ASSERT_EQ(0, file_write(TRACEFS "trace_clock", "local"));
	ASSERT_NE(NULL, trace);

	ASSERT_EQ(0, log_update(&self->log));
	op = log_find(&self->log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key");
	ASSERT_NE(NULL, op);
	EXPECT_GT(op->duration, 0);
	EXPECT_LT(before, op->time);
	EXPECT_GT(after, op->time + op->duration);
	EXPECT_LT(before - rounding, marker_time(trace, ": tracing_mark_write: before"));
	EXPECT_GT(op->time + rounding, marker_time(trace, ": tracing_mark_write: before"));
	EXPECT_LT(op->time + op->duration - rounding,
		  marker_time(trace, ": tracing_mark_write: after"));
}

RIG_MAIN
