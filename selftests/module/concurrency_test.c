// SPDX-License-Identifier: GPL-2.0
/*
 * Keys, a static call and ftrace, changed by several tasks at once. They share
 * the kernel's queue of sites, and one may flush what another has queued.
 *
 * suite: capture
 * time: 10
 */
#include "kselftest_harness.h"
#include "lib/kallsyms.h"
#include "lib/rig.h"

#define TRACER_FLIPS 4
/* Each function of the fixture has its first site within this many bytes. */
#define REACH 16

enum {
	KEY,
	SCHEDSTATS,
	CALL,
	FTRACE,
	TASKS
};

static const struct {
	const char *workload;
	enum ktext_cause cause;
	const char *subject;
	const char *function;
} tasks[TASKS] = {
	[KEY] = { "key", KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key", "ktext_fixture_branch" },
	[SCHEDSTATS] = { "schedstats", KTEXT_CAUSE_STATIC_KEY, "sched_schedstats" },
#if HAS_STATIC_CALLS
	[CALL] = { "call", KTEXT_CAUSE_STATIC_CALL, "ktext_fixture_call", "ktext_fixture_caller" },
#else
	[CALL] = { "tracepoint", KTEXT_CAUSE_STATIC_KEY, "sched_process_exec" },
#endif
	[FTRACE] = { "function", KTEXT_CAUSE_FTRACE, "*", "ktext_fixture_traced" },
};

struct race {
	bool over;
	pid_t pids[TASKS];
	size_t flips[TASKS];
	uint64_t functions[TASKS];
};

static int run_task(struct race *race, int task)
{
	int err = 0;

	while (!err && !__atomic_load_n(&race->over, __ATOMIC_RELAXED)) {
		/* The filter is slow to set, so it stays. */
		if (task == FTRACE)
			err = file_write(TRACEFS "current_tracer", "nop") ?:
				      file_write(TRACEFS "current_tracer", "function");
		else
			err = workload_cycle(tasks[task].workload);
		race->flips[task] += 2;
		if (err || (task == FTRACE && race->flips[task] == TRACER_FLIPS))
			__atomic_store_n(&race->over, true, __ATOMIC_RELAXED);
	}
	return err;
}

/* The same for any two operations that changed the same sites. */
static uint64_t fingerprint(const struct log *log, const struct op *op)
{
	uint64_t sum = 0;

	log_for_each_edit(edit, log)
		if (edit->op == op->id)
			sum += edit->addr;
	return sum;
}

/* Counts what is booked to the wrong operation or task. @alone is from runs with no rival. */
static size_t count_strays(const struct log *log, const struct race *race, const uint64_t *alone)
{
	size_t strays = 0;

	for (int task = 0; task < TASKS; task++) {
		size_t ops = 0, sites = 0;

		log_for_each_op(op, log) {
			if (!op_is(op, tasks[task].cause, tasks[task].subject))
				continue;
			ops++;
			strays += op->pid != race->pids[task];
			strays += task != FTRACE && fingerprint(log, op) != alone[task];
		}
		strays += task != FTRACE && ops != race->flips[task];
		log_for_each_edit(edit, log) {
			const struct op *op;

			if (edit->addr - race->functions[task] >= REACH)
				continue;
			op = log_op(log, edit->op);
			sites++;
			strays += op->pid != race->pids[task] || op->cause != tasks[task].cause;
		}
		strays += tasks[task].function && sites < race->flips[task];
	}
	return strays;
}

RIG_TEST(no_site_goes_astray)
{
	struct race *race = mmap(NULL, sizeof(*race), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct log *log = &self->log;
	const char *names[TASKS];
	uint64_t alone[TASKS];
	struct op *key, *call;
	int err;

	ASSERT_NE(MAP_FAILED, race);
	for (int task = 0; task < TASKS; task++)
		names[task] = tasks[task].function ?: "";
	ASSERT_EQ(2 - HAS_STATIC_CALLS, kallsyms_lookup(names, race->functions, TASKS));
	for (int task = 0; task < FTRACE; task++) {
		ASSERT_EQ(0, workload_cycle(tasks[task].workload));
		ASSERT_EQ(0, log_update(log));
		ASSERT_NE(NULL, log_find(log, tasks[task].cause, tasks[task].subject));
		alone[task] = fingerprint(log,
					  log_find(log, tasks[task].cause, tasks[task].subject));
	}
	/* With full preemption a task can lose the CPU between any two of its sites. */
	err = workload_set("preempt", true);
	ASSERT_TRUE(!err || err == -EOPNOTSUPP);
	ASSERT_EQ(0, workload_set("function", true));
	ASSERT_EQ(0, log_skip(log));

	for (int task = 0; task < TASKS; task++) {
		pid_t pid = fork();

		if (!pid)
			_exit(!!run_task(race, task));
		race->pids[task] = pid;
	}
	while (!__atomic_load_n(&race->over, __ATOMIC_RELAXED)) {
		EXPECT_EQ(0, log_update(log));
		usleep(100000);
	}
	for (int task = 0; task < TASKS; task++)
		EXPECT_EQ(0, child_wait(race->pids[task]));
	ASSERT_EQ(0, log_complete(log));
	TH_LOG("%zu operations", log->op_count);
	ASSERT_EQ(0, log->lost + log->missed);
	EXPECT_EQ(0, log_unknown(log));
	EXPECT_EQ(0, count_strays(log, race, alone));

	/* The check must notice one site that is booked to a neighbour. */
	key = log_find(log, tasks[KEY].cause, tasks[KEY].subject);
	call = log_find(log, tasks[CALL].cause, tasks[CALL].subject);
	ASSERT_TRUE(key && call);
	log_for_each_edit(edit, log) {
		if (edit->op == key->id) {
			edit->op = call->id;
			break;
		}
	}
	EXPECT_NE(0, count_strays(log, race, alone));
	skip_if_lacking(_metadata);
}

RIG_MAIN
