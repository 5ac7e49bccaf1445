// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "alloc.h"
#include "select/tally.h"
#include "source/interrupts.h"
#include "unit.h"

static void test_percentiles(void **state)
{
	struct op op = { .subject = "key", .ended = true };
	struct tally tally = { .by = BY_SUBJECT };

	for (uint64_t i = 0; i < 200; i++) {
		op.duration_ns = i * 37 % 200 + 1;
		tally_add(&tally, &op);
	}
	tally_add(&tally, &(struct op){ .subject = "unfinished" });
	tally_rank(&tally);
	assert_int_equal(tally_percentile(tally.rows[0], 50), 100);
	assert_int_equal(tally_percentile(tally.rows[0], 99), 198);
	assert_int_equal(tally_percentile(tally.rows[0], 100), 200);
	assert_int_equal(tally_percentile(tally.rows[1], 50), UNKNOWN);
	tally_clear(&tally);
}

static void test_filtered_calls_are_still_text(void **state)
{
	const struct ktext_cpus cpus = { .first = 1, .count = 1, .hits = 3 };
	const struct op op = { .ended = true, .cpus = &cpus, .nr_cpus = 1 };
	struct tally tally = { .by = BY_CPU };

	tally_add(&tally, &op);
	tally_reject(&tally, &op);
	assert_int_equal(tally.cpus[1].cross_calls, 3);
	assert_int_equal(tally_other_interrupts(&tally, &tally.cpus[1]), UNKNOWN);
	tally.cpus[1].interrupts = 10;
	assert_int_equal(tally_other_interrupts(&tally, &tally.cpus[1]), 4);
	tally.cpus[1].interrupts = 5;
	assert_int_equal(tally_other_interrupts(&tally, &tally.cpus[1]), 0);
	tally_add(&tally, &(struct op){});
	assert_int_equal(tally_other_interrupts(&tally, &tally.cpus[1]), UNKNOWN);
	tally_clear(&tally);
}

static int parse(const char *text, struct interrupts *interrupts)
{
	FILE *file = xcheck(fmemopen((char *)text, strlen(text), "r"));
	int err = interrupts_parse(file, interrupts);

	fclose(file);
	return err;
}

static void test_interrupts(void **state)
{
	struct interrupts before = {}, after = {};

	assert_int_equal(parse("   CPU0  CPU2\n LOC: 1 2 Local\n CAL: 5 4294967294 Function\n",
			       &before),
			 0);
	assert_int_equal(parse("   CPU0  CPU1  CPU2\nCAL: 12 40 1 Function\n", &after), 0);
	assert_int_equal(interrupts_between(&before, &after, 0), 7);
	assert_int_equal(interrupts_between(&before, &after, 1), UNKNOWN);
	assert_int_equal(interrupts_between(&before, &after, 2), 3);
	assert_int_equal(interrupts_between(&before, &after, 3), UNKNOWN);

	assert_int_equal(parse("CPU0\nLOC: 1 Local\n", &after), -EBADMSG);
	assert_int_equal(parse("CPU0 CPU1\nCAL: 1 Function\n", &after), -EBADMSG);
	assert_int_equal(interrupts_between(&before, &after, 0), UNKNOWN);
	free(before.counts);
	free(after.counts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_percentiles),
		cmocka_unit_test(test_filtered_calls_are_still_text),
		cmocka_unit_test(test_interrupts),
	};

	return run_unit_tests(tests);
}
