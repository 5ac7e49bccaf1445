// SPDX-License-Identifier: GPL-2.0
/*
 * Call depth tracking writes a thunk in front of each function that is called.
 *
 * suite: capture
 * arch: amd64
 * kernels: calldepth
 * time: 10
 */
#include "kselftest_harness.h"
#include "lib/kallsyms.h"
#include "lib/replay.h"
#include "lib/rig.h"

RIG_TEST(a_call_thunk_is_part_of_the_retargeting)
{
	uint64_t target = kallsyms_address("ktext_fixture_target_c");
	struct log *log = &self->log;
	size_t ops = 0, thunks = 0;
	struct replay replay;
	const struct op *call;

	if (!need_mitigation(_metadata, "calldepth", "retbleed", "Stuffing"))
		return;
	ASSERT_EQ(0, replay_start(&replay, log));
	ASSERT_EQ(0, file_write(FIXTURE_DIR "call", "2"));
	ASSERT_EQ(0, replay_check(&replay, log));
	EXPECT_EQ(0, replay.faults);
	EXPECT_EQ(0, program_run((const char *[]){ "ktextctl", "verify", NULL }));
	ASSERT_EQ(0, file_write(FIXTURE_DIR "call", "0"));

	log_for_each_op(op, log)
		ops += op->pid == getpid();
	EXPECT_EQ(1, ops);
	call = log_find(log, KTEXT_CAUSE_STATIC_CALL, "ktext_fixture_call");
	ASSERT_NE(NULL, call);
	EXPECT_STREQ("ktext_fixture_target_c", call->new_target);
	log_for_each_edit(edit, log)
		thunks += edit->op == call->id && edit->addr + edit->size == target;
	EXPECT_EQ(1, thunks);
	/* The trampoline, the thunk and the site. */
	EXPECT_EQ(3, call->sites);
}

RIG_MAIN
