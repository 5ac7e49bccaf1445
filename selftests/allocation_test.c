// SPDX-License-Identifier: GPL-2.0
/*
 * Allocations that fail inside ktext, on a kernel with fault injection.
 *
 * suite: long
 * time: 60
 */
#include "kselftest_harness.h"
#include "lib/kallsyms.h"
#include "lib/process.h"
#include "lib/rig.h"

#define DEBUGFS "/sys/kernel/debug/"
#define MODULE_AREA_START 0xffffffffa0000000ULL
#define MODULE_AREA_END 0xffffffffff000000ULL
#define LOADS 30
#define STEPS 40

static int configure(const char *injector, const char *name, unsigned long long value)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), DEBUGFS "%s/%s", injector, name);
	snprintf(text, sizeof(text), "%llu", value);
	return setting_change(path, text);
}

/* Fails @percent of the allocations with code from that range on their stack. */
static int inject(uint64_t start, uint64_t end, unsigned int percent)
{
	const char *const injectors[] = { "failslab", "fail_page_alloc" };
	int err = configure("fail_page_alloc", "min-order", 0) ?:
			  configure("fail_page_alloc", "ignore-gfp-highmem", 0);

	for (size_t i = 0; !err && i < ARRAY_SIZE(injectors); i++)
		err = configure(injectors[i], "verbose", 0)		      ?:
			      configure(injectors[i], "ignore-gfp-wait", 0)   ?:
			      configure(injectors[i], "require-start", start) ?:
			      configure(injectors[i], "require-end", end)     ?:
			      configure(injectors[i], "times", INT32_MAX)     ?:
			      configure(injectors[i], "probability", percent);
	return err;
}

static bool can_inject(void)
{
	return file_exists(DEBUGFS "failslab/require-start") &&
	       file_exists(DEBUGFS "fail_page_alloc/require-start");
}

static long injected(void)
{
	return 2L * INT32_MAX - file_number(DEBUGFS "failslab/times") -
	       file_number(DEBUGFS "fail_page_alloc/times");
}

static void expect_recovery(struct __test_metadata *_metadata, struct log *log)
{
	ASSERT_EQ(0, log_skip(log));
	ASSERT_EQ(0, workload_cycle("key"));
	ASSERT_EQ(0, log_update(log));
	EXPECT_EQ(2, log_count(log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
}

RIG_TEST(while_loading)
{
	int refused = 0;

	if (!can_inject())
		SKIP(return, "needs FAILSLAB, FAIL_PAGE_ALLOC and their stack trace filter");
	ASSERT_EQ(0, module_unload("ktext"));
	for (int load = 0; load < LOADS; load++) {
		/* Nobody knows where it will be loaded. Lower odds let it get further. */
		ASSERT_EQ(0, inject(MODULE_AREA_START, MODULE_AREA_END, 1 + load % 10));
		ASSERT_EQ(0, configure("failslab", "task-filter", 1));
		ASSERT_EQ(0, configure("fail_page_alloc", "task-filter", 1));
		ASSERT_EQ(0, setting_change("/proc/self/make-it-fail", "1"));
		refused += !!module_load("ktext", "ring_kb=64 images_kb=64");
		ASSERT_EQ(0, file_write("/proc/self/make-it-fail", "0"));
		settings_restore();
		ASSERT_EQ(0, module_unload("ktext"));
	}
	TH_LOG("%d of %d loads failed", refused, LOADS);
	EXPECT_LT(0, refused);
	ASSERT_EQ(0, rig_reload(&self->log, ""));
	expect_recovery(_metadata, &self->log);
}

RIG_TEST(while_running)
{
	struct mix mix = {
		.seed = rig_seed(), .jobs = 2, .steps = STEPS, .workloads = workload_all()
	};
	uint64_t start, end;
	pid_t reader;

	if (!can_inject())
		SKIP(return, "needs FAILSLAB, FAIL_PAGE_ALLOC and their stack trace filter");
	ASSERT_EQ(0, kallsyms_module_text("ktext", &start, &end));
	ASSERT_EQ(0, inject(start, end, 30));
	reader = process_pester(mix.seed);
	ASSERT_EQ(0, mix_start(&mix));
	EXPECT_EQ(0, mix_wait(&mix));
	EXPECT_EQ(KILLED, process_kill(reader));
	TH_LOG("%ld allocations failed", injected());
	EXPECT_LT(0, injected());
	settings_restore();
	expect_recovery(_metadata, &self->log);
	EXPECT_EQ(0, program_run((const char *[]){ "ktextctl", "verify", NULL }));
}

RIG_MAIN
