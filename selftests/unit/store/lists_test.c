// SPDX-License-Identifier: GPL-2.0
/* Attachments at scale: many lists of them, and one with more addresses than an item holds. */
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

static void test_many_addresses(void **state)
{
	static const size_t counts[] = { 1, 1024, 1025, 8192, MANY };
	static uint64_t addrs[MANY];
	struct store_info info = { 7, .holds = STORE_ALL | STORE_ATTACHMENTS };
	const size_t nr = sizeof(counts) / sizeof(*counts);
	const struct attachment_set *set;
	struct writer *writer;
	struct store *store;
	struct sink *sink;
	char path[4096];

	for (size_t i = 0; i < MANY; i++)
		addrs[i] = 16 * i;
	snprintf(path, sizeof(path), "%s/addresses.ktext", getenv("TMPDIR"));
	writer = writer_create(path, true, &info);
	sink = writer_sink(writer);
	for (size_t i = 0; i < nr; i++) {
		struct attachment attachment = { .id = i + 1, .until_ns = UNKNOWN, .addrs = addrs };

		/* A crash may come after the first of its records, and then only a list has the rest. */
		attachment.count = counts[i];
		attachment.nr_addrs = MIN(counts[i], 1024);
		assert_int_equal(sink->attachment(sink, &attachment), 0);
		attachment.nr_addrs = counts[i];
		assert_int_equal(sink->attachment(sink, &attachment), 0);
	}
	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);

	store = store_open_file(path);
	set = store_attachments(store);
	assert_non_null(set);
	assert_int_equal(set->nr, nr);
	for (size_t i = 0; i < nr; i++) {
		assert_int_equal(set->items[i]->nr_addrs, counts[i]);
		assert_memory_equal(set->items[i]->addrs, addrs, counts[i] * sizeof(*addrs));
	}
	store_close(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_many_lists_after_many_attachments),
		cmocka_unit_test(test_many_addresses),
	};

	return run_unit_tests(tests);
}
