// SPDX-License-Identifier: GPL-2.0
/*
 * The module sees every change, as judged by /proc/kcore and the page tables.
 *
 * suite: capture
 * time: 10
 */
#include "kselftest_harness.h"
#include "lib/replay.h"
#include "lib/rig.h"

#define FLIPS 4

/* Checks that the text is the last copy plus the log: no byte more, and none less. */
#define EXPECT_REPLAY(replay, log)                       \
	do {                                             \
		ASSERT_EQ(0, replay_check(replay, log)); \
		EXPECT_EQ(0, (replay)->faults);          \
	} while (0)

RIG_TEST(one_operation_for_each_flip)
{
	struct log *log = &self->log;
	struct replay replay;

	ASSERT_EQ(0, replay_start(&replay, log));
	for (int flip = 1; flip <= FLIPS; flip++) {
		size_t first_op = log->op_count, first_edit = log->edit_count;
		const struct op *op = NULL;

		ASSERT_EQ(0, workload_set("schedstats", flip % 2));
		ASSERT_EQ(0, log_update(log));
		ASSERT_EQ(flip, log_count(log, KTEXT_CAUSE_STATIC_KEY, "sched_schedstats"));
		for (size_t i = first_op; i < log->op_count; i++)
			if (log->ops[i].pid == getpid()) {
				ASSERT_EQ(NULL, op);
				op = &log->ops[i];
			}
		ASSERT_NE(NULL, op);
		EXPECT_STREQ("sched_schedstats", op->subject);
		EXPECT_EQ(flip % 2 ? KTEXT_ACTION_ENABLE : KTEXT_ACTION_DISABLE, op->action);
		EXPECT_GT(op->sites, 10);
		/* The int3 steps are no changes, and neither is a write of the same bytes. */
		for (const struct edit *edit = log->edits + first_edit;
		     edit < log->edits + log->edit_count; edit++) {
			if (edit->op != op->id)
				continue;
			EXPECT_NE(0, memcmp(edit->old, edit->new, edit->size));
#ifdef __aarch64__
			EXPECT_EQ(4, edit->size);
#else
			EXPECT_NE(0xcc, edit->old[0]);
			EXPECT_NE(0xcc, edit->new[0]);
#endif
		}
		/* Reading all text is slow, and two flips show both directions. */
		if (flip <= 2)
			EXPECT_REPLAY(&replay, log);
	}
}

RIG_TEST(writing_the_same_value_is_no_operation)
{
	ASSERT_EQ(0, workload_set("key", false));
	ASSERT_EQ(0, workload_set("call", false));
	ASSERT_EQ(0, log_complete(&self->log));
	log_for_each_op(op, &self->log)
		EXPECT_NE(getpid(), op->pid);
}

RIG_TEST(every_workload_replays_and_has_a_cause)
{
	struct log *log = &self->log;
	struct edit *last = NULL;
	struct replay replay;
	int err;

	ASSERT_EQ(0, replay_start(&replay, log));
	/* All at once, so that the comparison sees the code that each one makes. */
	for (int on = 1; on >= 0; on--) {
		for (const struct workload *workload = workloads; workload->name; workload++) {
			if (workload->flags & WORKLOAD_BY_NAME)
				continue;
			err = workload_set(workload->name, on);
			ASSERT_TRUE(!err || err == -EOPNOTSUPP);
			ASSERT_EQ(0, log_update(log));
		}
		EXPECT_REPLAY(&replay, log);
	}
	EXPECT_EQ(0, log_unknown(log));
	EXPECT_EQ(0, log->lost + log->missed);

	/* The replay must notice a byte that no record explains, and a record that is wrong. */
	replay.quiet = true;
	ASSERT_EQ(0, workload_set("key", true));
	ASSERT_EQ(0, log_update(log));
	log_for_each_edit(edit, log)
		if (edit->type == KTEXT_RECORD_CHANGES && log_op(log, edit->op)->pid == getpid())
			last = edit;
	ASSERT_NE(NULL, last);
	last->new[0] ^= 1;
	ASSERT_EQ(0, file_write(FIXTURE_DIR "scribble", "1"));
	err = replay_check(&replay, log);
	ASSERT_EQ(0, file_write(FIXTURE_DIR "scribble", "0"));
	ASSERT_EQ(0, err);
	EXPECT_EQ(2, replay.faults);
	skip_if_lacking(_metadata);
}

RIG_TEST(an_unknown_writer_is_seen_or_leaves_a_gap)
{
	struct log *log = &self->log;
	struct replay replay;

	ASSERT_EQ(0, replay_start(&replay, log));
	ASSERT_EQ(0, module_load("ktext_stranger", ""));
	ASSERT_EQ(0, replay_check(&replay, log));
	EXPECT_EQ(0, replay.faults);
	EXPECT_EQ(1, log_count(log, KTEXT_CAUSE_UNKNOWN, "ktext_stranger_sled+0x10"));
	EXPECT_EQ(0, log->missed);
	ASSERT_EQ(0, module_unload("ktext_stranger"));

	ASSERT_EQ(0, module_load("ktext_stranger", "hidden=1"));
	ASSERT_EQ(0, module_unload("ktext_stranger"));
	ASSERT_EQ(0, log_complete(log));
	EXPECT_EQ(2, log->missed);
	ASSERT_EQ(0, rig_reload(log, ""));
}

RIG_TEST(the_replay_notices_a_missing_death)
{
	struct log *log = &self->log;
	struct edit *death = NULL, missing;
	struct replay replay;

	ASSERT_EQ(0, replay_start(&replay, log));
	ASSERT_EQ(0, workload_cycle("module"));
	ASSERT_EQ(0, log_complete(log));
	log_for_each_edit(edit, log)
		if (edit->type == KTEXT_RECORD_DEATH && edit->op &&
		    op_is(log_op(log, edit->op), KTEXT_CAUSE_MODULE, "ktext_small"))
			death = edit;
	ASSERT_NE(NULL, death);
	missing = *death;
	/* The replay passes over a change to dormant code. */
	death->type = KTEXT_RECORD_CHANGES;
	death->flags = KTEXT_CHANGE_DORMANT;

	replay.quiet = true;
	ASSERT_EQ(0, replay_check(&replay, log));
	ASSERT_LT(0, replay.faults);
	EXPECT_GT(missing.size, replay.first_fault - missing.addr);
}

RIG_TEST(the_replay_notices_an_edit_outside_kernel_text)
{
	struct log *log = &self->log;
	struct replay replay;
	struct edit *first;

	ASSERT_EQ(0, replay_start(&replay, log));
	ASSERT_EQ(0, workload_cycle("key"));
	ASSERT_EQ(0, log_complete(log));
	ASSERT_LT(replay.applied, log->edit_count);
	first = &log->edits[replay.applied];
	first->addr = LOWEST_TEXT - 1;
	/* No bytes are compared for dormant code, so only the address can be at fault. */
	first->flags = KTEXT_CHANGE_DORMANT;

	replay.quiet = true;
	ASSERT_EQ(0, replay_check(&replay, log));
	EXPECT_EQ(LOWEST_TEXT - 1, replay.first_fault);
}

/* The taps work if a key, a call and a module all come through. */
static void expect_sight(struct __test_metadata *_metadata, struct log *log)
{
	ASSERT_EQ(0, log_skip(log));
	ASSERT_EQ(0, workload_cycle("key"));
	ASSERT_EQ(0, workload_cycle("call"));
	ASSERT_EQ(0, workload_cycle("module"));
	ASSERT_EQ(0, log_complete(log));
	EXPECT_EQ(2, log_count(log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
	EXPECT_EQ(2 * HAS_STATIC_CALLS,
		  log_count(log, KTEXT_CAUSE_STATIC_CALL, "ktext_fixture_call"));
	EXPECT_LE(2, log_count(log, KTEXT_CAUSE_MODULE, "ktext_small"));
	log_for_each_op(op, log)
		if (!strncmp(op->subject, "ktext_fixture_", strlen("ktext_fixture_")))
			EXPECT_EQ(2, op->sites);
	EXPECT_EQ(0, log_unknown(log));
	EXPECT_EQ(0, log->missed);
}

RIG_TEST(ftrace_enabled_cannot_blind_it)
{
	/* Kernels differ in whether they refuse the write or ignore it. */
	setting_change(SYSCTL "ftrace_enabled", "0");
	EXPECT_EQ(1, file_number(SYSCTL "ftrace_enabled"));
	expect_sight(_metadata, &self->log);
}

RIG_TEST(loading_with_ftrace_off_is_refused)
{
	ASSERT_EQ(0, module_unload("ktext"));
	setting_change(SYSCTL "ftrace_enabled", "0");
	if (file_number(SYSCTL "ftrace_enabled"))
		SKIP(return, "ftrace cannot be switched off on this kernel");
	EXPECT_NE(0, module_load("ktext", ""));
	EXPECT_FALSE(module_loaded("ktext"));
	settings_restore();
	ASSERT_EQ(0, rig_reload(&self->log, ""));
	expect_sight(_metadata, &self->log);
}

RIG_TEST(kprobes_switched_off)
{
	ASSERT_EQ(0, setting_change("/sys/kernel/debug/kprobes/enabled", "0"));
	expect_sight(_metadata, &self->log);
	ASSERT_EQ(0, rig_reload(&self->log, ""));
	expect_sight(_metadata, &self->log);
}

RIG_TEST(other_tracers_on_its_taps)
{
	struct log *log = &self->log;
	struct replay replay;
	int link;

	if (!fentry_available())
		SKIP(return, "needs BTF, to attach a BPF program");
	ASSERT_EQ(0, replay_start(&replay, log));
	ASSERT_EQ(0, taps_trace("function_graph"));
	link = fentry_attach(BPF_TARGET_TAP);
	EXPECT_LE(0, link);
	ASSERT_EQ(0, workload_cycle("schedstats"));
	EXPECT_REPLAY(&replay, log);
	EXPECT_EQ(0, log_unknown(log));
	expect_sight(_metadata, log);
	close(link);
	EXPECT_EQ(0, workload_set("graph", false));
	expect_sight(_metadata, log);
}

RIG_MAIN
