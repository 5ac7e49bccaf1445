// SPDX-License-Identifier: GPL-2.0
/* What the sample of a released dump lacks: a mapping that is filled with one byte. */
#include <string.h>

#include "source/dump/version1.h"
#include "unit.h"

/* A birth of region 1 at time 5, as ktext 0.2 kept it. Each attribute is its type, then its size. */
static const uint32_t ring[] = {
	0x800b0030, 0x00010008, 4, 0x0002000c, 5, 0, 0x80060010, 0x0001000c, 1, 0, 0x00090005, 0xcc,
};

static bool read_ring(struct memory *memory, uint64_t addr, void *to, size_t size)
{
	return addr + size <= sizeof(ring) && memcpy(to, (const char *)ring + addr, size);
}

static void test_fill_becomes_a_word(void **state)
{
	struct memory memory = { read_ring };
	struct dump dump = { .memory = &memory, .anchor.ring.size = sizeof(ring) };
	struct records records = { .cursor = 1 };
	struct record record = {};
	struct bytes out = {};

	assert_true(version1_copy_record(&dump, 0, &out));
	records.rest = (struct attrs){ (char *)out.data, (char *)out.data + out.size };
	assert_int_equal(records_next(&records, &record), 1);
	assert_int_equal(record.region.id, 1);
	assert_int_equal(attrs_size(record.fill), 4);
	assert_memory_equal(record.fill.next, "\xcc\xcc\xcc\xcc", 4);
	record_free(&record);
	bytes_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_fill_becomes_a_word) };

	return run_unit_tests(tests);
}
