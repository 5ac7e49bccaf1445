// SPDX-License-Identifier: GPL-2.0
/* Sets of spans, against an array of flags. */
#include "base/alloc.h"
#include "base/span.h"
#include "unit.h"

#define VALUES 40000

/* The spans lie at the very top of the range, where a sum would wrap round. */
static void test_set(void **state)
{
	const uint64_t base = UINT64_MAX - VALUES + 1;
	static bool added[VALUES];
	struct span_set set = {};
	size_t nr = 0;

	srandom(1);
	for (int i = 0; i < 5000; i++) {
		size_t first = i ? random() % VALUES : VALUES - 1, last = first + random() % 8;

		last = MIN(last, VALUES - 1);
		span_set_add(&set, (struct span){ base + first, base + last });
		while (first <= last)
			added[first++] = true;
	}
	span_set_merge(&set);

	for (size_t i = 0; i < VALUES; i++) {
		if (added[i] && (!i || !added[i - 1]))
			assert_int_equal(set.items[nr].first, base + i);
		if (added[i] && (i == VALUES - 1 || !added[i + 1]))
			assert_int_equal(set.items[nr++].last, base + i);
	}
	assert_int_equal(set.nr, nr);
	free(set.items);
}

static void test_repeats_take_no_memory(void **state)
{
	struct span_set set = {};

	for (uint64_t i = 0; i < 100000; i++)
		span_set_add(&set, (struct span){ i % 10 * 4, i % 10 * 4 + 1 });
	assert_in_range(set.room, 10, 4096);
	free(set.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_set),
		cmocka_unit_test(test_repeats_take_no_memory),
	};

	return run_unit_tests(tests);
}
