// SPDX-License-Identifier: GPL-2.0
/*
 * New code is followed and named on a kernel that comes by it as 6.14 does.
 *
 * suite: capture
 * kernels: 6.12 arm64 arm64-16k
 * time: 5
 */
#include "kselftest_harness.h"

#include <bpf/bpf.h>

#include "lib/replay.h"
#include "lib/rig.h"

#define DONE "/sys/module/ktext_allocator/parameters/done"

/* The history is whole, and in it @cause has made one mapping. */
static void expect_one_mapping(struct __test_metadata *_metadata, struct log *log,
			       struct replay *replay, enum ktext_cause cause)
{
	size_t births = 0;

	expect_whole_history(_metadata, log, replay);
	ASSERT_EQ(0, log_complete(log));
	EXPECT_EQ(1, file_number(DONE));
	log_for_each_edit(edit, log) {
		const struct op *op = log_op(log, edit->op);

		births += edit->type == KTEXT_RECORD_BIRTH && op && op->cause == cause;
	}
	EXPECT_EQ(1, births);
}

#ifdef __aarch64__
RIG_TEST(a_page_of_slots_is_born_executable)
{
	struct replay replay;

	ASSERT_EQ(0, replay_start(&replay, &self->log));
	ASSERT_EQ(0, module_load("ktext_allocator", ""));
	ASSERT_EQ(0, workload_set("kprobe", true));
	expect_one_mapping(_metadata, &self->log, &replay, KTEXT_CAUSE_KPROBE);
}
#else
RIG_TEST(ftrace_pokes_the_trampoline_that_it_makes_for_bpf)
{
	LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = BPF_TRACE_KPROBE_MULTI);
	LIBBPF_OPTS(bpf_link_create_opts, link, .kprobe_multi.cnt = 1);
	const struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV }, { BPF_JMP | BPF_EXIT } };
	const char *function = "vfs_mknod";
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, "multi", "GPL", code, 2, &load);
	struct replay replay;

	link.kprobe_multi.syms = &function;
	ASSERT_LE(0, program);
	ASSERT_EQ(0, module_load("ktext_allocator", ""));
	ASSERT_EQ(0, log_rest(&self->log));
	ASSERT_EQ(0, log_skip(&self->log));
	ASSERT_EQ(0, replay_start(&replay, &self->log));
	ASSERT_LE(0, bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &link));
	expect_one_mapping(_metadata, &self->log, &replay, KTEXT_CAUSE_FTRACE);
	EXPECT_EQ(0, log_count(&self->log, KTEXT_CAUSE_BPF, "*"));
}
#endif

RIG_MAIN
