// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "select/totals.h"
#include "source/machine.h"
#include "unit.h"

static void test_percentiles(void **state)
{
	struct op op = { .subject = "key", .ended = true };
	struct breakdown breakdown = { .by = BY_SUBJECT };

	for (uint64_t i = 0; i < 200; i++) {
		op.duration_ns = i * 37 % 200 + 1;
		breakdown_add(&breakdown, &op);
	}
	breakdown_add(&breakdown, &(struct op){ .subject = "unfinished" });
	breakdown_rank(&breakdown);
	assert_int_equal(breakdown_percentile(breakdown.rows[0], 50), 100);
	assert_int_equal(breakdown_percentile(breakdown.rows[0], 99), 198);
	assert_int_equal(breakdown_percentile(breakdown.rows[0], 100), 200);
	assert_int_equal(breakdown_percentile(breakdown.rows[1], 50), UNKNOWN);
	breakdown_clear(&breakdown);
}

static void test_filtered_calls_are_still_text(void **state)
{
	const struct ktext_cpus cpus = { .first = 1, .count = 1, .hits = 3 };
	const struct op op = { .ended = true, .cpus = &cpus, .nr_cpus = 1 };
	struct breakdown breakdown = { .by = BY_CPU };

	breakdown_add(&breakdown, &op);
	breakdown_reject(&breakdown, &op);
	assert_int_equal(breakdown.cpus[1].cross_calls, 3);
	assert_int_equal(breakdown_other_interrupts(&breakdown, &breakdown.cpus[1]), UNKNOWN);
	breakdown.cpus[1].interrupts = 10;
	assert_int_equal(breakdown_other_interrupts(&breakdown, &breakdown.cpus[1]), 4);
	breakdown.cpus[1].interrupts = 5;
	assert_int_equal(breakdown_other_interrupts(&breakdown, &breakdown.cpus[1]), 0);
	breakdown_add(&breakdown, &(struct op){});
	assert_int_equal(breakdown_other_interrupts(&breakdown, &breakdown.cpus[1]), UNKNOWN);
	breakdown_clear(&breakdown);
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
