// SPDX-License-Identifier: GPL-2.0
/* What the sample of a released dump lacks: a mapping that is filled with one byte. */
#include <string.h>

#include "source/dump/state.h"
#include "unit.h"

/* A birth of region 1 at time 5, as ktext 0.2 kept it. Each attribute is its type, then its size. */
static const uint32_t ring[] = {
	0x800b0030, 0x00010008, 4, 0x0002000c, 5, 0, 0x80060010, 0x0001000c, 1, 0, 0x00090005, 0xcc,
};

static bool read_ring(const struct dump *dump, uint64_t at, void *to, size_t size)
{
	return at + size <= sizeof(ring) && memcpy(to, (const char *)ring + at, size);
}

static void test_fill_becomes_a_word(void **state)
{
	struct dump dump = {
		.anchor.version = 1,
		.storage = &(struct storage){ .read_place = read_ring },
		.places = &(struct place){},
		.nr_places = 1,
		.status = { .head = 1, .time_ns = 5 },
		.head = 1,
	};
	struct record record = {};
	struct records records;

	assert_int_equal(dump_ring_read(&dump.source, 0, &records), 0);
	assert_int_equal(records_next(&records, &record), 1);
	assert_int_equal(record.region.id, 1);
	assert_int_equal(attrs_size(record.fill), 4);
	assert_memory_equal(record.fill.next, "\xcc\xcc\xcc\xcc", 4);
	record_free(&record);
	record_free(&dump.scratch);
	bytes_free(&dump.reply);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_fill_becomes_a_word) };

	return run_unit_tests(tests);
}
