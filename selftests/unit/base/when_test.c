// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/when.h"
#include "unit.h"

/* date -u -d '2026-01-31 14:05:00' +%s */
#define DATE (1769868300 * NSEC_PER_SEC)
#define HOUR (3600 * NSEC_PER_SEC)

static void test_forms(void **state)
{
	static const struct {
		const char *text;
		struct when when;
	} cases[] = {
		{ "start", { WHEN_START } },
		{ "end", { WHEN_END } },
		{ "op:17", { WHEN_OP, 17 } },
		{ "0", { WHEN_MONOTONIC, 0 } },
		{ "812.304", { WHEN_MONOTONIC, 812304000000 } },
		{ "31536000.123456789", { WHEN_MONOTONIC, 31536000123456789 } },
		{ "1.0000000019", { WHEN_MONOTONIC, 1000000001 } },
		{ "-10s", { WHEN_BEFORE_END, 10 * NSEC_PER_SEC } },
		{ "-0.5ms", { WHEN_BEFORE_END, 500000 } },
		{ "-2m", { WHEN_BEFORE_END, 120 * NSEC_PER_SEC } },
		{ "-1.5h", { WHEN_BEFORE_END, 3 * HOUR / 2 } },
		{ "NOW", { WHEN_END } },
		{ "-1d", { WHEN_BEFORE_END, 24 * HOUR } },
		{ "5 minutes ago", { WHEN_BEFORE_END, HOUR / 12 } },
		{ "[  812.304112]", { WHEN_LOG, 812304112000 } },
		{ "812.304112:", { WHEN_TRACE, 812304112000 } },
		{ "@1769868300", { WHEN_DATE, DATE } },
		{ "Sat Jan 31 14:05:00 UTC 2026", { WHEN_DATE, DATE } },
		{ "Sat Jan 31 03:05:00 PM CET 2026", { WHEN_DATE, DATE } },
		{ "Sat, 31 Jan 2026 15:05:00 +0100", { WHEN_DATE, DATE } },
		{ "Sat 2026-01-31 15:05:00 CET", { WHEN_DATE, DATE } },
		{ "[Sat Jan 31 15:05:00 2026]", { WHEN_DATE, DATE } },
		{ "2026-01-31T15:05:00,250000+01:00", { WHEN_DATE, DATE + NSEC_PER_SEC / 4 } },
		{ "2026-01-31T14:05:00Z", { WHEN_DATE, DATE } },
		{ "2026-01-31 14:05:00.25 UTC", { WHEN_DATE, DATE + NSEC_PER_SEC / 4 } },
		{ "2026-01-31 16:05:00 +0200", { WHEN_DATE, DATE } },
		{ "2026-01-31T10:35:00-03:30", { WHEN_DATE, DATE } },
		{ "2026-01-31 15:05:00", { WHEN_DATE, DATE } },
		{ "2026-01-31 15:05", { WHEN_DATE, DATE } },
		{ "2026-01-31", { WHEN_DATE, DATE - 15 * HOUR - HOUR / 12 } },
		{ "2026-07-31 16:05:00", { WHEN_DATE, DATE + 181 * 24 * HOUR } },
	};
	struct when when;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!when_parse(cases[i].text, &when))
			fail_msg("refused %s", cases[i].text);
		assert_int_equal(when.kind, cases[i].when.kind);
		assert_int_equal(when.value, cases[i].when.value);
	}
}

static void test_refusals(void **state)
{
	static const char *const cases[] = {
		"",
		"never",
		"5 minutes",
		"[812.3",
		"Sat Jan 31 14:05:00 PST 2026", /* its offset is not known here */
		"op:",
		"op:0",
		"op:-1",
		"op:1x",
		"op:99999999999999999999",
		"-",
		"-10",
		"-10w",
		"--1s",
		"10s",
		"1.",
		"1e3",
		" 1",
		"0x10",
		"9223372037",
		"-9999999999h",
		"2026-02-30 00:00:00",
		"2026-00-10",
		"2026-01-00",
		"2026-01-31 24:00:00",
		"2026-01-31 14",
		"2026-01-31 14:05 AM",
		"2026-01-31 00:05 PM",
		"5 ago",
		"2026-01-31 14:05:00 ",
		"2026-01-31 14:05:00+2",
		"2026-01-31 14:05:00Zx",
		"1969-12-31 00:00:00Z",
		"9999-01-01",
		"2026-03-29 02:30:00", /* the clocks skip it */
	};
	struct when when;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (when_parse(cases[i], &when))
			fail_msg("accepted '%s'", cases[i]);
	}
}

static uint64_t time_of(enum when_kind kind, uint64_t value, int64_t offset)
{
	return when_time(&(struct when){ kind, value }, 100, 900, &(struct wall_clock){ offset });
}

static void test_times(void **state)
{
	assert_int_equal(time_of(WHEN_START, 0, 0), 100);
	assert_int_equal(time_of(WHEN_END, 0, 0), 900);
	assert_int_equal(time_of(WHEN_MONOTONIC, 5, 0), 5);
	assert_int_equal(time_of(WHEN_BEFORE_END, 300, 0), 600);
	assert_int_equal(time_of(WHEN_BEFORE_END, 901, 0), 0);
	assert_int_equal(time_of(WHEN_DATE, 5400, 5000), 400);
	assert_int_equal(time_of(WHEN_DATE, 4000, 5000), 0);
	assert_int_equal(time_of(WHEN_DATE, 10, -20), 30);
	assert_int_equal(time_of(WHEN_OP, 1, 0), UINT64_MAX);
}

static void test_the_hour_that_comes_twice(void **state)
{
	const uint64_t hour = 3600 * NSEC_PER_SEC, first = 1792888200 * NSEC_PER_SEC;
	const struct wall_clock wall = {};
	struct when when, other;

	/* mktime() goes by the date that it was last given. */
	for (int i = 0; i < 2; i++) {
		assert_true(when_parse(i ? "2026-07-01" : "2026-12-01", &other));
		assert_true(when_parse("2026-10-25 02:30:00", &when));
		assert_int_equal(when.value, first);
		assert_int_equal(other.repeat_ns, 0);
	}
	for (uint64_t ns = first; ns <= first + hour; ns += hour) {
		assert_int_equal(when_check(&when, ns - 5, ns + 5, &wall), 0);
		assert_int_equal(when_time(&when, ns - 5, ns + 5, &wall), ns);
	}
	assert_int_equal(when_check(&when, first - 5, first + hour + 5, &wall), -EDOM);
	assert_int_equal(when_check(&when, first + 5, first + 10, &wall), -EDOM);
	assert_true(when_parse("2026-10-25 02:30:00+01:00", &when));
	assert_int_equal(when.value + when.repeat_ns, first + hour);
}

/* The clock is set on by 1000 after time 200, and back by 150 after time 500. */
static void test_a_clock_that_is_set(void **state)
{
	static const uint64_t stamps[][2] = { { 400, 6400 }, { 100, 5100 }, { 800, 6650 },
					      { 500, 6500 }, { 200, 5200 }, { 300, 6300 },
					      { 600, 6450 } };
	struct wall_clock wall = { 1 };
	struct when when = { WHEN_DATE };

	for (size_t i = 0; i < ARRAY_SIZE(stamps); i++)
		wall_stamp(&wall, stamps[i][0], stamps[i][1]);
	assert_int_equal(wall.nr, 3);
	for (size_t i = 0; i < ARRAY_SIZE(stamps); i++)
		assert_int_equal(wall_date(&wall, stamps[i][0]), stamps[i][1]);

	when.value = 6350;
	assert_int_equal(when_check(&when, 100, 900, &wall), 0);
	assert_int_equal(when_time(&when, 100, 900, &wall), 350);
	when.value = 5700;
	assert_in_range(when_time(&when, 100, 900, &wall), 200, 299);
	when.value = 6470;
	assert_int_equal(when_check(&when, 100, 900, &wall), -EDOM);
	assert_int_equal(when_check(&when, 550, 900, &wall), 0);
	assert_int_equal(when_time(&when, 550, 900, &wall), 620);
	free(wall.steps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_forms),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_a_clock_that_is_set),
		cmocka_unit_test(test_times),
		cmocka_unit_test(test_the_hour_that_comes_twice),
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	return run_unit_tests(tests);
}
