// SPDX-License-Identifier: GPL-2.0
/* A write that no mechanism made is seen only in a later copy, which does not say when it came. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../lib/recording.h"
#include "base/message.h"
#include "check/net_change.h"
#include "replay/cut.h"
#include "unit.h"

#define TEXT 0xffffffff81000000ULL
#define SIZE 1024
#define VICTIM 600
#define STRAY 0xfc
#define END_NS (60 * NSEC_PER_SEC)
#define NOT_KNOWN (-1)

static char path[4096], cut_path[4096];

static struct writer *begin_history(void)
{
	struct writer *writer = writer_create(path, true, &(struct store_info){ 7 });
	struct region kernel = REGION_WITH_ID(1);

	kernel.kind = KTEXT_REGION_VMLINUX;
	kernel.addr = kernel.map_addr = TEXT;
	kernel.size = kernel.map_size = SIZE;
	writer_sink(writer)->region(writer_sink(writer), &kernel);
	writer_listed(writer, 0);
	return writer;
}

static struct replay *end_history(struct writer *writer, uint64_t seq)
{
	writer_advance(writer, seq, END_NS);
	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);
	return replay_open(store_open_file(path), WINDOW_ALL);
}

/* A minute without records. Its last copy is at position @last_seq, and has the stray byte. */
static struct replay *make_history(bool has_first_copy, uint64_t last_seq)
{
	struct writer *writer = begin_history();
	uint8_t bytes[SIZE] = {};
	struct image image = { IMAGE_SNAPSHOT, 0, 0, TEXT, SIZE, bytes };

	if (has_first_copy)
		writer_image(writer, &image, 0);
	bytes[VICTIM] = STRAY;
	image.seq = last_seq;
	writer_image(writer, &image, END_NS);
	return end_history(writer, last_seq);
}

static int victim_at(struct replay *replay, struct when when)
{
	struct moment moment;
	struct excerpt text;
	int value;

	excerpt_init(&text, TEXT, SIZE, false);
	assert_int_equal(moment_find(replay, &when, &moment), 0);
	assert_int_equal(moment_text(replay, &moment, &text), 0);
	assert_int_equal(text.state[VICTIM + 1], BYTE_KNOWN);
	value = text.state[VICTIM] == BYTE_KNOWN ? text.bytes[VICTIM] : NOT_KNOWN;
	excerpt_free(&text);
	return value;
}

static const struct when start = { WHEN_START }, end = { WHEN_END };
static const struct when early = { WHEN_MONOTONIC, 10 * NSEC_PER_SEC };

static void test_between_two_copies(void **state)
{
	for (uint64_t last_seq = 0; last_seq < 2; last_seq++) {
		struct replay *replay = make_history(true, last_seq);

		assert_int_equal(victim_at(replay, start), 0);
		assert_int_equal(victim_at(replay, early), NOT_KNOWN);
		assert_int_equal(victim_at(replay, end), STRAY);
		replay_close(replay);
	}
}

static void test_before_the_only_copy(void **state)
{
	struct replay *replay = make_history(false, 0);

	victim_at(replay, early);
	assert_non_null(strstr(msg_last(), "backwards from a copy made at 60.0"));
	replay_close(replay);
}

static void test_cut_leaves_out_a_later_copy(void **state)
{
	struct replay *replay = make_history(true, 0);
	struct writer_totals totals;
	struct stretch stretch;

	assert_int_equal(stretch_find(replay, &start, &early, &stretch), 0);
	assert_int_equal(cut_write(replay, stretch, output_create(cut_path, true), &totals), 0);
	replay_close(replay);
	replay = replay_open(store_open_file(cut_path), WINDOW_ALL);
	assert_int_equal(victim_at(replay, end), 0);
	replay_close(replay);
}

static int note_edit(struct net_change *net, const struct difference *d, uint64_t op)
{
	assert_int_equal(d->after->addr + d->first, TEXT + VICTIM);
	return -EEXIST;
}

/* The last copy equals the first, so only the recorded change can show that it was undone. */
static void test_a_change_that_is_undone(void **state)
{
	struct writer *writer = begin_history();
	const uint8_t bytes[SIZE] = {}, stray = STRAY;
	const struct change change = { TEXT + VICTIM, 1, 0, bytes, &stray };
	struct image image = { IMAGE_SNAPSHOT, 0, 0, TEXT, SIZE, bytes };
	struct net_change net = { .since = 1, .until = 2, .edit = note_edit };

	writer_image(writer, &image, 0);
	writer_sink(writer)->batch(writer_sink(writer), &(struct batch){ 0, 5, 1, &change, 1 });
	image.seq = 2;
	writer_image(writer, &image, END_NS);
	net.replay = end_history(writer, image.seq);
	assert_int_equal(net_change_each(&net), -EEXIST);
	replay_close(net.replay);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_between_two_copies),
		cmocka_unit_test(test_before_the_only_copy),
		cmocka_unit_test(test_cut_leaves_out_a_later_copy),
		cmocka_unit_test(test_a_change_that_is_undone),
	};

	snprintf(path, sizeof(path), "%s/stray.ktext", getenv("TMPDIR"));
	snprintf(cut_path, sizeof(cut_path), "%s/cut.ktext", getenv("TMPDIR"));
	discard_messages();
	return run_unit_tests(tests);
}
