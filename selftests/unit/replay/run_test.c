// SPDX-License-Identifier: GPL-2.0
/* The sites of a run share one time, so a moment within it says nothing certain of them. */
#include <stdio.h>
#include <stdlib.h>

#include "../../lib/recording.h"
#include "replay/cut.h"
#include "replay/doubt.h"
#include "unit.h"

#define TEXT 0xffffffff81000000ULL
#define SIZE 1024
#define FIRST_NS 10000
#define LAST_NS 20000
#define NOT_KNOWN (-1)

static char path[4096], cut_path[4096];

/* Bytes 100 and 900 go from 0 to 1. */
static int make_history(void **state)
{
	struct writer *writer = writer_create(path, true, &(struct store_info){ 7 });
	const uint8_t bytes[SIZE] = {}, one = 1;
	const struct change changes[] = { { TEXT + 100, 1, 0, bytes, &one },
					  { TEXT + 900, 1, 0, bytes, &one } };
	struct region kernel = REGION_WITH_ID(1);
	struct sink *sink = writer_sink(writer);

	kernel.kind = KTEXT_REGION_VMLINUX;
	kernel.addr = kernel.map_addr = TEXT;
	kernel.size = kernel.map_size = SIZE;
	sink->region(sink, &kernel);
	writer_listed(writer, 0);
	writer_image(writer, &(struct image){ IMAGE_SNAPSHOT, 0, 0, TEXT, SIZE, bytes }, 0);
	sink->batch(sink,
		    &(struct batch){ 0, LAST_NS, 1, changes, 2, .spread_ns = LAST_NS - FIRST_NS });
	writer_advance(writer, 2, 2UL * LAST_NS);
	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);
	*state = replay_open(store_open_file(path), WINDOW_ALL);
	return 0;
}

static int close_history(void **state)
{
	replay_close(*state);
	return 0;
}

static struct moment moment_at(struct replay *replay, uint64_t ns)
{
	struct moment moment;

	assert_int_equal(moment_find(replay, &(struct when){ WHEN_MONOTONIC, ns }, &moment), 0);
	return moment;
}

static int byte_at(struct replay *replay, size_t offset, uint64_t ns)
{
	struct moment moment = moment_at(replay, ns);
	struct excerpt text;
	int value;

	excerpt_init(&text, TEXT + offset, 1, false);
	assert_int_equal(moment_text(replay, &moment, &text), 0);
	value = *text.state == BYTE_KNOWN ? *text.bytes : NOT_KNOWN;
	excerpt_free(&text);
	return value;
}

static void test_text(void **state)
{
	assert_int_equal(byte_at(*state, 100, FIRST_NS), 0);
	assert_int_equal(byte_at(*state, 100, FIRST_NS + 1), NOT_KNOWN);
	assert_int_equal(byte_at(*state, 900, LAST_NS - 1), NOT_KNOWN);
	assert_int_equal(byte_at(*state, 500, LAST_NS - 1), 0);
	assert_int_equal(byte_at(*state, 900, LAST_NS), 1);
}

static bool is_doubted(struct replay *replay, uint64_t since_ns, uint64_t until_ns, size_t offset)
{
	struct moment since = moment_at(replay, since_ns), until = moment_at(replay, until_ns);
	struct question question = moments_question(replay, &since, &until, ASKS_RECORDS);

	question.addr = (struct span){ TEXT + offset, TEXT + offset };
	return doubt_of(replay, question).reason;
}

static void test_stretch(void **state)
{
	assert_false(is_doubted(*state, FIRST_NS, LAST_NS, 100));
	assert_true(is_doubted(*state, FIRST_NS, LAST_NS - 1, 100));
	assert_true(is_doubted(*state, FIRST_NS + 1, LAST_NS, 900));
	assert_false(is_doubted(*state, FIRST_NS + 1, LAST_NS - 1, 500));
}

static void test_cut_takes_the_whole_run(void **state)
{
	const struct when start = { WHEN_START }, within = { WHEN_MONOTONIC, LAST_NS - 5000 };
	struct writer_totals totals;
	struct stretch stretch;
	struct replay *cut;

	assert_int_equal(stretch_find(*state, &start, &within, &stretch), 0);
	assert_int_equal(cut_write(*state, stretch, output_create(cut_path, true), &totals), 0);
	cut = replay_open(store_open_file(cut_path), WINDOW_ALL);
	assert_int_equal(byte_at(cut, 100, within.value), NOT_KNOWN);
	assert_int_equal(byte_at(cut, 100, LAST_NS), 1);
	replay_close(cut);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_text, make_history, close_history),
		cmocka_unit_test_setup_teardown(test_stretch, make_history, close_history),
		cmocka_unit_test_setup_teardown(test_cut_takes_the_whole_run, make_history,
						close_history),
	};

	snprintf(path, sizeof(path), "%s/run.ktext", getenv("TMPDIR"));
	snprintf(cut_path, sizeof(cut_path), "%s/run-cut.ktext", getenv("TMPDIR"));
	discard_messages();
	return run_unit_tests(tests);
}
