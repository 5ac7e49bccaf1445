// SPDX-License-Identifier: GPL-2.0
/*
 * insmod and rmmod over and over, among writers and readers. The guest's runner
 * fails on any warning or leak. $KTEXT_RELOADS says how often.
 *
 * vm: --cpus 4
 * suite: long
 * kernels: 6.12 debug arm64
 * time: 300
 */
#include "kselftest_harness.h"
#include "lib/process.h"
#include "lib/rig.h"

#define ROUNDS 200
/* With KASAN and lockdep, an emulated round takes ten seconds. */
#define ROUNDS_DEBUG 20

static int nr_rounds(void)
{
	const char *asked = getenv("KTEXT_RELOADS");

	if (asked)
		return atoi(asked);
	return file_exists("/proc/lockdep") ? ROUNDS_DEBUG : ROUNDS;
}

/* kmemleak does not follow all of these. A caller whose module has gone is a bare address. */
static size_t vmalloc_areas(void)
{
	char *areas = file_read("/proc/vmallocinfo"), *rest = areas, *line;
	size_t count = 0;

	while ((line = strsep(&rest, "\n")))
		count += strstr(line, " 0xffffffff") || strstr(line, "[ktext]");
	free(areas);
	return count;
}

/* Returns how many operations it saw while it was loaded. */
static long one_round(struct log *log, int round)
{
	int err = rig_reload(log, round % 2 ? "" : "ring_kb=64 images_kb=64") ?: log_update(log);

	return err ?: (long)log->op_count;
}

TEST_F_TIMEOUT(ktext, under_load, 4 * 3600)
{
	const char *const light[] = { "key", "call", "timer", "module", "filter", "kprobe" };
	struct mix mix = { .seed = rig_seed(), .jobs = 2, .pause_ms = 100 };
	size_t loaded = vmalloc_areas(), unloaded;
	struct log *log = &self->log;
	int rounds = nr_rounds();
	long seen = 0;
	pid_t reader;

	ASSERT_TRUE(taps_present());
	ASSERT_EQ(0, module_unload("ktext"));
	unloaded = vmalloc_areas();
	ASSERT_LT(unloaded, loaded);

	/* The others hold the locks that loading needs for seconds on end. */
	for (size_t i = 0; i < ARRAY_SIZE(light); i++)
		mix.workloads |= workload_bit(light[i]);
	reader = process_pester(mix.seed);
	ASSERT_EQ(0, mix_start(&mix));
	for (int round = 0; round < rounds; round++) {
		long ops = one_round(log, round);

		ASSERT_LE(0, ops);
		seen += ops;
	}
	mix_stop(&mix);
	EXPECT_EQ(0, mix_wait(&mix));
	EXPECT_EQ(KILLED, process_kill(reader));
	TH_LOG("%ld operations in %d instances", seen, rounds);
	EXPECT_LT(0, seen);

	expect_recovery(_metadata, log);
	ASSERT_EQ(0, module_unload("ktext"));
	EXPECT_FALSE(taps_present());
	EXPECT_EQ(0, wait_for(vmalloc_areas() <= unloaded));
}

RIG_MAIN
