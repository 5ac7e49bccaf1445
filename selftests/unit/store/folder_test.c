// SPDX-License-Identifier: GPL-2.0
/* The folder of a rolling recorder: the ages of its parts, and copies that lack some of them. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "capture/keep.h"
#include "store/writer.h"
#include "unit.h"

#define HOUR (3600 * NSEC_PER_SEC)
#define YEAR_SECONDS (365 * 24 * 3600L)

static char dir[4096];

static const char *path_of(int load, int number)
{
	static char path[sizeof(dir) + 64];

	snprintf(path, sizeof(path), "%s/load-%06d/part-%06d.ktext", dir, load, number);
	return path;
}

static bool exists(int load, int number)
{
	return !access(path_of(load, number), F_OK);
}

static void new_folder(void)
{
	snprintf(dir, sizeof(dir), "%s/XXXXXX", getenv("TMPDIR"));
	assert_non_null(mkdtemp(dir));
}

/* Adds a load that begins at @start_ns and has @nr parts, each of an hour and of one record. */
static void add_load(uint64_t instance, uint64_t start_ns, int nr)
{
	struct store_info info = { instance, .start_ns = start_ns, .end_ns = start_ns };
	struct keep *keep = keep_open(dir, 0, 0);
	struct writer *writer;

	assert_int_equal(keep_scan(keep, &info), 0);
	keep_end_load(keep);
	writer = writer_new(keep_next_part(keep, false), &info);
	assert_int_equal(writer_publish(writer), 0);
	for (int i = 1; i <= nr; i++) {
		writer_listed(writer, i - 1);
		writer_advance(writer, i, start_ns + i * HOUR);
		if (i < nr)
			assert_int_equal(writer_roll(writer, keep_next_part(keep, false)), 0);
	}
	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);
	keep_close(keep);
}

/* Starts a recorder at @now_ns, on a module that was loaded a second before. */
static void expire(uint64_t instance, uint64_t now_ns, uint64_t max_age_ns)
{
	struct store_info now = { instance, .start_ns = now_ns - NSEC_PER_SEC, .end_ns = now_ns };
	struct keep *keep = keep_open(dir, 0, max_age_ns);

	assert_int_equal(keep_scan(keep, &now), 0);
	output_close(keep_next_part(keep, false));
	keep_expire(keep);
	keep_close(keep);
}

/* To a recorder, a step of the clock looks like files with other dates. */
static void test_age_ignores_dates(void **state)
{
	for (long step = -YEAR_SECONDS; step <= YEAR_SECONDS; step += YEAR_SECONDS) {
		const struct timespec dates[2] = { { time(NULL) + step }, { time(NULL) + step } };

		new_folder();
		add_load(7, 0, 3);
		for (int i = 1; i <= 3; i++)
			assert_int_equal(utimensat(AT_FDCWD, path_of(1, i), dates, 0), 0);
		expire(7, 4 * HOUR, 5 * HOUR / 2);
		assert_false(exists(1, 1));
		assert_true(exists(1, 2));
	}
}

static void test_age_adds_up_over_loads_and_boots(void **state)
{
	new_folder();
	add_load(7, 0, 2);
	add_load(8, 3 * HOUR, 1);
	add_load(9, 0, 2);
	/* This is a third boot. The parts ended 6, 5, 3, 2 and 1 hours of running ago. */
	expire(10, HOUR, 11 * HOUR / 2);
	assert_false(exists(1, 1));
	assert_true(exists(1, 2));
	expire(10, HOUR, 5 * HOUR / 2);
	assert_false(exists(2, 1));
	assert_true(exists(3, 1));
}

static bool is_whole_since(const char *path, uint64_t ns)
{
	struct store *store = store_open_file(path);
	struct question question = QUESTION_ALL;
	bool whole;

	assert_non_null(store);
	question.time.first = ns;
	whole = !store_coverage(store, question).incomplete;
	store_close(store);
	return whole;
}

static void test_one_part_is_spoiled(void **state)
{
	for (int number = 1; number <= 3; number++) {
		for (int way = 0; way < 4; way++) {
			char *packed;

			new_folder();
			add_load(7, 0, 3);
			assert_true(is_whole_since(dir, 0));
			assert_true(is_whole_since(path_of(1, number), 0));

			packed = xasprintf("%s.gz", path_of(1, number));
			if (way == 0)
				assert_int_equal(unlink(path_of(1, number)), 0);
			else if (way == 1)
				assert_int_equal(rename(path_of(1, number), packed), 0);
			else
				assert_int_equal(truncate(path_of(1, number), way == 2 ? 0 : 20),
						 0);
			free(packed);
			/* Only the oldest part may be gone, since the recorder drops that. */
			assert_int_equal(is_whole_since(dir, 0), number == 1 && way == 0);
			assert_int_equal(is_whole_since(dir, 5 * HOUR / 2), number != 3);
		}
	}
}

static void test_earlier_load(void **state)
{
	char *load;

	new_folder();
	add_load(7, 0, 1);
	add_load(8, 2 * HOUR, 1);
	assert_false(is_whole_since(dir, 0));
	assert_true(is_whole_since(dir, 2 * HOUR));
	load = xasprintf("%s/load-000002", dir);
	assert_true(is_whole_since(load, 0));
	free(load);

	assert_int_equal(unlink(path_of(2, 1)), 0);
	assert_false(is_whole_since(dir, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_age_ignores_dates),
		cmocka_unit_test(test_age_adds_up_over_loads_and_boots),
		cmocka_unit_test(test_one_part_is_spoiled),
		cmocka_unit_test(test_earlier_load),
	};

	discard_messages();
	return run_unit_tests(tests);
}
