// SPDX-License-Identifier: GPL-2.0
/*
 * The contract of include/linux/ktext.h, as another module sees it.
 *
 * suite: capture
 * time: 4
 */
#include "kselftest_harness.h"
#include "lib/kallsyms.h"
#include "lib/rig.h"

#define SUBSCRIBER "/sys/kernel/debug/ktext_subscriber/"
#define BYTES_SHOWN 8

static int subscribe(bool on)
{
	return file_write(SUBSCRIBER "subscribed", on ? "1" : "0");
}

static int start_subscriber(void)
{
	return module_load("ktext_subscriber", "") ?: subscribe(true);
}

static void print_bytes(FILE *file, const uint8_t *bytes, size_t size)
{
	fputc(' ', file);
	for (size_t i = 0; i < size && i < BYTES_SHOWN; i++)
		fprintf(file, "%02x", bytes[i]);
}

/* The lines that the subscriber should have for the changes of @op. */
static void print_changes(FILE *file, const struct log *log, const struct op *op)
{
	log_for_each_edit(edit, log) {
		if (edit->type != KTEXT_RECORD_CHANGES || edit->op != op->id)
			continue;
		fprintf(file, "poke %lu %lx %u", edit->op, edit->addr, edit->size);
		print_bytes(file, edit->old, edit->size);
		print_bytes(file, edit->new, edit->size);
		fputc('\n', file);
	}
}

/* The subscriber's lines for the operations of this process, and all its retargetings. */
static char *own_events(const struct log *log)
{
	char *all = file_read(SUBSCRIBER "events"), *own, *line;
	size_t size;
	FILE *file = open_memstream(&own, &size);

	while ((line = strsep(&all, "\n")) && *line) {
		const struct op *op = log_op(log, strtoull(line + strlen("poke"), NULL, 10));

		if (!strncmp(line, "call", strlen("call")) || (op && op->pid == getpid()))
			fprintf(file, "%s\n", line);
	}
	fclose(file);
	return own;
}

/* The subscriber returns NOTIFY_BAD throughout, so this also shows that it has no veto. */
RIG_TEST(events_are_the_changes_and_retargetings)
{
	enum {
		KEY,
		TRAMP,
		TARGET_A,
		TARGET_B,
		NAMES
	};
	const char *const names[NAMES] = { "__SCK__ktext_fixture_call", "__SCT__ktext_fixture_call",
					   "ktext_fixture_target_a", "ktext_fixture_target_b" };
	struct log *log = &self->log;
	uint64_t addrs[NAMES];
	int retargetings = 0;
	char *expected;
	size_t size;
	FILE *file;

	ASSERT_EQ(!HAS_STATIC_CALLS, kallsyms_lookup(names, addrs, NAMES));
	ASSERT_EQ(0, start_subscriber());
	ASSERT_EQ(0, log_skip(log));
	ASSERT_EQ(0, workload_cycle("schedstats"));
	/* The second write retargets nothing. */
	ASSERT_EQ(0, workload_set("call", true));
	ASSERT_EQ(0, workload_cycle("call"));
	ASSERT_EQ(0, workload_set("filter", true));
	ASSERT_EQ(0, subscribe(false));
	ASSERT_EQ(0, log_complete(log));

	file = open_memstream(&expected, &size);
	log_for_each_op(op, log) {
		if (op->pid != getpid())
			continue;
		if (op->cause == KTEXT_CAUSE_STATIC_CALL) {
			bool back = retargetings++;

			fprintf(file, "call %lx %lx %lx %lx\n", addrs[KEY], addrs[TRAMP],
				addrs[back ? TARGET_B : TARGET_A],
				addrs[back ? TARGET_A : TARGET_B]);
		}
		print_changes(file, log, op);
	}
	fclose(file);
	EXPECT_EQ(2 * HAS_STATIC_CALLS, retargetings);
	EXPECT_EQ(2, log_count(log, KTEXT_CAUSE_STATIC_KEY, "sched_schedstats"));
	EXPECT_STREQ(expected, own_events(log));
	EXPECT_EQ(0, file_number(SUBSCRIBER "violations"));
}

RIG_TEST(unregistering_twice)
{
	ASSERT_EQ(0, start_subscriber());
	EXPECT_EQ(0, subscribe(false));
	EXPECT_EQ(-ENOENT, subscribe(false));
}

RIG_TEST(no_callback_runs_after_unregistering)
{
	struct mix mix = { .seed = 1, .jobs = 3 };
	long count;

	mix.workloads = workload_bit("key") | workload_bit("call") | workload_bit("schedstats");
	ASSERT_EQ(0, module_load("ktext_subscriber", ""));
	ASSERT_EQ(0, mix_start(&mix));
	for (int round = 0; round < 10; round++) {
		count = file_number(SUBSCRIBER "count");
		EXPECT_EQ(0, subscribe(true));
		EXPECT_EQ(0, wait_for(file_number(SUBSCRIBER "count") > count));
		EXPECT_EQ(0, subscribe(false));
	}
	count = file_number(SUBSCRIBER "count");
	mix_stop(&mix);
	EXPECT_EQ(0, mix_wait(&mix));
	ASSERT_EQ(0, workload_cycle("call") ?: workload_cycle("key"));
	EXPECT_EQ(count, file_number(SUBSCRIBER "count"));
	EXPECT_EQ(0, file_number(SUBSCRIBER "violations"));
}

RIG_MAIN
