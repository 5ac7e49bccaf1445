// SPDX-License-Identifier: GPL-2.0
/*
 * The rings and the images grow with use, up to their limits. With one CPU, the worker that grows
 * them has to get its turn from the task that fills them.
 *
 * vm: --cpus 1
 * suite: capture
 * arch: amd64 arm64
 * time: 40
 */
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "lib/rig.h"

#define KIB 1024L
#define MIB (1024 * KIB)
#define PIECE (32 * KIB)
/* More than the ring has at load, and no power of two. */
#define RING_LIMIT (3 * MIB)
#define RING_PARAMETER "ring_kb=3072"
#define IMAGES_RESERVE MIB

static uint64_t status(struct log *log, int type)
{
	return client_status_value(&log->client, type);
}

/* Flips a key until the ring overwrites records, while @reader keeps up. */
static int overflow(struct log *reader)
{
	uint64_t oldest = status(reader, KTEXT_A_SEQ);
	int err = 0;

	while (!err && status(reader, KTEXT_A_SEQ) == oldest) {
		for (int i = 0; !err && i < 16; i++)
			err = workload_cycle("key");
		if (!err)
			err = log_update(reader);
	}
	return err;
}

/* A reader that starts from the first record gets all that is held, and a count of the rest. */
static void expect_exact_loss(struct __test_metadata *_metadata)
{
	struct log late;

	ASSERT_EQ(0, log_open(&late));
	late.cursor = 0;
	ASSERT_EQ(0, log_update(&late));
	EXPECT_LT(0, late.lost);
	EXPECT_LT(late.lost, late.received);
	EXPECT_EQ(late.cursor, late.lost + late.received);
	log_close(&late);
}

RIG_TEST(the_ring_grows_to_its_limit_before_it_wraps)
{
	struct log *log = &self->log;

	ASSERT_EQ(0, rig_reload(log, RING_PARAMETER));
	ASSERT_EQ(0, overflow(log));
	EXPECT_EQ(RING_LIMIT, status(log, KTEXT_A_RING_SIZE));
	EXPECT_GE(RING_LIMIT, status(log, KTEXT_A_RING_USED));
	EXPECT_LE(RING_LIMIT - PIECE, status(log, KTEXT_A_RING_USED));
	EXPECT_EQ(0, log->lost + log->missed);
	expect_exact_loss(_metadata);
}

static long available_kb(void)
{
	char *info = file_read("/proc/meminfo");
	long kb = strtol(strchr(strstr(info, "MemAvailable"), ' '), NULL, 10);

	free(info);
	return kb;
}

/* High watermarks leave no memory to spare long before any allocation would fail. */
RIG_TEST(without_memory_it_wraps_early_and_grows_later)
{
	struct log *log = &self->log;
	size_t size;
	void *hog;

	ASSERT_EQ(0, rig_reload(log, RING_PARAMETER));
	ASSERT_EQ(0, setting_change("/proc/sys/vm/watermark_scale_factor", "3000"));
	size = available_kb() * KIB + 64 * MIB;
	hog = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ASSERT_NE(MAP_FAILED, hog);
	ASSERT_EQ(0, available_kb());
	ASSERT_EQ(0, overflow(log));
	EXPECT_GT(RING_LIMIT - 4 * PIECE, status(log, KTEXT_A_RING_USED));
	expect_exact_loss(_metadata);

	munmap(hog, size);
	settings_restore();
	/* The next piece that fills wakes the worker. */
	ASSERT_EQ(0, overflow(log));
	ASSERT_EQ(0, overflow(log));
	EXPECT_LE(RING_LIMIT - PIECE, status(log, KTEXT_A_RING_USED));
	EXPECT_EQ(0, log->lost + log->missed);
}

RIG_TEST(a_module_larger_than_the_reserve_is_kept)
{
	struct log *log = &self->log;
	unsigned int kept = 0;

	ASSERT_EQ(0, rig_reload(log, ""));
	log->images = true;
	ASSERT_EQ(0, module_load("ktext_big", ""));
	ASSERT_EQ(0, module_unload("ktext_big"));
	ASSERT_EQ(0, log_update(log));
	log_for_each_edit(edit, log) {
		if (edit->type == KTEXT_RECORD_CHANGES)
			continue;
		EXPECT_TRUE(edit->old || edit->new);
		kept += edit->size > 2 * IMAGES_RESERVE && !(edit->flags & KTEXT_REGION_CONTAINER);
	}
	EXPECT_EQ(2, kept);
}

/* The pages on a CPU's own lists are free too, but MemFree leaves them out. */
static long free_bytes(void)
{
	char *info = file_read("/proc/zoneinfo"), *rest = info, *line;
	long total = 0;

	while ((line = strsep(&rest, "\n"))) {
		line += strspn(line, " ");
		if (!strncmp(line, "pages free ", strlen("pages free ")) ||
		    !strncmp(line, "count: ", strlen("count: ")))
			total += strtol(strrchr(line, ' '), NULL, 10);
	}
	free(info);
	return total * sysconf(_SC_PAGESIZE);
}

RIG_TEST(loading_takes_little_memory)
{
	long taken;

	if (strcmp(getenv("KERNEL") ?: "", "6.12") != 0)
		SKIP(return, "the figure is for Debian's 6.12");
	ASSERT_EQ(0, module_unload("ktext"));
	taken = free_bytes();
	ASSERT_EQ(0, module_load("ktext", ""));
	taken -= free_bytes();
	TH_LOG("%ld KiB", taken / KIB);
	EXPECT_LT(IMAGES_RESERVE, taken);
	EXPECT_GE(15 * MIB, taken);
}

RIG_MAIN
