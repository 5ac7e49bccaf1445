// SPDX-License-Identifier: GPL-2.0
/*
 * ktext is no source of noise.
 *
 * vm: --cpus 3 --append "isolcpus=2 nohz_full=2 tsc=nowatchdog"
 * suite: capture
 * arch: amd64
 * time: 20
 */
#include <sys/prctl.h>

#include "kselftest_harness.h"
#include "lib/process.h"
#include "lib/rig.h"
#include "lib/trace.h"

#define IDLE_SECONDS 10
#define OUTPUT "/tmp/ktext-silence.out"
#define RECORDING "/tmp/ktext-silence.ktext"
/* How a trace shows a function of the module. */
#define OURS "*\\[ktext\\]*"

static bool printed(const char *text)
{
	char *output = file_read(OUTPUT);
	bool found = output && strstr(output, text);

	free(output);
	return found;
}

static long context_switches(pid_t pid)
{
	char path[64], *status, *at;
	long switches = 0;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = file_read(path);
	for (at = status; at && (at = strstr(at, "ctxt_switches:"));)
		switches += strtol(at + strlen("ctxt_switches:"), &at, 10);
	free(status);
	return switches;
}

static int trace_deferred_work(void)
{
	return trace_enable("workqueue/workqueue_execute_start") ?:
		       trace_enable("timer/timer_expire_entry")	 ?:
		       trace_enable("timer/hrtimer_expire_entry");
}

RIG_TEST(idle_with_watch_attached)
{
	pid_t watch;
	long switches;
	int err;

	ASSERT_EQ(0, trace_deferred_work());
	unlink(OUTPUT);
	watch = process_start((const char *[]){ "ktextctl", "watch", "-j", NULL }, OUTPUT);
	/* It is attached once it prints an operation. */
	ASSERT_EQ(0, wait_for((err = workload_cycle("call")) || printed("ktext_fixture_call")));
	ASSERT_EQ(0, err);
	ASSERT_EQ(0, log_rest(&self->log));

	ASSERT_EQ(0, trace_start());
	switches = context_switches(watch);
	ASSERT_LT(0, switches);
	sleep(IDLE_SECONDS);
	EXPECT_EQ(switches, context_switches(watch));
	EXPECT_EQ(0, trace_count(OURS));
	EXPECT_EQ(self->log.cursor, client_status_value(&self->log.client, KTEXT_A_HEAD));

	/* One flip is printed with nothing after it, and both witnesses see that. */
	ASSERT_EQ(0, trace_start());
	ASSERT_EQ(0, workload_set("key", true));
	EXPECT_EQ(0, wait_for(printed("ktext_fixture_key")));
	EXPECT_EQ(0, wait_for(switches < context_switches(watch)));
	EXPECT_LT(0, trace_count(OURS));
	EXPECT_EQ(KILLED, process_kill(watch));
	unlink(OUTPUT);
}

RIG_TEST(its_work_keeps_off_an_isolated_cpu)
{
	int cpu = isolated_cpu();
	char there[64];

	if (cpu < 0)
		SKIP(return, "needs a CPU in isolcpus and nohz_full");
	ASSERT_EQ(0, trace_deferred_work());
	ASSERT_EQ(0, trace_start());
	/* Even when the patching is done from there. */
	ASSERT_EQ(0, cpu_pin(cpu));
	ASSERT_EQ(0, workload_cycle("key"));
	ASSERT_EQ(0, workload_cycle("call"));
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, log_rest(&self->log));
	snprintf(there, sizeof(there), "*\\[%03d\\]" OURS, cpu);
	EXPECT_EQ(0, trace_count(there));
	EXPECT_LT(0, trace_count(OURS));
}

/* khugepaged would interrupt every CPU to work on this program's own heap. */
static void __attribute__((constructor)) refuse_huge_pages(void)
{
	prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
}

/* As a user would: ktextctl has to keep khugepaged away by itself. */
static int run_with_huge_pages(const char *const *command)
{
	pid_t pid = process_fork();

	if (!pid) {
		prctl(PR_SET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);
		if (freopen("/dev/null", "w", stdout))
			execvp(command[0], (char *const *)command);
		_exit(127);
	}
	return child_wait(pid);
}

RIG_TEST(huge_pages_are_refused_but_not_for_cmd)
{
	/* ktextctl takes its own setting back just after CMD has started. */
	static const char check[] =
		"for i in $(seq 500); do grep -q '^THP_enabled:.0' /proc/$PPID/status && exec grep -q '^THP_enabled:.1' /proc/self/status; done; exit 1";

	if (access("/sys/kernel/mm/transparent_hugepage", F_OK))
		SKIP(return, "this kernel has no transparent huge pages");
	EXPECT_EQ(0, run_with_huge_pages((const char *[]){ "ktextctl", "stat", "--settle", "0s",
							   "--", "sh", "-c", check, NULL }));
}

static int look(void)
{
	static const char *const commands[][10] = {
		{ "ktextctl", "status" },
		{ "ktextctl", "query", "--changes", "-n", "2" },
		{ "ktextctl", "watch", "--since", "start", "-n", "1" },
		{ "ktextctl", "record", "--force", "--settle", "0s", "-o", RECORDING, "--",
		  "true" },
	};
	int status = 0;

	for (size_t i = 0; !status && i < ARRAY_SIZE(commands); i++)
		status = run_with_huge_pages(commands[i]);
	unlink(RECORDING);
	return status;
}

RIG_TEST(looking_patches_nothing_and_interrupts_nobody)
{
	int cpu = isolated_cpu();
	pid_t spinner;
	long taken;

	if (cpu < 0)
		SKIP(return, "needs a CPU in isolcpus and nohz_full");
	ASSERT_EQ(0, workload_cycle("key"));
	spinner = process_spin(cpu);
	/* This drains the spinner's new pages to the LRU, or khugepaged would interrupt it to. */
	file_write("/proc/sys/vm/compact_memory", "1");
	ASSERT_EQ(0, log_rest(&self->log));
	ASSERT_EQ(0, log_skip(&self->log));
	taken = call_interrupts(cpu);
	ASSERT_LE(0, taken);
	EXPECT_EQ(0, look());
	EXPECT_EQ(taken, call_interrupts(cpu));
	EXPECT_EQ(0, log_complete(&self->log));
	EXPECT_EQ(0, self->log.op_count);
	EXPECT_EQ(KILLED, process_kill(spinner));
}

RIG_MAIN
