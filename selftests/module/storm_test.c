// SPDX-License-Identifier: GPL-2.0
/*
 * The default ring holds the function tracer going on and off twice, for all
 * functions, with nobody reading.
 *
 * vm: --cpus 1
 * suite: long
 * arch: amd64 arm64
 * time: 90
 */
#include "kselftest_harness.h"
#include "lib/replay.h"
#include "lib/rig.h"

#define STORMS 2
#define RING_SIZE_MAX (16 << 20)

static size_t traceable_functions(void)
{
	char *list = file_read(TRACEFS "available_filter_functions"), *rest = list, *line;
	size_t count = 0;

	while ((line = strsep(&rest, "\n")))
		count += *line && !strstr(line, "__ftrace_invalid_address__");
	free(list);
	return count;
}

RIG_TEST(the_default_ring_holds_two)
{
	struct log *log = &self->log;
	struct replay replay;

	ASSERT_EQ(0, replay_start(&replay, log));
	for (int storm = 0; storm < STORMS; storm++)
		ASSERT_EQ(0, workload_cycle("storm"));
	EXPECT_EQ(0, client_status_value(&log->client, KTEXT_A_SEQ));
	EXPECT_GE(RING_SIZE_MAX, client_status_value(&log->client, KTEXT_A_RING_SIZE));

	ASSERT_EQ(0, replay_check(&replay, log));
	TH_LOG("%zu changes in %zu operations take %lu bytes", log->edit_count, log->op_count,
	       client_status_value(&log->client, KTEXT_A_RING_USED));
	EXPECT_EQ(0, replay.faults);
	EXPECT_EQ(0, log->lost + log->missed);
	EXPECT_LE(2 * STORMS * traceable_functions(), log->edit_count);
	EXPECT_EQ(2 * STORMS, log_count(log, KTEXT_CAUSE_FTRACE, "function_trace_call"));
	EXPECT_EQ(0, log_unknown(log));
}

RIG_MAIN
