// SPDX-License-Identifier: GPL-2.0
/*
 * Allocations that fail inside ktext. The guest's runner fails on any warning or leak.
 *
 * suite: long
 * kernels: debug
 * time: 120
 */
#include "kselftest_harness.h"
#include "lib/kallsyms.h"
#include "lib/process.h"
#include "lib/replay.h"
#include "lib/rig.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"
#define FAIL_NTH "/proc/thread-self/fail-nth"
#define MODULE_AREA_END 0xffffffffff000000ULL
#define SMALL "ring_kb=64 images_kb=64"
#define EXIT_TROUBLE 2

/* From the injector up to ktext: enough for vmalloc(), too few for all that ftrace does. */
#define NEAR_FRAMES 8
#define ALL_FRAMES 32
/* A load is slow, so of its many allocations for ftrace's filters only some fail. */
#define EACH_END 16
#define IN_BETWEEN 8

static int configure(const char *name, unsigned long long value)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), FAILSLAB "%s", name);
	snprintf(text, sizeof(text), "%llu", value);
	return setting_change(path, text);
}

/* When it gets no memory, kmemleak prints with a lock held, and lockdep objects to that. */
static int spare_kmemleak(void)
{
	uint64_t start, end;

	if (kallsyms_function("kmemleak_scan_area", &start, &end))
		return 0;
	return configure("reject-start", start) ?: configure("reject-end", end);
}

/* Limits faults to allocations that have code from that range within @depth frames. */
static int aim(uint64_t start, uint64_t end, unsigned int depth)
{
	int err = configure("verbose", 0);

	err = err ?: spare_kmemleak();
	err = err ?: configure("ignore-gfp-wait", 0);
	err = err ?: configure("stacktrace-depth", depth);
	err = err ?: configure("require-start", start);
	return err ?: configure("require-end", end);
}

static bool can_inject(void)
{
	return file_exists(FAILSLAB "require-start");
}

/* Sets *@left to how many more allocations it would have taken to reach the @nth. */
static int load_failing(long nth, long *left)
{
	char text[32];
	int err;

	snprintf(text, sizeof(text), "%ld", nth);
	err = file_write(FAIL_NTH, text) ?: module_load("ktext", SMALL);
	*left = file_number(FAIL_NTH);
	return file_write(FAIL_NTH, "0") ?: err;
}

RIG_TEST(while_loading)
{
	uint64_t kernel_end = kallsyms_address("_end");
	long total, left, refused = 0;

	if (!can_inject())
		SKIP(return, "needs FAILSLAB and FAULT_INJECTION_STACKTRACE_FILTER");
	ASSERT_EQ(0, module_unload("ktext"));
	/* It may be loaded anywhere above the kernel, which KASLR moves from boot to boot. */
	ASSERT_NE(0, kernel_end);
	ASSERT_EQ(0, aim(kernel_end, MODULE_AREA_END, NEAR_FRAMES));
	ASSERT_EQ(0, load_failing(INT32_MAX, &left));
	total = INT32_MAX - left;
	ASSERT_LT(2 * EACH_END, total);

	for (long nth = 1; nth <= total; nth++) {
		int err;

		if (nth > EACH_END && nth <= total - EACH_END && nth % (total / IN_BETWEEN))
			continue;
		ASSERT_EQ(0, module_unload("ktext"));
		ASSERT_FALSE(taps_present());
		err = load_failing(nth, &left);
		EXPECT_TRUE(!err || err == -ENOMEM)
		TH_LOG("allocation %ld: %s", nth, strerror(-err));
		refused += !!err;
	}
	TH_LOG("%ld allocations, %ld loads refused", total, refused);
	EXPECT_LT(EACH_END, refused);
	settings_restore();
	ASSERT_EQ(0, rig_reload(&self->log, ""));
	expect_recovery(_metadata, &self->log);
}

RIG_TEST(while_running)
{
	const char *const verify[] = { "ktextctl", "verify", NULL };
	struct mix mix = {
		.seed = rig_seed(), .jobs = 2, .steps = 15, .workloads = workload_all()
	};
	struct log *log = &self->log;
	struct replay replay;
	uint64_t start, end;
	long failed;
	pid_t reader;

	if (!can_inject())
		SKIP(return, "needs FAILSLAB and FAULT_INJECTION_STACKTRACE_FILTER");
	ASSERT_EQ(0, replay_start(&replay, log));
	ASSERT_EQ(0, kallsyms_module_text("ktext", &start, &end));
	ASSERT_EQ(0, aim(start, end, ALL_FRAMES));
	ASSERT_EQ(0, configure("times", INT32_MAX));
	ASSERT_EQ(0, configure("probability", 30));

	reader = process_pester(mix.seed);
	ASSERT_EQ(0, mix_start(&mix));
	EXPECT_EQ(0, mix_wait(&mix));
	EXPECT_EQ(KILLED, process_kill(reader));
	/* Thousands of requests cannot all be lucky, and half an answer would be a wrong one. */
	EXPECT_EQ(EXIT_TROUBLE, program_run(verify));
	failed = INT32_MAX - file_number(FAILSLAB "times");
	TH_LOG("%ld allocations failed", failed);
	EXPECT_LT(0, failed);
	settings_restore();

	/* Taps do not allocate, so no byte is lost. An attachment without room is a gap. */
	ASSERT_EQ(0, replay_check(&replay, log));
	EXPECT_EQ(0, replay.faults);
	EXPECT_EQ(0, log->lost);
	EXPECT_GE(failed, log->missed);
	expect_recovery(_metadata, log);
}

RIG_MAIN
