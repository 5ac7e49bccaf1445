// SPDX-License-Identifier: GPL-2.0
/*
 * The ITS mitigation gives the indirect calls of a module pages of thunks.
 *
 * suite: capture
 * arch: amd64
 * kernels: its
 * time: 10
 */
#include "kselftest_harness.h"
#include "lib/replay.h"
#include "lib/rig.h"

#define PAGE 4096

static size_t count_pages(const struct log *log, enum ktext_record_type type)
{
	size_t pages = 0;

	log_for_each_edit(edit, log)
		if (edit->type == type && edit->op &&
		    op_is(log_op(log, edit->op), KTEXT_CAUSE_ALTERNATIVE, "its_thunks"))
			pages += edit->size / PAGE;
	return pages;
}

RIG_TEST(a_page_of_its_thunks_is_born_once)
{
	struct log *log = &self->log;
	struct replay replay;
	size_t births;

	if (!need_mitigation(_metadata, "its", "indirect_target_selection",
			     "Aligned branch/return thunks"))
		return;
	ASSERT_EQ(0, replay_start(&replay, log));
	ASSERT_EQ(0, module_load("ktext_indirect", ""));
	ASSERT_EQ(0, replay_check(&replay, log));
	EXPECT_EQ(0, replay.faults);
	births = count_pages(log, KTEXT_RECORD_BIRTH);
	ASSERT_EQ(0, module_unload("ktext_indirect"));
	ASSERT_EQ(0, replay_check(&replay, log));
	EXPECT_EQ(0, replay.faults);

	/* A thousand thunks, at 640 to a page. */
	EXPECT_LE(2, births);
	EXPECT_EQ(births, count_pages(log, KTEXT_RECORD_DEATH));
	EXPECT_EQ(2 * births, log_count(log, KTEXT_CAUSE_ALTERNATIVE, "its_thunks"));
	EXPECT_EQ(0, log_unknown(log));
}

RIG_TEST(its_thunks_that_are_older_than_ktext)
{
	struct log *log = &self->log;

	if (!need_mitigation(_metadata, "its", "indirect_target_selection",
			     "Aligned branch/return thunks"))
		return;
	ASSERT_EQ(0, module_load("ktext_indirect", ""));
	ASSERT_EQ(0, rig_reload(log, ""));
	ASSERT_EQ(0, module_unload("ktext_indirect"));
	ASSERT_EQ(0, log_complete(log));
	EXPECT_LE(2, count_pages(log, KTEXT_RECORD_DEATH));
	EXPECT_EQ(0, log_unknown(log));
}

RIG_MAIN
