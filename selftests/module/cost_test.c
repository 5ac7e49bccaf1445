// SPDX-License-Identifier: GPL-2.0
/*
 * The interrupts that ktext reports are those that an isolated CPU takes.
 *
 * vm: --cpus 3 --append "isolcpus=2 nohz_full=2 tsc=nowatchdog"
 * suite: capture
 * time: 20
 */
#include "kselftest_harness.h"
#include "lib/process.h"
#include "lib/rig.h"
#include "lib/trace.h"

#define FLIPS 100
/* Two ftrace_ops take a few batches each, and any module costs some TLB flushes. */
#define LOAD_INTERRUPTS_MAX 128

static uint64_t hits_on(const struct log *log, int cpu)
{
	unsigned int flags;
	uint64_t hits = 0;

	log_for_each_op(op, log)
		hits += op_hits(op, cpu, &flags);
	return hits;
}

static uint64_t cross_calls(const struct log *log)
{
	uint64_t calls = 0;

	log_for_each_op(op, log)
		calls += op->cross_calls;
	return calls;
}

RIG_TEST(hits_match_proc_interrupts)
{
	long others = sysconf(_SC_NPROCESSORS_ONLN) - 1, taken;
	struct log *log = &self->log;
	int cpu = isolated_cpu();
	unsigned int flags;
	pid_t spinner;

	if (cpu < 0)
		SKIP(return, "needs a CPU in isolcpus and nohz_full");
	ASSERT_EQ(0, cpu_pin(0));
	spinner = process_spin(cpu);
	ASSERT_EQ(0, log_skip(log));
	taken = -call_interrupts(cpu);
	for (int flip = 0; flip < FLIPS; flip += 2)
		ASSERT_EQ(0, workload_cycle("key"));
	taken += call_interrupts(cpu);
	ASSERT_EQ(KILLED, process_kill(spinner));
	ASSERT_EQ(0, log_complete(log));

	TH_LOG("CPU %d: ktext counts %lu, /proc/interrupts %ld", cpu, hits_on(log, cpu), taken);
	EXPECT_EQ(FLIPS, log_count(log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
	EXPECT_GE(taken, FLIPS);
	EXPECT_LE(labs((long)hits_on(log, cpu) - taken), taken / 20);
	log_for_each_op(op, log) {
		if (op->pid != getpid())
			continue;
		ASSERT_EQ(op->sync_rounds * others, op->cross_calls);
		ASSERT_EQ(op->sync_rounds, op_hits(op, cpu, &flags));
		ASSERT_EQ(KTEXT_CPUS_ISOLATED | KTEXT_CPUS_NOHZ_FULL, flags);
		ASSERT_EQ(0, op_hits(op, 0, &flags));
		if (cpu > 1) {
			ASSERT_EQ(op->sync_rounds, op_hits(op, 1, &flags));
			ASSERT_EQ(0, flags);
		}
	}
}

RIG_TEST(cross_calls_match_the_csd_tracepoints)
{
	const char *const mixed[] = { "call", "schedstats", "kprobe-opt", "kprobe-ftrace", "xdp" };
	struct log *log = &self->log;
	uint64_t before;
	long traced;

	if (ROUNDS_PER_BATCH == 1)
		SKIP(return, "here the tracepoints do not tell a sync round from other calls");
	if (trace_enable("csd/csd_queue_cpu") == -ENOENT)
		SKIP(return, "this kernel has no csd tracepoints");
	ASSERT_EQ(0, log_rest(log));
	before = cross_calls(log);
	ASSERT_EQ(0, trace_start());
	for (int flip = 0; flip < FLIPS; flip += 2)
		ASSERT_EQ(0, workload_cycle("key"));
	/* They stay on, as removing a probe's event would empty the trace. */
	for (size_t i = 0; i < ARRAY_SIZE(mixed); i++)
		ASSERT_EQ(0, workload_set(mixed[i], true));
	ASSERT_EQ(0, log_rest(log));
	traced = trace_count("* func=do_sync_core *");
	TH_LOG("%ld remote calls of do_sync_core", traced);
	EXPECT_GE(traced, FLIPS);
	EXPECT_EQ(traced, cross_calls(log) - before);
}

RIG_TEST(loading_and_unloading_cost_few)
{
	int cpu = isolated_cpu();
	long start, unloaded, loaded, yardstick;
	pid_t spinner;

	if (cpu < 0)
		SKIP(return, "needs a CPU in isolcpus and nohz_full");
	spinner = process_spin(cpu);
	ASSERT_EQ(0, log_rest(&self->log));
	start = call_interrupts(cpu);
	ASSERT_LE(0, start);
	ASSERT_EQ(0, module_unload("ktext"));
	unloaded = call_interrupts(cpu);
	ASSERT_EQ(0, module_load("ktext", ""));
	loaded = call_interrupts(cpu);
	ASSERT_EQ(0, workload_set("module", true));
	yardstick = call_interrupts(cpu) - loaded;
	ASSERT_EQ(KILLED, process_kill(spinner));
	TH_LOG("function-call interrupts on CPU %d: insmod %ld, rmmod %ld; a trivial insmod %ld",
	       cpu, loaded - unloaded, unloaded - start, yardstick);
	/* Tapping interrupts every CPU, so a count of none would be a count that is broken. */
	EXPECT_LT(0, loaded - unloaded);
	EXPECT_LE(loaded - unloaded, LOAD_INTERRUPTS_MAX);
	EXPECT_LE(unloaded - start, LOAD_INTERRUPTS_MAX);
}

RIG_MAIN
