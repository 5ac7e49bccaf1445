// SPDX-License-Identifier: GPL-2.0
/* The end of a list of attachments costs only as much as there are attachments present. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../../lib/recording.h"
#include "unit.h"

#define MANY 100000

static void test_many_lists_after_many_attachments(void **state)
{
	struct store_info info = { 7, .holds = STORE_ALL | STORE_ATTACHMENTS };
	const struct attachment_set *set;
	struct writer *writer;
	struct store *store;
	struct sink *sink;
	char path[4096];
	clock_t began;

	snprintf(path, sizeof(path), "%s/lists.ktext", getenv("TMPDIR"));
	writer = writer_create(path, true, &info);
	sink = writer_sink(writer);
	for (uint64_t id = 1; id <= MANY; id++)
		sink->attachment(sink, &(struct attachment){ .id = id, .until_ns = UNKNOWN });
	/* Only the first attachment is in the lists. */
	for (uint64_t ns = 1; ns <= MANY; ns++) {
		sink->attachment(sink, &(struct attachment){
					       .id = 1, .until_ns = UNKNOWN, .listed = true });
		sink->attachment(sink, &(struct attachment){ .until_ns = ns });
	}
	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);

	store = store_open_file(path);
	began = clock();
	set = store_attachments(store);
	assert_in_range(clock() - began, 0, 5 * CLOCKS_PER_SEC);
	assert_int_equal(set->nr, MANY);
	assert_int_equal(set->items[0]->until_ns, UNKNOWN);
	assert_int_equal(set->items[MANY - 1]->until_ns, 1);
	store_close(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_many_lists_after_many_attachments),
	};

	return run_unit_tests(tests);
}
