// SPDX-License-Identifier: GPL-2.0
/*
 * Copies the text and the tables while the kernel goes on patching. Each reply is exact at its own position, and
 * the records in between are in the history too. A module that comes meanwhile
 * brings its text and tables in its records, and so does one that goes.
 */
#include <errno.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "capture/capture.h"

/* Code near the kernel's image or a module is searched for in aligned areas of this size. */
#define TEXT_AREA_SIZE (1ULL << 31)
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

static int copy_text(struct capture *capture, uint64_t addr, uint64_t end)
{
	struct source *source = capture->stream.source;
	struct bytes joined = {};
	struct image first = {};
	uint64_t seq = 0;
	int ret = 0;

	while (addr < end && !ret) {
		uint32_t size = MIN(end - addr, TEXT_AREA_SIZE);
		struct image image;

		ret = source->ops->text(source, addr, size, &image);
		if (ret)
			break;
		seq = image.seq;
		if (!image.size) {
			addr += size;
			continue;
		}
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

/* The pages of the live regions, as a copy, since draining changes the list of regions. */
static struct span_set mapped_ranges(const struct capture *capture, bool whole_areas)
{
	struct span_set ranges = {};

	for (size_t i = 0; i < capture->nr_alive; i++) {
		const struct region *region = &capture->alive[i]->region;
		struct span range = SPAN_ALL;

		if (!span_clip(&range, region->map_addr, region->map_size))
			continue;
		if (whole_areas &&
		    (region->kind == KTEXT_REGION_VMLINUX || region->kind == KTEXT_REGION_MODULE)) {
			range.first &= ~(TEXT_AREA_SIZE - 1);
			range.last = MIN(range.last | (TEXT_AREA_SIZE - 1), UINT64_MAX - 1);
		}
		span_set_add(&ranges, range);
	}
	span_set_merge(&ranges);
	return ranges;
}

int snapshot_text(struct capture *capture, uint64_t addr, uint64_t size)
{
	uint64_t end = size > UINT64_MAX - addr ? UINT64_MAX : addr + size;
	struct span_set ranges;
	int ret = 0;

	if (end - addr <= UINT32_MAX)
		return copy_text(capture, addr, end);
	/* The whole address space is too large to search, so look where code is known to be. */
	ranges = mapped_ranges(capture, true);
	for (size_t i = 0; i < ranges.nr && !ret; i++)
		ret = copy_text(capture, MAX(addr, ranges.items[i].first),
				MIN(end, ranges.items[i].last + 1));
	free(ranges.items);
	return ret;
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
	struct source *source = capture->stream.source;
	int ret = source->ops->table(source, object, which, &joiner.sink);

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

static int snapshot_mappings(struct capture *capture, int (*step)(void *arg), void *arg)
{
	struct span_set ranges = mapped_ranges(capture, false);
	int ret = 0;

	for (size_t i = 0; i < ranges.nr && !ret; i++) {
		uint64_t addr = ranges.items[i].first, end = ranges.items[i].last + 1;

		while (addr < end && !ret) {
			uint64_t size = MIN(end - addr, JOINED_SIZE);

			ret = copy_text(capture, addr, addr + size);
			addr += size;
			if (!ret)
				ret = step(arg);
		}
	}
	free(ranges.items);
	return ret;
}

int snapshot_all(struct capture *capture, int (*step)(void *arg), void *arg)
{
	struct bytes objects = {};
	int ret = capture_regions(capture);

	for (size_t i = 0; i < capture->nr_alive; i++) {
		uint64_t object = capture->alive[i]->region.object;

		if (object && !has_object(&objects, object))
			put_raw(&objects, &object, sizeof(object));
	}
	if (!ret)
		ret = snapshot_mappings(capture, step, arg);
	for (size_t i = 0; i < NR_ITEMS(objects, uint64_t) && !ret; i++) {
		ret = snapshot_object(capture, ((const uint64_t *)objects.data)[i]);
		if (!ret)
			ret = step(arg);
	}
	bytes_free(&objects);
	return ret;
}
