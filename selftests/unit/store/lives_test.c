// SPDX-License-Identifier: GPL-2.0
/* A reader that takes only some regions from the index answers as the model that was written. */
#include <stdio.h>
#include <string.h>

#include "../../lib/recording.h"
#include "base/alloc.h"
#include "replay/replay.h"
#include "format/folder.h"
#include "unit.h"

#define PACK 0xffffffffc0000000ULL
#define PLACES 2000
#define SIZE 64
#define STEPS 120000
#define PART_STEPS 55000
#define START_NS 1000

/* Step N makes or frees the filter in one place, at time START_NS + 10 * (N + 1). */
static uint16_t place_of[STEPS];
static struct region filters[PLACES];
static char *path;

static void write_step(struct sink *sink, uint64_t step)
{
	struct region *filter = &filters[place_of[step]];
	uint64_t seq = 4 * step, ns = START_NS + 10 * (step + 1);
	uint64_t addr = PACK + (uint64_t)SIZE * place_of[step];
	bool birth = !filter->id;
	struct op op = { step + 1, .time_ns = ns, .cause = KTEXT_CAUSE_BPF, .first_seq = seq };
	uint8_t filler[SIZE], body[SIZE];
	struct change change = { addr, SIZE, 0, birth ? filler : body, birth ? body : filler };

	op.action = birth ? KTEXT_ACTION_CREATE : KTEXT_ACTION_DESTROY;
	if (birth) {
		*filter = (struct region){ step + 2,
					   KTEXT_REGION_BPF,
					   0,
					   addr,
					   SIZE,
					   .name = "old",
					   .born_seq = seq + 1,
					   ns,
					   op.id,
					   UNKNOWN,
					   UNKNOWN,
					   UNKNOWN };
	} else {
		filter->born_seq = filter->born_op = UNKNOWN;
		filter->died_seq = seq + 1;
		filter->died_ns = ns;
		filter->died_op = op.id;
		filter->name = "last";
	}
	memset(filler, 0xcc, SIZE);
	memset(body, (uint8_t)filter->id, SIZE);
	assert_int_equal(sink->op(sink, &op), 0);
	assert_int_equal(sink->region(sink, filter), 0);
	assert_int_equal(sink->batch(sink, &(struct batch){ seq + 2, ns, op.id, &change, 1 }), 0);
	op.ended = true;
	op.last_seq = seq + 3;
	assert_int_equal(sink->op(sink, &op), 0);
	filter->id = birth ? filter->id : 0;
}

static int write_recording(void)
{
	struct region pack = REGION_WITH_ID(1);
	unsigned int seed = 1;
	struct writer *writer;
	char *part;

	path = getenv("TMPDIR");
	part = folder_path(path, FOLDER_PART, 0);
	writer = writer_create(part, true, &(struct store_info){ .start_ns = START_NS });
	pack.flags = KTEXT_REGION_CONTAINER;
	pack.addr = pack.map_addr = PACK;
	pack.size = pack.map_size = PLACES * SIZE;
	writer_sink(writer)->region(writer_sink(writer), &pack);
	writer_listed(writer, 0);
	for (uint64_t step = 0; step < STEPS; step++) {
		/* The higher a place, the longer its filters live. */
		place_of[step] = rand_r(&seed) % (1 + rand_r(&seed) % PLACES);
		write_step(writer_sink(writer), step);
		if (!(step % 5000))
			writer_commit(writer);
		/* Lives go on from one part into the next. */
		if (step % PART_STEPS == PART_STEPS - 1) {
			free(part);
			part = folder_path(path, FOLDER_PART, step);
			writer_roll(writer, output_create(part, true));
		}
	}
	free(part);
	return writer_close(writer, STORE_COMPLETE);
}

/* The steps at which the filter that is in @place after @step came and went. Empty if none is. */
static struct span model_life(uint64_t step, size_t place)
{
	struct span life = SPAN_EMPTY;
	uint64_t i;

	for (i = 0; i <= step; i++)
		if (place_of[i] == place)
			life.first = life.first == UNKNOWN ? i : UNKNOWN;
	while (i < STEPS && place_of[i] != place)
		i++;
	if (life.first != UNKNOWN)
		life.last = i < STEPS ? i : UNKNOWN;
	return life;
}

static void check_place(struct replay *replay, uint64_t seq, uint64_t step, size_t place)
{
	const struct region *owner = addrmap_owner(replay->map, PACK + SIZE * place, seq);
	struct span life = model_life(step, place);
	struct excerpt text;

	if (life.first == UNKNOWN) {
		assert_int_equal(owner->id, 1);
		return;
	}
	assert_int_equal(owner->id, life.first + 2);
	assert_int_equal(owner->born_op, life.first + 1);
	assert_int_equal(owner->died_op, life.last == UNKNOWN ? UNKNOWN : life.last + 1);
	assert_string_equal(owner->name, life.last == UNKNOWN ? "old" : "last");
	excerpt_init(&text, owner->addr, SIZE, true);
	assert_int_equal(replay_text(replay, seq, &text), 0);
	assert_int_equal(text_known(&text, 0, SIZE), SIZE);
	assert_int_equal(text.bytes[5], (uint8_t)owner->id);
	assert_int_equal(text.writer[5], owner->born_op);
	excerpt_free(&text);
}

static void test_one_moment(void **state)
{
	for (uint64_t step = STEPS - 1; step < STEPS; step -= 7919) {
		struct when whens[] = { { WHEN_MONOTONIC, START_NS + 10 * (step + 1) },
					{ WHEN_OP, step + 1 } };
		struct replay *replay = replay_open(store_open_file(path), WINDOW_NONE);
		struct moment moment;

		assert_int_equal(moment_find(replay, &whens[step % 2], &moment), 0);
		assert_in_range(replay->map->regions.nr, 100, STEPS / 5);
		check_place(replay, moment.seq, step, place_of[step]);
		for (size_t place = 0; place < PLACES; place += 97)
			check_place(replay, moment.seq, step, place);
		replay_close(replay);
	}
}

static int count(void *nr, const struct region *region)
{
	*(size_t *)nr += region_is_inner(region);
	return 0;
}

static void test_one_address_and_then_all(void **state)
{
	struct replay *replay = replay_open(store_open_file(path), WINDOW_NONE);
	struct span addr = { PACK + SIZE * 700UL, PACK + SIZE * 700UL };
	size_t steps[PLACES] = {}, nr = 0, all = 0;

	for (size_t i = 0; i < STEPS; i++)
		all += ++steps[place_of[i]] % 2;
	assert_int_equal(replay_want(replay, (struct window){ addr, SPAN_ALL, SPAN_ALL }), 0);
	addrmap_each_at(replay->map, addr, ANY_POSITION, count, &nr);
	assert_int_equal(nr, (steps[700] + 1) / 2);

	nr = 0;
	assert_int_equal(replay_want(replay, WINDOW_ALL), 0);
	addrmap_each_at(replay->map, SPAN_ALL, ANY_POSITION, count, &nr);
	assert_int_equal(nr, all);
	replay_close(replay);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_one_moment),
		cmocka_unit_test(test_one_address_and_then_all),
	};

	return write_recording() ?: run_unit_tests(tests);
}
