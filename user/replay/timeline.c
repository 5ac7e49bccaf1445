// SPDX-License-Identifier: GPL-2.0
/* Collects a timeline from the history's gaps, regions and images. */
#include "base/alloc.h"
#include "replay/timeline.h"

static struct event *add(struct timeline *line, enum event_type type, uint64_t seq,
			 struct span addr)
{
	struct event *event = array_push(line->events, line->nr);

	*event = (struct event){ .seq = seq, .type = type, .addr = addr, .order = line->nr };
	return event;
}

/* If a birth or death lies in a gap, it is not known what was in memory next to it. */
static bool is_outside_gap(const struct timeline *line, uint64_t record)
{
	return !replay_gap_between(line->replay, record, record + 1);
}

/* Within a gap of filters, nothing is known of them and their containers but that gap. */
static bool is_told(const struct timeline *line, const struct region *region, uint64_t record)
{
	return record != UNKNOWN && (region_is_apart_from_filters(region) ||
				     !replay_lacks_filters(line->replay, record, record));
}

static int add_mapping(void *arg, const struct region *region)
{
	bool carved = region->flags & KTEXT_REGION_CARVED;
	struct timeline *line = arg;
	struct span addr = line->addr;

	if (!span_clip(&addr, region->map_addr, region->map_size))
		return 0;
	if (is_told(line, region, region->born_seq)) {
		add(line, EVENT_BIRTH, region->born_seq, addr);
		if (carved && is_outside_gap(line, region->born_seq))
			add(line, EVENT_VACANT, region->born_seq, addr)->source = IMAGE_BIRTH;
	}
	if (is_told(line, region, region->died_seq)) {
		add(line, EVENT_DEATH, region->died_seq, addr);
		if (carved && is_outside_gap(line, region->died_seq))
			add(line, EVENT_VACANT, region->died_seq + 1, addr)->source = IMAGE_DEATH;
	}
	return 0;
}

static int add_image(const struct store_image *found, void *arg)
{
	const struct image *image = &found->image;
	struct timeline *line = arg;
	struct span addr = line->addr;
	struct event *event;

	if (!span_clip(&addr, image->addr, image->size))
		return 0;
	/* A mapping that is rewritten in place is born again, which only its image records. */
	if (image->source == IMAGE_BIRTH && image->seq)
		add(line, EVENT_BIRTH, image->seq - 1, addr);
	if (found->lost || replay_inside_gap(line->replay, image->seq))
		return 0;

	event = add(line, EVENT_IMAGE, image->seq, addr);
	event->source = image->source;
	event->ns = found->ns;
	event->handle = found->handle;
	return 0;
}

static void add_filter_gap(struct timeline *line, uint64_t record, uint64_t seq)
{
	struct span_set room = replay_room_for_filters(line->replay, line->addr, seq);

	for (size_t i = 0; i < room.nr; i++)
		add(line, EVENT_FILTER_GAP, record, room.items[i]);
	free(room.items);
}

/* Code that comes or goes within a gap of filters may have one before it or after. */
static int add_inner_ends(void *arg, const struct region *region)
{
	const uint64_t ends[] = { region->born_seq, region->died_seq };
	struct timeline *line = arg;
	struct span addr = line->addr;

	if (!region_is_inner(region) || !region_is_apart_from_filters(region) ||
	    !span_clip(&addr, region->addr, region->size))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (replay_lacks_filters(line->replay, ends[i], ends[i]))
			add(line, EVENT_FILTER_GAP, ends[i], addr);
	return 0;
}

static void add_filter_gaps(struct timeline *line)
{
	const struct replay *replay = line->replay;

	for (size_t i = 0; i < replay->nr_filter_gaps; i++) {
		const struct gap *gap = &replay->filter_gaps[i];

		add_filter_gap(line, gap->first_seq, gap->first_seq);
		add_filter_gap(line, gap_end(gap) - 1, gap_end(gap));
	}
	if (replay->nr_filter_gaps)
		addrmap_each_at(replay->map, line->addr, ANY_POSITION, add_inner_ends, line);
}

static int by_position(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	if (a->seq != b->seq)
		return compare_u64(a->seq, b->seq);
	return compare_u64(a->type, b->type) ?: compare_u64(a->order, b->order);
}

int timeline_read(struct timeline *timeline, struct replay *replay, struct span addr)
{
	struct store_filter filter = STORE_FILTER_ALL;
	const struct gap *gaps;
	size_t nr;
	int err;

	*timeline = (struct timeline){ replay, addr };
	gaps = replay_gaps(replay, 0, replay->end, &nr);
	for (size_t i = 0; i < nr; i++) {
		add(timeline, EVENT_GAP, gaps[i].first_seq, addr);
		add(timeline, EVENT_GAP, gap_end(&gaps[i]) - 1, addr);
	}
	add_filter_gaps(timeline);
	addrmap_each_mapping(replay->map, addr, add_mapping, timeline);

	filter.addr = addr;
	filter.seq.last = replay->end;
	err = store_images(replay->store, &filter, add_image, timeline);
	array_sort(timeline->events, timeline->nr, by_position);
	return err ? err : replay->map->error;
}

bool event_precedes(const struct event *event, uint64_t seq)
{
	return event->seq < seq || (event->seq == seq && event->type <= EVENT_IMAGE);
}
