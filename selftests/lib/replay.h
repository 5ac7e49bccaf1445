/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The plainest replay there can be, to judge the module without ktextctl: a flat
 * copy of the top 2 GiB, which starts as /proc/kcore and takes a log's edits.
 */
#ifndef SELFTESTS_REPLAY_H
#define SELFTESTS_REPLAY_H

#include "kcore.h"
#include "log.h"

struct replay {
	void *tree; /* of pages, by address */
	struct page *pages;
	size_t applied; /* edits of the log */
	size_t faults; /* bytes that were not as expected */
	uint64_t first_fault;
	bool quiet; /* faults are expected, so print none */
};

/* Both need ktext_pages, and return 0 or a negative errno value. */

/* Reads @log to its end, and copies the text as it stands there. */
int replay_start(struct replay *replay, struct log *log);
/* Reads and applies @log, then compares every executable page. Counts faults afresh. */
int replay_check(struct replay *replay, struct log *log);
void replay_free(struct replay *replay);

#ifdef TEST_HARNESS_MAIN
/* The log leads to the text as it stands, with no gap and no unknown cause. */
static inline void expect_whole_history(struct __test_metadata *_metadata, struct log *log,
					struct replay *replay)
{
	ASSERT_EQ(0, replay_check(replay, log));
	TH_LOG("%zu operations, %zu edits", log->op_count, log->edit_count);
	EXPECT_EQ(0, replay->faults);
	EXPECT_EQ(0, log_unknown(log));
	EXPECT_EQ(0, log->lost + log->missed);
}
#endif

#endif
