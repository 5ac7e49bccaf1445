// SPDX-License-Identifier: GPL-2.0
/* A later snapshot takes room only for the pages that differ, and is read as a whole one. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../lib/recording.h"
#include "unit.h"

#define TEXT 0xffffffff81000100ULL
#define SIZE (1200 << 10)

static char path[4096];
static uint8_t text[SIZE], found[SIZE];
static size_t lost;

/* Returns the bytes that the second snapshot has added. */
static uint64_t write_two(void)
{
	struct writer *writer = writer_create(path, true, &(struct store_info){ 7 });
	struct image image = { IMAGE_SNAPSHOT, 0, 0, TEXT, SIZE, text };
	unsigned int seed = 1;
	uint64_t size;

	for (size_t i = 0; i < SIZE; i++)
		text[i] = rand_r(&seed) >> 8;
	writer_image(writer, &image, 0);
	writer_commit(writer);
	size = writer_totals(writer).size;
	text[0]++;
	text[SIZE / 2]++;
	text[SIZE - 300]++;
	image.seq = 5;
	writer_image(writer, &image, 9);
	size = writer_totals(writer).size - size;
	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);
	return size;
}

static int take(const struct store_image *piece, void *store)
{
	const struct image *image = &piece->image;
	size_t at = image->addr - TEXT;

	if (piece->lost) {
		lost += image->size;
		memcpy(found + at, text + at, image->size);
		return 0;
	}
	return store_image_read(store, piece->handle, image->addr, image->size, found + at);
}

/* What is not lost of the second snapshot must be right. */
static void read_second(void)
{
	struct store_filter filter = STORE_FILTER_ALL;
	struct store *store = store_open_file(path);

	lost = 0;
	memset(found, 0, SIZE);
	filter.seq.first = 5;
	assert_int_equal(store_images(store, &filter, take, store), 0);
	assert_memory_equal(found, text, SIZE);
	store_close(store);
}

static void test_only_differences_take_room(void **state)
{
	assert_in_range(write_two(), 3 * 3840, 6 * 4096);
	read_second();
	assert_int_equal(lost, 0);
}

static void test_damage_to_the_source_loses_the_repeat(void **state)
{
	int fd;

	write_two();
	fd = open(path, O_WRONLY | O_CLOEXEC);
	assert_int_equal(pwrite(fd, "damage", 6, 100000), 6);
	close(fd);
	read_second();
	assert_in_range(lost, 500 << 10, 512 << 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_differences_take_room),
		cmocka_unit_test(test_damage_to_the_source_loses_the_repeat),
	};

	snprintf(path, sizeof(path), "%s/copies.ktext", getenv("TMPDIR"));
	discard_messages();
	return run_unit_tests(tests);
}
