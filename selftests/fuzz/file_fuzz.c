// SPDX-License-Identifier: GPL-2.0
/* A recording of any version as a whole file, and a cut of whatever it holds. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "replay/cut.h"

static int visit_op(const struct op *op, void *arg)
{
	touch_op(op);
	return 0;
}

static int visit_batch(const struct batch *batch, void *arg)
{
	touch_batch(batch);
	return 0;
}

static void cut_second_half(struct replay *replay)
{
	const struct store_info *info = store_info(replay->store);
	struct when since = { WHEN_BEFORE_END, (info->end_ns - info->start_ns) / 2 },
		    until = { WHEN_BEFORE_END, 1 };
	const struct region *region;
	struct writer_totals totals;
	struct stretch stretch;
	bool small = true;

	/* Replaying gigabytes of text is only slow. */
	for_each_region(region, &replay->map->regions)
		small &= region->map_size < 1U << 16;
	if (small && !stretch_find(replay, &since, &until, &stretch))
		cut_write(replay, stretch, output_new(open("/dev/null", O_WRONLY), "null"),
			  &totals);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("recording", 0);
	struct replay *replay;
	struct store *store;
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	store = store_open_file(path);
	if (store) {
		store_ops(store, &STORE_FILTER_ALL, visit_op, NULL);
		store_batches(store, &STORE_FILTER_ALL, visit_batch, NULL);
	}
	replay = replay_open(store, WINDOW_ALL);
	if (replay)
		cut_second_half(replay);
	replay_close(replay);
	close(fd);
	return 0;
}
