// SPDX-License-Identifier: GPL-2.0
/*
 * On a kernel where it would be wrong, ktext refuses to load, and says why.
 *
 * suite: capture
 * time: 20
 */
#include "kselftest_harness.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "lib/rig.h"

/* Functions that can be traced, and that nothing calls during a test. */
#define UNUSED "kernel_halt"
#define UNUSED_TOO "kernel_restart"

#define RENAME(old, new) "rename=" old ":" new
#define SWAP(a, b) "rename=" a ":" b "," b ":" a
#define SILENT(tap) SWAP(tap, UNUSED), "cannot tap " tap ",*did not fire"

/* x86 records a batch without its writes, but then holds their number against the kernel's. */
#ifdef __x86_64__
#define NO_WRITES "as a test, ktext counted writes, and the kernel's count differs"
#else
#define NO_WRITES "as a test, ktext enabled a static key, and it was not recorded"
#endif

struct disguise {
	const char *parameters;
	const char *message;
};

/* Whether a line that has come to @kmsg matches the glob. */
static bool logged(int kmsg, const char *message)
{
	char record[1024], glob[256];
	ssize_t len;

	snprintf(glob, sizeof(glob), "*;ktext: %s*", message);
	while ((len = read(kmsg, record, sizeof(record) - 1)) > 0) {
		record[len] = '\0';
		if (!fnmatch(glob, record, 0))
			return true;
	}
	return false;
}

/* Loads ktext into the disguised kernel, and expects @result and the message. */
static void expect_load(struct __test_metadata *_metadata, struct disguise disguise, int result)
{
	int kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	ASSERT_EQ(0, lseek(kmsg, 0, SEEK_END));
	ASSERT_EQ(0, module_unload("ktext"));
	ASSERT_EQ(0, module_load("ktext_disguise", disguise.parameters));
	EXPECT_EQ(result, module_load("ktext", "ring_kb=64 images_kb=64"))
	TH_LOG("with %s", disguise.parameters);
	EXPECT_TRUE(!disguise.message || logged(kmsg, disguise.message))
	TH_LOG("with %s, the log lacks \"%s\"", disguise.parameters, disguise.message);
	ASSERT_EQ(0, module_unload("ktext_disguise"));
	EXPECT_EQ(!result, taps_present());
	close(kmsg);
}

static void expect_refusals(struct __test_metadata *_metadata, const struct disguise *disguises,
			    size_t count)
{
	for (size_t i = 0; i < count; i++)
		expect_load(_metadata, disguises[i], -EOPNOTSUPP);
}

static size_t inactive_taps(void)
{
	struct client client;
	struct nlattr *attr;
	size_t count = 0;
	int rest;

	if (client_open(&client) || client_status(&client))
		return SIZE_MAX;
	client_for_each(attr, &client, rest)
		count += nla_type(attr) == KTEXT_A_HOOK &&
			 !nla_find(nla_data(attr), nla_len(attr), KTEXT_A_HOOK_ACTIVE);
	client_close(&client);
	return count;
}

RIG_TEST(a_tap_that_does_not_fire)
{
	static const struct disguise disguises[] = {
		{ SILENT(WRITE_TAP) },
		{ SILENT(SYNC_TAP) },
		{ SILENT("__jump_label_update") },
		{ "disable=" WIPE_TAP, "cannot tap " WIPE_TAP ",*has not patched it" },
#ifdef __x86_64__
		{ SWAP("text_poke_bp_batch", UNUSED) ",smp_text_poke_batch_finish:" UNUSED_TOO
						     "," UNUSED_TOO ":smp_text_poke_batch_finish",
		  "cannot tap *text_poke*batch*,*did not fire" },
		{ SILENT("__static_call_update") },
		{ "rename=set_memory_x:x,set_memory_rox:rox," UNUSED ":set_memory_x",
		  "cannot tap set_memory_x,*did not fire" },
#endif
	};

	expect_refusals(_metadata, disguises, ARRAY_SIZE(disguises));
	ASSERT_EQ(0, rig_reload(&self->log, ""));
	expect_recovery(_metadata, &self->log);
}

RIG_TEST(a_tap_or_a_lock_that_is_not_what_it_was)
{
	static const struct disguise disguises[] = {
		/* These fire, with arguments that mean something else. */
		{ SWAP(WRITE_TAP, "static_key_enable_cpuslocked"), NO_WRITES },
#if HAS_STATIC_CALLS
		{ SWAP("static_call_mutex", "system_transition_mutex"),
		  "as a test, ktext retargeted a static call, and*wrong cause" },
#endif
#ifdef __x86_64__
		/* The sites of a batch are not where their entries seem to say. */
		{ SWAP("_stext", UNUSED), "as a test, ktext enabled a static key, and it was" },
#endif
		{ "rename=do_init_module:a,load_module:b", "as a test,*unwinder" },
	};

	expect_refusals(_metadata, disguises, ARRAY_SIZE(disguises));
}

RIG_TEST(clones_and_namesakes)
{
	static const struct disguise disguises[] = {
		{ RENAME(WRITE_TAP, WRITE_TAP ".constprop.0"), "cannot tap " WRITE_TAP ",*cloned" },
#ifdef __x86_64__
		{ RENAME(UNUSED, "__text_poke.part.0"), "cannot tap __text_poke,*cloned" },
		{ RENAME(UNUSED, "text_poke_copy.isra.0"), "cannot tap text_poke_copy,*cloned" },
#endif
		{ RENAME(UNUSED, WIPE_TAP ".isra.0"), "cannot tap " WIPE_TAP ",*cloned" },
		{ RENAME(UNUSED, SYNC_TAP), "cannot tap " SYNC_TAP ",*two symbols" },
		{ RENAME("system_state", "text_mutex"), "*two symbols called text_mutex" },
		{ RENAME(WIPE_TAP, "gone"), "cannot tap " WIPE_TAP ",*no such symbol" },
	};

	expect_refusals(_metadata, disguises, ARRAY_SIZE(disguises));
}

RIG_TEST(harmless_names_are_no_reason)
{
	static const char names[] = "rename=" WRITE_TAP ":" WRITE_TAP ".llvm.123," UNUSED
				    ":" WRITE_TAP ".cold,system_state:" WRITE_TAP
				    ".warned," UNUSED_TOO ":modules";
	size_t inactive = inactive_taps();

	ASSERT_NE(SIZE_MAX, inactive);
	expect_load(_metadata, (struct disguise){ names }, 0);
	EXPECT_EQ(inactive, inactive_taps());
	log_close(&self->log);
	ASSERT_EQ(0, log_open(&self->log));
	expect_recovery(_metadata, &self->log);
	ASSERT_EQ(0, module_unload("ktext"));
}

RIG_TEST(a_clone_of_an_optional_tap_reduces_coverage)
{
	const struct disguise clone = { RENAME(UNUSED, "bpf_prog_free.isra.0"),
					"cannot tap bpf_prog_free, so coverage lacks*cloned" };
	size_t inactive = inactive_taps();

	ASSERT_NE(SIZE_MAX, inactive);
	expect_load(_metadata, clone, 0);
	EXPECT_EQ(inactive + 1, inactive_taps());
	ASSERT_EQ(0, module_unload("ktext"));
}

RIG_TEST(other_builds_have_full_coverage)
{
	static const struct disguise disguises[] = {
		/* A dead weak function has left its site within the symbol. */
		{ "stray=" WIPE_TAP },
		{ RENAME("__cpa_flush_tlb", "gone") },
	};
	size_t inactive = inactive_taps();

	ASSERT_NE(SIZE_MAX, inactive);
	for (size_t i = 0; i < ARRAY_SIZE(disguises); i++) {
		expect_load(_metadata, disguises[i], 0);
		EXPECT_EQ(inactive, inactive_taps());
	}
	ASSERT_EQ(0, module_unload("ktext"));
}

RIG_TEST(a_mark_that_is_inlined_reduces_coverage)
{
	size_t inactive = inactive_taps();

	ASSERT_NE(SIZE_MAX, inactive);
	expect_load(_metadata, (struct disguise){ RENAME("arch_arm_kprobe", "gone") }, 0);
	EXPECT_EQ(inactive + 1, inactive_taps());
	ASSERT_EQ(0, module_unload("ktext"));
}

RIG_TEST(the_proof_leaves_no_trace_in_the_history)
{
	struct log *log = &self->log;

	ASSERT_EQ(0, rig_reload(log, ""));
	ASSERT_EQ(0, workload_cycle("key"));
	ASSERT_EQ(0, log_complete(log));
	EXPECT_EQ(0, log->lost + log->missed);
	EXPECT_EQ(0, log_count(log, KTEXT_CAUSE_STATIC_CALL, "ktext_*"));
	EXPECT_EQ(2, log_count(log, KTEXT_CAUSE_STATIC_KEY, "ktext_*"));
	for (size_t id = 1; id <= log->op_count; id++)
		EXPECT_NE(NULL, log_op(log, id));
}

RIG_MAIN
