// SPDX-License-Identifier: GPL-2.0
/*
 * Copies the text and the tables while the kernel goes on patching. Each reply is exact at
 * its own position, and the records in between are in the history too. A module that comes
 * meanwhile brings its text and tables in its records, and so does one that goes.
 */
#include <errno.h>
#include <search.h>

#include "base/alloc.h"
#include "capture/capture.h"

/* Code near the kernel's image or a module is searched for in aligned areas of this size. */
#define TEXT_AREA_SIZE (1ULL << 31)
/* Replies at one position are joined up to this size, as that compresses better. */
#define JOINED_SIZE (1U << 20)

/* Replies that wait to be written as one image or table. */
struct joiner {
	struct sink sink;
	struct capture *capture;
	uint64_t seq;
	uint64_t addr; /* of text */
	uint64_t object; /* of a table; 0 for text */
	bool filter; /* the text is copied for the sake of filters alone */
	struct bytes bytes;
};

static int flush(struct joiner *j)
{
	struct image image = { IMAGE_SNAPSHOT, j->seq, 0, j->addr, j->bytes.size, j->bytes.data };
	struct table table = { j->object, j->seq, j->bytes.data, j->bytes.size };
	struct sink *sink = writer_sink(j->capture->writer);
	int ret = capture_drain(j->capture, j->seq);

	j->addr += j->bytes.size;
	j->bytes.size = 0;
	if (ret || !table.size)
		return ret;
	if (j->object)
		return sink->table(sink, &table);
	image.filter = j->filter;
	return writer_image(j->capture->writer, &image,
			    MAX(j->capture->copy_ns, j->capture->stream.time_ns));
}

static int join(struct joiner *j, uint64_t seq, const void *data, size_t size)
{
	int ret = seq != j->seq || j->bytes.size + size > JOINED_SIZE ? flush(j) : 0;

	j->seq = seq;
	put_raw(&j->bytes, data, size);
	return ret;
}

static int finish(struct joiner *j, int ret)
{
	if (!ret)
		ret = flush(j);
	bytes_free(&j->bytes);
	return ret;
}

static int copy_text(struct capture *capture, uint64_t addr, uint64_t end, bool filter)
{
	struct joiner joiner = { .capture = capture, .addr = addr, .filter = filter };
	struct source *source = capture->stream.source;
	int ret = 0;

	while (addr < end && !ret) {
		uint32_t size = MIN(end - addr, TEXT_AREA_SIZE);
		struct image image;

		ret = source->ops->text(source, addr, size, &image);
		if (ret)
			break;
		if (image.size && !image.bytes) {
			ret = flush(&joiner);
			if (!ret)
				ret = writer_image(capture->writer, &image, UNKNOWN);
			joiner.addr = addr = image.addr + image.size;
			continue;
		}
		if (!image.size || image.addr != addr) {
			ret = flush(&joiner);
			joiner.addr = addr = image.size ? image.addr : addr + size;
		}
		if (!ret)
			ret = join(&joiner, image.seq, image.bytes, image.size);
		addr += image.size;
	}
	return finish(&joiner, ret);
}

static bool is_any(const struct region *region)
{
	return true;
}

static bool is_filter(const struct region *region)
{
	return region->flags & KTEXT_REGION_FILTER;
}

static bool is_no_filter(const struct region *region)
{
	return !is_filter(region);
}

static bool may_hold_filters(const struct region *region)
{
	return !region_is_apart_from_filters(region) && region->kind != KTEXT_REGION_KPROBE;
}

/* The pages of the live regions that it @wants. It is a copy, as draining changes the regions. */
static struct span_set mapped_ranges(const struct capture *capture,
				     bool (*wants)(const struct region *region), bool whole_areas)
{
	const struct region *region;
	struct span_set ranges = {};

	for_each_region(region, writer_regions(capture->writer)) {
		struct span range = SPAN_ALL;

		if (region->died_seq != UNKNOWN || !wants(region) ||
		    !span_clip(&range, region->map_addr, region->map_size))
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
		return copy_text(capture, addr, end, false);
	/* The whole address space is too large to search, so look where code is known to be. */
	ranges = mapped_ranges(capture, is_any, true);
	for (size_t i = 0; i < ranges.nr && !ret; i++)
		ret = copy_text(capture, MAX(addr, ranges.items[i].first),
				MIN(end, ranges.items[i].last + 1), false);
	free(ranges.items);
	return ret;
}

static int join_table(struct sink *sink, const struct table *table)
{
	return join(container_of(sink, struct joiner, sink), table->seq, table->entries,
		    table->size);
}

int snapshot_table(struct capture *capture, uint64_t object, enum ktext_table which)
{
	struct joiner joiner = { .sink.table = join_table, .capture = capture, .object = object };
	struct source *source = capture->stream.source;

	return finish(&joiner, source->ops->table(source, object, which, &joiner.sink));
}

/* Adds @object to a list, and returns whether it was new there. */
static bool add_object(uint64_t **objects, size_t *nr, uint64_t object)
{
	if (lfind(&object, *objects, nr, sizeof(object), compare_u64_at))
		return false;
	*array_push(*objects, *nr) = object;
	return true;
}

static int snapshot_object(struct capture *capture, uint64_t object, bool again)
{
	int ret = 0;

	if (add_object(&capture->saved, &capture->nr_saved, object) || again) {
		ret = snapshot_table(capture, object, KTEXT_TABLE_LAYOUT);
		if (!ret)
			ret = snapshot_table(capture, object, KTEXT_TABLE_SYMBOLS);
	}
	if (!ret)
		ret = snapshot_table(capture, object, KTEXT_TABLE_SITES);
	return ret == -ENOENT ? 0 : ret;
}

static int copy_mappings(struct capture *capture, bool (*wants)(const struct region *region),
			 bool filter, int (*step)(void *arg), void *arg)
{
	struct span_set ranges = mapped_ranges(capture, wants, false);
	int ret = 0;

	for (size_t i = 0; i < ranges.nr && !ret; i++) {
		uint64_t addr = ranges.items[i].first, end = ranges.items[i].last + 1;

		while (addr < end && !ret) {
			uint64_t size = MIN(end - addr, JOINED_SIZE);

			ret = copy_text(capture, addr, addr + size, filter);
			addr += size;
			if (!ret)
				ret = step(arg);
		}
	}
	free(ranges.items);
	return ret;
}

int snapshot_filter_mappings(struct capture *capture, int (*step)(void *arg), void *arg)
{
	return copy_mappings(capture, is_filter, true, step, arg);
}

int snapshot_mappings(struct capture *capture, int (*step)(void *arg), void *arg)
{
	int ret = copy_mappings(capture, is_no_filter, false, step, arg);

	return ret ? ret : snapshot_filter_mappings(capture, step, arg);
}

int snapshot_filters(struct capture *capture, int (*step)(void *arg), void *arg)
{
	int ret = capture_filters(capture);

	return ret ? ret : copy_mappings(capture, may_hold_filters, true, step, arg);
}

int snapshot_all(struct capture *capture, int (*step)(void *arg), void *arg)
{
	const struct region *region;
	uint64_t *objects = NULL;
	size_t nr = 0;
	int ret = capture_regions(capture);

	for_each_region(region, writer_regions(capture->writer))
		if (region->object && region->died_seq == UNKNOWN)
			add_object(&objects, &nr, region->object);
	if (!ret)
		ret = copy_mappings(capture, is_no_filter, false, step, arg);
	for (size_t i = 0; i < nr && !ret; i++) {
		ret = snapshot_object(capture, objects[i], false);
		if (!ret)
			ret = step(arg);
	}
	free(objects);
	return ret;
}

/* Copying drains the ring, which may find more that is lost. That is left for the next call. */
int snapshot_repair(struct capture *capture)
{
	struct span_set text = capture->lost_text, tables = capture->lost_tables;
	int ret = 0;

	capture->lost_text = capture->lost_tables = (struct span_set){};
	span_set_merge(&text);
	span_set_merge(&tables);
	for (size_t i = 0; i < text.nr && !ret; i++)
		ret = copy_text(capture, text.items[i].first, text.items[i].last + 1, false);
	for (size_t i = 0; i < tables.nr; i++)
		for (uint64_t id = tables.items[i].first; !ret && span_has(tables.items[i], id);
		     id++)
			ret = snapshot_object(capture, id, true);
	free(text.items);
	free(tables.items);
	return ret;
}
