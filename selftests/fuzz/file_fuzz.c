// SPDX-License-Identifier: GPL-2.0
/* A recording as a whole file: its header, schema, pages, redo record and frames. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "store/store.h"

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("recording", 0);
	struct store *store;
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	msg_set_quiet(true);
	store = store_open_file(path);
	if (store) {
		store_ops(store, &STORE_FILTER_ALL, visit_op, NULL);
		store_batches(store, &STORE_FILTER_ALL, visit_batch, NULL);
		store_regions(store);
		store_close(store);
	}
	close(fd);
	return 0;
}
