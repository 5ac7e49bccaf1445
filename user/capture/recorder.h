/* SPDX-License-Identifier: GPL-2.0 */
/* Records one load of the module: a snapshot, and then every change as it comes. */
#ifndef KTEXT_CAPTURE_RECORDER_H
#define KTEXT_CAPTURE_RECORDER_H

#include "capture/follow.h"
#include "capture/keep.h"

struct record_request {
	const char *path;
	bool force, quiet;
	uint64_t max_size;
	/* If set, the recording rolls through the parts of this folder, which has these limits. */
	struct keep *keep;
	uint64_t keep_size, keep_ns;

	/* Where it starts, unless the folder has this load's history so far. */
	uint64_t start_seq, start_ns;
	bool ends_now;
	char **cmd;
	uint64_t settle_ns;
};

/* Returns an enum status. */
int recorder_run(const struct record_request *request, struct source *source);

/* Says how much was written to @path. */
void recorder_summary(const char *path, struct writer_totals totals);

#endif
