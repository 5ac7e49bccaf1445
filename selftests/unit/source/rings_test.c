// SPDX-License-Identifier: GPL-2.0
/* A dump's two rings are merged, and only what is known to be overwritten counts as skipped. */
#include <string.h>

#include "source/dump/state.h"
#include "unit.h"

#define SLOTS 4
#define PIECE 128
#define AT(member) offsetof(struct dead, member)

/* The number, and a MISSED record whose info is longer than today's. */
struct entry {
	uint64_t seq;
	uint32_t headers[2];
	struct ktext_record_info info;
	uint8_t unknown[24];
};

struct ring {
	uint64_t pieces[SLOTS], first, end;
	struct ktext_anchor_mark marks[SLOTS];
	struct entry entries[SLOTS * PIECE / sizeof(struct entry)];
};

static struct dead {
	uint64_t zero, head;
	struct ring main, filters;
} dead;

static bool read_dead(struct memory *memory, uint64_t addr, void *to, size_t size)
{
	return addr <= sizeof(dead) - size && memcpy(to, (char *)&dead + addr, size);
}

/* Appends a record for each letter: m to the main ring, f and p (a program) to the other. */
static void make_history(const char *lanes)
{
	uint64_t programs_start = 0, programs_end = 0;

	dead = (struct dead){};
	for (; *lanes; lanes++, dead.head++) {
		struct ring *ring = *lanes == 'm' ? &dead.main : &dead.filters;
		uint64_t piece;

		programs_start = *lanes == 'p' && !programs_end ? dead.head : programs_start;
		programs_end = *lanes == 'p' ? dead.head + 1 : programs_end;
		ring->entries[ring->end % (SLOTS * PIECE) / sizeof(struct entry)] = (struct entry){
			dead.head,
			{ 0x800b0038, 0x00010034 },
			{ 5, 0, KTEXT_RECORD_MISSED },
		};
		ring->end += sizeof(struct entry);
		piece = ring->end / PIECE;
		ring->first = piece < SLOTS ? 0 : piece - SLOTS + 1;
		if (!(ring->end % PIECE))
			ring->marks[piece % SLOTS] = (struct ktext_anchor_mark){
				ring->end, dead.head + 1, 0, programs_start, programs_end
			};
	}
	for (size_t i = 0; i < SLOTS; i++) {
		dead.main.pieces[i] = AT(main.entries) + i * PIECE;
		dead.filters.pieces[i] = AT(filters.entries) + i * PIECE;
	}
}

#define RING(name)                                                                              \
	{                                                                                       \
		{ AT(name.pieces), AT(name.first), AT(name.end), SLOTS, PIECE }, AT(name.marks) \
	}

/* A letter for each number: r for a record, s or p if it is skipped, and a dot if it is lost. */
static void expect_history(const char *expected)
{
	struct memory memory = { read_dead, .limit = sizeof(dead) };
	struct dump dump = {
		.memory = &memory,
		.storage = &dump_storage,
		.anchor.version = KTEXT_ANCHOR_VERSION,
		.anchor.ring = { RING(main), RING(filters), AT(head), AT(zero), AT(zero) },
		.status.time_ns = 5,
	};
	struct record record = {};
	struct records records;
	char found[64] = "";

	assert_int_equal(dump_ring_open(&dump), 0);
	memset(found, '.', dead.head);
	for (uint64_t seq = 0; seq < dead.head; seq = records.cursor) {
		int ret;

		assert_int_equal(dump_ring_read(&dump.source, seq, &records), 0);
		while ((ret = records_next(&records, &record)) > 0) {
			char letter = record.type == RECORD_SKIPPED ? 's' : 'p';

			memset(found + record.seq,
			       record.type == KTEXT_RECORD_MISSED ? 'r' : letter,
			       records.seq - record.seq);
		}
		assert_int_equal(ret, 0);
	}
	assert_string_equal(found, expected);
	record_free(&record);
	record_free(&dump.scratch);
	bytes_free(&dump.reply);
	free(dump.places);
}

static void test_rings_are_merged(void **state)
{
	make_history("mffmfmmf");
	expect_history("rrrrrrrr");
}

static void test_a_flood_costs_only_filters(void **state)
{
	make_history("mffmpfmffffffffm");
	expect_history("rssrpprssrrrrrrr");
}

static void test_what_is_before_the_main_ring_is_lost(void **state)
{
	make_history("mfmfmmmmmm");
	expect_history("...rrrrrrr");
}

static void test_damage_to_the_main_ring_is_no_skip(void **state)
{
	make_history("mmffmfmfmffffffff");
	dead.main.entries[2].seq = 1000;
	expect_history("rr......rssrrrrrr");
}

static void test_damage_to_the_filters_is_no_skip(void **state)
{
	make_history("mffffffffm");
	dead.filters.entries[4].seq = 1000;
	expect_history("rssrr..rrr");
	dead.filters.first = 1000;
	expect_history("r........r");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_rings_are_merged),
		cmocka_unit_test(test_a_flood_costs_only_filters),
		cmocka_unit_test(test_what_is_before_the_main_ring_is_lost),
		cmocka_unit_test(test_damage_to_the_main_ring_is_no_skip),
		cmocka_unit_test(test_damage_to_the_filters_is_no_skip),
	};

	return run_unit_tests(tests);
}
