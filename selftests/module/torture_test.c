// SPDX-License-Identifier: GPL-2.0
/*
 * Every kind of patching at once, with readers that come, stall and are killed.
 * $KTEXT_SEED picks other steps. The guest's runner fails on any warning or leak.
 *
 * vm: --cpus 4
 * suite: long
 * kernels: 6.12 6.1 7 rt debug calldepth arm64 arm64-7 arm64-16k
 * time: 200
 */
#include "kselftest_harness.h"
#include "lib/process.h"
#include "lib/replay.h"
#include "lib/rig.h"

#define SECONDS 25
/* A slow machine takes longer instead of doing less. */
#define OPS_MIN 100
#define READERS 3
#define RECORDING "/tmp/ktext-torture.ktext"
#define REPORT "/tmp/ktext-torture.out"
#define EXIT_GAP 3
/* Enough for the test's own reader, which must miss nothing, to fall behind. */
#define ROOMY "ring_kb=16384 images_kb=131072"

static pid_t start_reader(unsigned int *seed)
{
	if (rand_r(seed) % 3)
		return process_pester(rand_r(seed));
	return process_start((const char *[]){ "ktextctl", "watch", "--since", "-1s", NULL },
			     "/dev/null");
}

/* Runs @workloads and abuses readers, while @log keeps up. */
static void torture(struct __test_metadata *_metadata, struct log *log, uint64_t workloads)
{
	struct mix mix = { .seed = rig_seed(), .jobs = 3, .workloads = workloads };
	uint64_t deadline = now_ns() + SECONDS * NSEC_PER_SEC;
	unsigned int seed = mix.seed;
	pid_t readers[READERS];

	ASSERT_EQ(0, mix_start(&mix));
	for (int i = 0; i < READERS; i++)
		readers[i] = start_reader(&seed);
	while (now_ns() < deadline || log->op_count < OPS_MIN) {
		pid_t *reader = &readers[rand_r(&seed) % READERS];
		int fate = rand_r(&seed) % 8;

		ASSERT_LT(0, *reader);
		if (fate) {
			kill(*reader, fate < 3 ? SIGSTOP : SIGCONT);
		} else {
			EXPECT_EQ(KILLED, process_kill(*reader));
			*reader = start_reader(&seed);
		}
		ASSERT_EQ(0, log_update(log));
		usleep(rand_r(&seed) % 400000);
	}
	mix_stop(&mix);
	EXPECT_EQ(0, mix_wait(&mix));
	for (int i = 0; i < READERS; i++)
		EXPECT_EQ(KILLED, process_kill(readers[i]));
}

static int verify(const char *recording)
{
	const char *const sites[] = { "ktextctl", "verify", NULL };
	const char *const text[] = { "ktextctl", "verify", "-i", recording, "--live", NULL };
	int status = child_wait(process_start(recording ? text : sites, REPORT));

	/* After a gap it lists thousands of sites. */
	program_run((const char *[]){ "tail", "-n", status == 1 ? "60" : "1", REPORT, NULL });
	unlink(REPORT);
	return status;
}

RIG_TEST(everything_at_once)
{
	const char *const record[] = { "ktextctl", "record", "--force", "-o", RECORDING, NULL };
	struct log *log = &self->log;
	struct replay replay;
	pid_t recorder;

	ASSERT_EQ(0, rig_reload(log, ROOMY));
	ASSERT_EQ(0, replay_start(&replay, log));
	recorder = process_start(record, "/dev/null");
	torture(_metadata, log, workload_all());
	kill(recorder, SIGTERM);
	EXPECT_EQ(0, child_wait(recorder));
	expect_whole_history(_metadata, log, &replay);
	EXPECT_EQ(0, verify(NULL));
	EXPECT_EQ(0, verify(RECORDING));
	unlink(RECORDING);
}

/* Keeps @recorder stopped until the ring has overwritten records that it cannot have read. */
static void lap(struct __test_metadata *_metadata, struct client *client, pid_t recorder)
{
	uint64_t unread;
	int status;

	ASSERT_EQ(0, kill(recorder, SIGSTOP));
	ASSERT_EQ(recorder, waitpid(recorder, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	unread = client_status_value(client, KTEXT_A_HEAD);
	while (client_status_value(client, KTEXT_A_SEQ) <= unread)
		ASSERT_EQ(0, workload_cycle("schedstats"));
	ASSERT_EQ(0, kill(recorder, SIGCONT));
}

RIG_TEST(a_tiny_ring_gives_an_honest_gap)
{
	const char *const record[] = { "ktextctl", "record", "--force", "-o", RECORDING, NULL };
	const char *const find_gap[] = {
		"sh", "-c", "ktextctl query -j -i " RECORDING " | grep -q '^{.type.:.gap.,'", NULL
	};
	pid_t recorder;

	ASSERT_EQ(0, rig_reload(&self->log, "ring_kb=64 images_kb=64"));
	recorder = process_start(record, "/dev/null");
	torture(_metadata, &self->log, workload_all());
	/* The torture most likely made gaps, but a fast recorder may have kept up. */
	lap(_metadata, &self->log.client, recorder);
	kill(recorder, SIGTERM);
	EXPECT_EQ(0, child_wait(recorder));
	EXPECT_EQ(0, program_run(find_gap));
	EXPECT_EQ(EXIT_GAP, verify(RECORDING));
	unlink(RECORDING);
}

RIG_TEST(with_tracers_on_its_taps)
{
	const char *const tapped[] = { WRITE_TAP, BPF_TARGET_TAP, SYNC_TAP };
	struct log *log = &self->log;
	int links[ARRAY_SIZE(tapped)];
	struct replay replay;

	if (!fentry_available())
		SKIP(return, "needs BTF, to attach a BPF program");
	ASSERT_EQ(0, rig_reload(log, ROOMY));
	ASSERT_EQ(0, replay_start(&replay, log));
	ASSERT_EQ(0, taps_trace("function"));
	for (size_t i = 0; i < ARRAY_SIZE(tapped); i++) {
		links[i] = fentry_attach(tapped[i]);
		EXPECT_LE(0, links[i])
		TH_LOG("%s: %s", tapped[i], strerror(-links[i]));
	}
	torture(_metadata, log,
		workload_all() & ~(workload_bit("function") | workload_bit("graph")));
	for (size_t i = 0; i < ARRAY_SIZE(tapped); i++)
		close(links[i]);
	EXPECT_EQ(0, workload_set("graph", false));
	expect_whole_history(_metadata, log, &replay);
}

RIG_MAIN
