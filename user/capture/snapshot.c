// SPDX-License-Identifier: GPL-2.0
/*
 * A snapshot needs no quiet kernel. Each reply is exact at its own position, and
 * the records in between are in the history too. A module that comes meanwhile
 * brings its text and tables in its records, and so does one that goes.
 */
#include <errno.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "capture/snapshot.h"

/* x86-64 keeps the kernel's image and the module area in the last 2 GiB. */
#define TEXT_AREA 0xffffffff80000000ULL
/* Replies at one position are joined up to this size, as that compresses better. */
#define JOINED_SIZE (1U << 20)

static int flush_text(struct capture *capture, struct image *image, struct bytes *joined)
{
	struct sink *sink = writer_sink(capture->writer);
	int ret;

	if (!joined->size)
		return 0;
	image->bytes = joined->data;
	image->size = joined->size;
	joined->size = 0;
	ret = capture_drain(capture, image->seq);
	return ret ? ret : sink->image(sink, image);
}

/* The range must be shorter than 4 GiB. */
static int copy_text(struct capture *capture, uint64_t addr, uint64_t end)
{
	struct bytes joined = {};
	struct image first = {};
	uint64_t seq = 0;
	int ret = 0;

	while (addr < end && !ret) {
		struct image image;

		ret = client_text(capture->stream.client, addr, end - addr, &image);
		if (ret)
			break;
		seq = image.seq;
		if (!image.size)
			break;
		if (image.seq != first.seq || image.addr != addr ||
		    joined.size + image.size > JOINED_SIZE)
			ret = flush_text(capture, &first, &joined);
		if (!joined.size)
			first = image;
		put_raw(&joined, image.bytes, image.size);
		addr = image.addr + image.size;
	}
	if (!ret)
		ret = flush_text(capture, &first, &joined);
	bytes_free(&joined);
	return ret ? ret : capture_drain(capture, seq);
}

int snapshot_text(struct capture *capture, uint64_t addr, uint64_t size)
{
	uint64_t end = size > UINT64_MAX - addr ? UINT64_MAX : addr + size;
	int ret = 0;

	if (end - addr <= UINT32_MAX)
		return copy_text(capture, addr, end);
	/* The rest of the address space is too large to search, but its few regions stay put. */
	for (size_t i = 0; i < capture->alive.size / sizeof(struct alive) && !ret; i++) {
		const struct alive *alive = (const struct alive *)capture->alive.data + i;

		if (alive->map_addr < TEXT_AREA)
			ret = copy_text(capture, MAX(addr, alive->map_addr),
					MIN(end, alive->map_addr + alive->map_size));
	}
	return ret ? ret : copy_text(capture, MAX(addr, TEXT_AREA), end);
}

struct table_joiner {
	struct sink sink;
	struct capture *capture;
	struct table table;
	struct bytes joined;
};

static int flush_table(struct table_joiner *joiner)
{
	struct sink *sink = writer_sink(joiner->capture->writer);
	int ret;

	joiner->table.entries = joiner->joined.data;
	joiner->table.size = joiner->joined.size;
	joiner->joined.size = 0;
	ret = capture_drain(joiner->capture, joiner->table.seq);
	return ret ? ret : sink->table(sink, &joiner->table);
}

static int join_table(struct sink *sink, const struct table *table)
{
	struct table_joiner *joiner = container_of(sink, struct table_joiner, sink);
	int ret = 0;

	if (table->seq != joiner->table.seq || joiner->joined.size + table->size > JOINED_SIZE)
		ret = flush_table(joiner);
	joiner->table = *table;
	put_raw(&joiner->joined, table->entries, table->size);
	return ret;
}

int snapshot_table(struct capture *capture, uint64_t object, enum ktext_table which)
{
	struct table_joiner joiner = { .sink.table = join_table, .capture = capture };
	int ret = client_table(capture->stream.client, object, which, &joiner.sink);

	if (!ret)
		ret = flush_table(&joiner);
	bytes_free(&joiner.joined);
	return ret;
}

static bool has_object(const struct bytes *objects, uint64_t object)
{
	for (size_t i = 0; i < objects->size / sizeof(object); i++) {
		if (((const uint64_t *)objects->data)[i] == object)
			return true;
	}
	return false;
}

static int snapshot_object(struct capture *capture, uint64_t object)
{
	int ret = 0;

	if (!has_object(&capture->saved, object)) {
		put_raw(&capture->saved, &object, sizeof(object));
		ret = snapshot_table(capture, object, KTEXT_TABLE_LAYOUT);
		if (!ret)
			ret = snapshot_table(capture, object, KTEXT_TABLE_SYMBOLS);
	}
	if (!ret)
		ret = snapshot_table(capture, object, KTEXT_TABLE_SITES);
	return ret == -ENOENT ? 0 : ret;
}

static int compare_mappings(const void *a, const void *b)
{
	const struct alive *x = a, *y = b;

	return (x->map_addr > y->map_addr) - (x->map_addr < y->map_addr);
}

int snapshot_all(struct capture *capture, int (*step)(void *arg), void *arg)
{
	struct bytes objects = {};
	struct alive *alive;
	uint64_t done = 0;
	size_t nr;
	int ret;

	ret = capture_regions(capture);
	nr = capture->alive.size / sizeof(*alive);
	if (ret || !nr)
		return ret;
	/* A copy, since draining changes the list. */
	alive = xmemdup(capture->alive.data, capture->alive.size);
	qsort(alive, nr, sizeof(*alive), compare_mappings);

	for (size_t i = 0; i < nr && !ret; i++) {
		uint64_t end = alive[i].map_addr + alive[i].map_size;

		/* Mappings nest. */
		if (done < alive[i].map_addr)
			done = alive[i].map_addr;
		while (done < end && !ret) {
			uint64_t size = end - done < JOINED_SIZE ? end - done : JOINED_SIZE;

			ret = snapshot_text(capture, done, size);
			done += size;
			if (!ret)
				ret = step(arg);
		}
	}
	for (size_t i = 0; i < nr && !ret; i++) {
		if (!alive[i].object || has_object(&objects, alive[i].object))
			continue;
		put_raw(&objects, &alive[i].object, sizeof(alive[i].object));
		ret = snapshot_object(capture, alive[i].object);
		if (!ret)
			ret = step(arg);
	}
	bytes_free(&objects);
	free(alive);
	return ret;
}
