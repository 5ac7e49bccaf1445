// SPDX-License-Identifier: GPL-2.0
/*
 * The rings and the images grow with use, up to their limits. With one CPU, the worker that grows
 * them has to get its turn from the task that fills them.
 *
 * vm: --cpus 1
 * suite: capture
 * arch: amd64 arm64
 * time: 15
 */
#include <linux/filter.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "kselftest_harness.h"
#include "lib/rig.h"

#define KIB 1024L
#define MIB (1024 * KIB)
#define PIECE (32 * KIB)
/* More than the ring has at load, and no power of two. */
#define RING_LIMIT (1536 * KIB)
#define RING_PARAMETER "ring_kb=1536"
#define IMAGES_RESERVE MIB
/* So many filters of so many instructions fill more than one pack. */
#define LARGE_FILTERS 200
#define LARGE_LENGTH 500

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
	/* No worker gets the CPU from a real-time task. */
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 }));
	ASSERT_EQ(0, module_load("ktext_big", ""));
	ASSERT_EQ(0, module_unload("ktext_big"));
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
	ASSERT_EQ(0, log_update(log));
	log_for_each_edit(edit, log) {
		if (edit->type == KTEXT_RECORD_CHANGES)
			continue;
		EXPECT_TRUE(edit->old || edit->new);
		kept += edit->size > 2 * IMAGES_RESERVE && !(edit->flags & KTEXT_REGION_CONTAINER);
	}
	EXPECT_EQ(2, kept);
}

/* Workers free filters and init text some time after their last use. */
static bool is_quiet(struct log *log)
{
	uint64_t head = status(log, KTEXT_A_HEAD);

	sleep(1);
	return head == status(log, KTEXT_A_HEAD);
}

static bool has_jit(void)
{
	return file_number("/proc/sys/net/core/bpf_jit_enable") == 1;
}

RIG_TEST(a_flood_of_filters_costs_only_their_history)
{
	struct log *log = &self->log;

	if (!has_jit())
		SKIP(return, "needs the BPF JIT");
	ASSERT_EQ(0, rig_reload(log, "ring_kb=64 filters_kb=64"));
	for (int round = 0; round < 3; round++) {
		ASSERT_EQ(0, workload_cycle("key"));
		for (int i = 0; i < 200; i++)
			ASSERT_EQ(0, workload_cycle("filter"));
	}
	ASSERT_EQ(0, wait_for(is_quiet(log)));
	ASSERT_EQ(0, log_update(log));
	EXPECT_EQ(0, log->lost + log->missed);
	EXPECT_EQ(6, log_count(log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
	EXPECT_LT(0, log_count(log, KTEXT_CAUSE_BPF, "socket_filter"));
	EXPECT_LT(1000, log->skipped);
	EXPECT_EQ(log->skipped, status(log, KTEXT_A_FILTERS_OVERWRITTEN));
	EXPECT_GE(2 * PIECE, status(log, KTEXT_A_FILTERS_USED));
}

/* Returns a socket that has one, or -1. */
static int attach_large_filter(void)
{
	struct sock_filter code[LARGE_LENGTH];
	struct sock_fprog program = { LARGE_LENGTH, code };
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	for (int i = 0; i < LARGE_LENGTH; i++)
		code[i] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_B | BPF_ABS, i);
	code[LARGE_LENGTH - 1].code = BPF_RET | BPF_K;
	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) ? -1 : fd;
}

RIG_TEST(a_burst_of_filters_is_kept_without_the_worker)
{
	struct log *log = &self->log;
	int fds[LARGE_FILTERS / 2];

	if (!access("/sys/kernel/realtime", F_OK))
		SKIP(return, "PREEMPT_RT cannot allocate in a tap");
	if (!has_jit())
		SKIP(return, "needs the BPF JIT");
	ASSERT_EQ(0, setting_change("/proc/sys/net/core/optmem_max", "1048576"));
	ASSERT_EQ(0, rig_reload(log, ""));
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 }));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = attach_large_filter();
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
	EXPECT_LT(MIB, status(log, KTEXT_A_FILTERS_USED));
	EXPECT_EQ(0, status(log, KTEXT_A_FILTERS_OVERWRITTEN));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_EQ(0, close(fds[i]));
	ASSERT_EQ(0, wait_for(is_quiet(log)));
}

static bool a_pack_has_died(struct log *log)
{
	if (log_update(log))
		return false;
	log_for_each_edit(edit, log)
		if (edit->type == KTEXT_RECORD_DEATH && edit->flags & KTEXT_REGION_CONTAINER)
			return true;
	return false;
}

/* A pack is all filler as it comes and as it goes. */
RIG_TEST(packs_of_filters_take_no_room_from_the_images)
{
	struct log *log = &self->log;
	int fds[LARGE_FILTERS];
	uint64_t images;

	if (!has_jit())
		SKIP(return, "needs the BPF JIT");
	ASSERT_EQ(0, setting_change("/proc/sys/net/core/optmem_max", "1048576"));
	ASSERT_EQ(0, rig_reload(log, ""));
	ASSERT_EQ(0, wait_for(is_quiet(log)));
	ASSERT_EQ(0, log_skip(log));
	log->images = true;
	images = status(log, KTEXT_A_IMAGES_USED);
	for (int i = 0; i < LARGE_FILTERS; i++) {
		fds[i] = attach_large_filter();
		ASSERT_LE(0, fds[i]);
	}
	for (int i = 0; i < LARGE_FILTERS; i++)
		close(fds[i]);
	ASSERT_EQ(0, wait_for(a_pack_has_died(log)));
	ASSERT_EQ(0, wait_for(is_quiet(log)));
	log_for_each_edit(edit, log)
		ASSERT_TRUE(edit->old || edit->new);
	EXPECT_EQ(images, status(log, KTEXT_A_IMAGES_USED));
	EXPECT_LT(2 * MIB, status(log, KTEXT_A_FILTERS_USED));
	EXPECT_EQ(0, status(log, KTEXT_A_FILTERS_OVERWRITTEN));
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
