/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a test program of the module starts from: ktext and the fixtures loaded,
 * and self->log open at the head. Loading is slow under emulation, so the
 * modules stay from one test to the next.
 */
#ifndef SELFTESTS_RIG_H
#define SELFTESTS_RIG_H

#include "arch.h"
#include "log.h"
#include "system.h"
#include "workload.h"

/* Runs the harness with no module loaded before or after it, or skips it. Returns the exit status. */
int rig_run(int (*harness)(int argc, char **argv), int argc, char **argv);
/* Loads what is not loaded, and opens @log. Returns 0 or a negative errno value. */
int rig_setup(struct log *log);
/* Loads ktext afresh and opens @log again, at its first record. */
int rig_reload(struct log *log, const char *parameters);
/* $KTEXT_SEED, or 1. */
unsigned int rig_seed(void);
/* Puts @tracer on the busiest of ktext's taps, until the "graph" workload goes off. */
int taps_trace(const char *tracer);
/* Whether ftrace says that anything is tapped where ktext's taps go. */
bool taps_present(void);
/* Undoes workloads, settings and module parameters, and prints the log after a failure. */
void rig_teardown(struct log *log, bool failed);

/* The limit only turns a hang into a failure, on the slowest debug kernel. */
#define RIG_TEST(name) TEST_F_TIMEOUT(ktext, name, 1800)

#define RIG_MAIN                                             \
	int main(int argc, char **argv)                      \
	{                                                    \
		exit(rig_run(test_harness_run, argc, argv)); \
	}

#ifdef TEST_HARNESS_MAIN
FIXTURE(ktext)
{
	struct log log;
};

FIXTURE_SETUP(ktext)
{
	ASSERT_EQ(0, rig_setup(&self->log));
}

FIXTURE_TEARDOWN(ktext)
{
	rig_teardown(&self->log, _metadata->exit_code == KSFT_FAIL);
}

/*
 * Marks the test as skipped if the kernel does not mitigate @flaw in that way. In the guest
 * of @kernel, which is booted for it, the test fails instead, because a skip would hide all.
 */
static inline bool need_mitigation(struct __test_metadata *_metadata, const char *kernel,
				   const char *flaw, const char *how)
{
	if (cpu_mitigates(flaw, how))
		return true;
	ASSERT_STRNE(kernel, getenv("KERNEL") ?: "");
	SKIP(return false, "needs \"%s\" against %s", how, flaw);
}

/*
 * Call this last in a test that went on without the workloads that this kernel lacks, so that
 * the report names them. The harness would let a skip replace a failure.
 */
static inline void skip_if_lacking(struct __test_metadata *_metadata)
{
	if (workloads_lacking() && _metadata->exit_code != KSFT_FAIL)
		SKIP(return, "the rest passed, but this kernel lacks: %s", workloads_lacking());
}

/* Whatever was done to it before, ktext sees a key go on and off. */
static inline void expect_recovery(struct __test_metadata *_metadata, struct log *log)
{
	ASSERT_EQ(0, log_skip(log));
	ASSERT_EQ(0, workload_cycle("key"));
	ASSERT_EQ(0, log_update(log));
	EXPECT_EQ(2, log_count(log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
}
#endif

#endif
