// SPDX-License-Identifier: GPL-2.0
/*
 * A container host makes filters by the million, and a question about one moment must not read
 * them all. The items of regions cannot be searched by time, since a birth does not say when the
 * death will be. So from time to time the writer adds blocks of whole lives, sorted by birth: those
 * that have ended since the last time, and all that still last. A reader needs only the ended lives
 * that meet its question, the last list of lasting ones, and the items that came after that.
 * Each part of a rolling recording has such blocks of its own.
 */
#include "base/alloc.h"
#include "format/pack.h"
#include "store/lives.h"

/* A history with fewer than this is read whole in a few milliseconds. */
#define DEAD_MIN 8192
/* Those born together are split by address, which serves a question about one address too. */
#define BLOCK_LIVES_MAX 512UL
#define GROUP_LIVES (8 * BLOCK_LIVES_MAX)

/* The lasting lives are written each time, so this keeps them to twice the size of the rest. */
bool lives_are_due(const struct region_set *regions)
{
	return regions->nr_dead > (regions->nr - regions->nr_dead) / 2 + DEAD_MIN;
}

static bool lasts(struct region *region, void *unused)
{
	return region->died_seq == UNKNOWN;
}

void lives_drop_ended(struct region_set *regions)
{
	region_set_filter(regions, lasts, NULL);
}

static struct span addresses(const struct region *region)
{
	struct span span = { region->addr, region->addr + MAX(region->size, 1) - 1 };

	if (region->map_size)
		span_add(&span, region->map_addr, region->map_addr + region->map_size - 1);
	return span;
}

static int by_address(const void *a, const void *b)
{
	return compare_u64((*(struct region *const *)a)->addr, (*(struct region *const *)b)->addr);
}

static void fill_block(struct block *block, struct bytes *bytes, struct region **regions, size_t nr,
		       uint64_t start_seq)
{
	block->seq = block->time = block->addr = block->op = SPAN_EMPTY;
	bytes->size = 0;
	for (size_t i = 0; i < nr; i++) {
		struct region region = *regions[i];

		code_region(bytes, NULL, &region);
		/* An earlier part has this life as one that lasts, so later questions need its end. */
		if (region.born_seq == UNKNOWN || region.born_seq < start_seq)
			region.died_seq = region.died_ns = UNKNOWN;
		span_join(&block->seq, region_seqs(&region));
		span_join(&block->time, region_times(&region));
		span_join(&block->addr, addresses(&region));
	}
}

/* Writes the inner ones of @regions that belong in a block like @model. */
static int write_sort(struct region_set *regions, struct block model, uint64_t start_seq,
		      lives_put_fn put, struct writer *writer)
{
	struct region **chosen = xcalloc(regions->nr, sizeof(void *)), *region;
	struct bytes bytes = {};
	size_t nr = 0;
	int err = 0;

	for_each_region(region, regions)
		if (region_is_inner(region) &&
		    lasts(region, NULL) == (model.detail == LIVES_LASTING) &&
		    !(region->flags & KTEXT_REGION_FILTER) == !model.filters)
			chosen[nr++] = region;
	for (size_t i = 0; !err && i < nr; i += BLOCK_LIVES_MAX) {
		struct block block = model;

		if (!(i % GROUP_LIVES))
			array_sort(chosen + i, MIN(nr - i, GROUP_LIVES), by_address);
		fill_block(&block, &bytes, chosen + i, MIN(nr - i, BLOCK_LIVES_MAX), start_seq);
		err = put(writer, &block, bytes.data, bytes.size);
	}
	bytes_free(&bytes);
	free(chosen);
	return err;
}

int lives_write(struct region_set *regions, uint64_t set, uint64_t start_seq, lives_put_fn put,
		struct writer *writer)
{
	const struct block models[] = {
		{ BLOCK_LIVES, .owner = set, .detail = LIVES_ENDED },
		{ BLOCK_LIVES, .owner = set, .detail = LIVES_ENDED, .filters = GAP_FILTERS },
		{ BLOCK_LIVES, .owner = set, .detail = LIVES_LASTING },
		{ BLOCK_LIVES, .owner = set, .detail = LIVES_LASTING, .filters = GAP_FILTERS },
	};
	int err = 0;

	/* Ids rise with the time of birth. */
	region_set_sort(regions);
	for (size_t i = 0; !err && i < ARRAY_SIZE(models); i++)
		err = write_sort(regions, models[i], start_seq, put, writer);
	lives_drop_ended(regions);
	return err;
}

bool window_meets(struct window window, struct span addr, struct span time, struct span seq)
{
	return span_meets(window.addr, addr) &&
	       (span_meets(window.time, time) || span_meets(window.seq, seq));
}

bool window_has_region(struct window window, const struct region *region)
{
	return window_meets(window, addresses(region), region_times(region), region_seqs(region));
}
