// SPDX-License-Identifier: GPL-2.0
/*
 * Writers and readers on CPUs that really run at once. An emulator may then run
 * stale code, so these workloads patch only what nothing executes.
 *
 * vm: --cpus 4 --parallel
 * suite: long
 * kernels: 6.12
 * time: 50
 */
#include "kselftest_harness.h"
#include "lib/process.h"
#include "lib/replay.h"
#include "lib/rig.h"

#define OPS 300

RIG_TEST(writers_and_readers)
{
	const char *const unexecuted[] = { "key", "call", "timer", "module", "filter", "tailcall" };
	struct mix mix = { .seed = rig_seed(), .jobs = 4 };
	struct log *log = &self->log;
	struct replay replay;
	pid_t readers[3];

	for (size_t i = 0; i < ARRAY_SIZE(unexecuted); i++)
		mix.workloads |= workload_bit(unexecuted[i]);
	ASSERT_EQ(0, replay_start(&replay, log));
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		readers[i] = process_pester(mix.seed + i);
	ASSERT_EQ(0, mix_start(&mix));
	while (log->op_count < OPS) {
		ASSERT_EQ(0, log_update(log));
		usleep(50000);
	}
	mix_stop(&mix);
	EXPECT_EQ(0, mix_wait(&mix));
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		EXPECT_EQ(KILLED, process_kill(readers[i]));

	expect_whole_history(_metadata, log, &replay);
	EXPECT_LT(0, log_count(log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
	log_for_each_op(op, log)
		if (op_is(op, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key") ||
		    op_is(op, KTEXT_CAUSE_STATIC_CALL, "ktext_fixture_call"))
			ASSERT_EQ(2, op->sites);
}

RIG_MAIN
