// SPDX-License-Identifier: GPL-2.0
/*
 * Caches the frame analysis of generated code. A version is a region's code for as long as
 * no change touches it. The cache is set-associative by region id, and is emptied when it
 * has grown too large.
 */
#include <errno.h>

#include "base/alloc.h"
#include "replay/frame_cache.h"
#include "replay/timeline.h"

#define SETS 4096
#define WAYS 8
/* This counts bytes of code. Their analysis takes about 15 times as much memory. */
#define CACHED_BYTES_MAX (4 << 20)
/* A million BPF instructions, the verifier's limit, stay below this. */
#define CODE_BYTES_MAX (32 << 20)

struct version {
	uint64_t region;
	struct span seq;
	void *analysis; /* NULL if the bytes are unknown */
};

struct frame_cache {
	struct replay *replay;
	struct version versions[SETS][WAYS];
	unsigned int victim;
	size_t bytes;
};

struct frame_cache *frame_cache_new(struct replay *replay)
{
	struct frame_cache *cache = xcalloc(1, sizeof(*cache));

	cache->replay = replay;
	return cache;
}

static void drop(struct version *version)
{
	free(version->analysis);
	*version = (struct version){};
}

static void drop_all(struct frame_cache *cache)
{
	for (size_t set = 0; cache->bytes && set < SETS; set++)
		for (size_t way = 0; way < WAYS; way++)
			drop(&cache->versions[set][way]);
	cache->bytes = 0;
}

void frame_cache_free(struct frame_cache *cache)
{
	if (cache)
		drop_all(cache);
	free(cache);
}

bool region_has_frames(const struct region *region)
{
	return (region->kind == KTEXT_REGION_BPF || region->kind == KTEXT_REGION_FTRACE) &&
	       !(region->flags & KTEXT_REGION_CONTAINER) && region->size <= CODE_BYTES_MAX;
}

static int note_record(const struct batch *batch, void *seq)
{
	*(uint64_t *)seq = batch->seq;
	return 1;
}

/* The positions around @seq at which @region has the same bytes. */
static int find_span(struct replay *replay, const struct region *region, uint64_t seq,
		     struct span *span)
{
	struct store_filter filter = STORE_FILTER_ALL;
	struct timeline timeline;
	int ret;

	span->first = region->born_seq == UNKNOWN ? 0 : region->born_seq + 1;
	span->last = MIN(region->died_seq, replay->end);
	span_clip(&filter.addr, region->addr, region->size);
	filter.within = replay_inner_owner(replay, filter.addr, seq);

	ret = timeline_read(&timeline, replay, filter.addr);
	for (size_t i = 0; i < timeline.nr; i++) {
		const struct event *event = &timeline.events[i];

		if (event->type <= EVENT_IMAGE)
			continue;
		if (event->seq < seq)
			span->first = MAX(span->first, event->seq + 1);
		else
			span->last = MIN(span->last, event->seq);
	}
	free(timeline.events);

	if (ret >= 0 && seq < span->last) {
		filter.seq = (struct span){ seq, span->last - 1 };
		ret = store_batches(replay->store, &filter, note_record, &span->last);
	}
	if (ret >= 0 && span->first < seq) {
		filter.seq = (struct span){ span->first, seq - 1 };
		filter.backwards = true;
		ret = store_batches(replay->store, &filter, note_record, &span->first);
		span->first += ret > 0;
	}
	return MIN(ret, 0);
}

static int analyse(struct replay *replay, const struct region *region, uint64_t seq,
		   struct version *version)
{
	struct excerpt text;
	int err;

	excerpt_init(&text, region->addr, region->size, false);
	err = replay_text(replay, seq, &text);
	/* A live history has no text until it is asked for. */
	if (!err && text_known(&text, 0, text.size) < text.size)
		err = replay_fetch_text(replay, seq, &text);
	if (!err && text_known(&text, 0, text.size) == text.size)
		version->analysis = replay->map->arch->analyse_frames(text.bytes, text.size);
	excerpt_free(&text);
	return err ? err : find_span(replay, region, seq, &version->seq);
}

static struct version *make_room(struct frame_cache *cache, struct version *set, size_t bytes)
{
	struct version *version = set;

	if (cache->bytes + bytes > CACHED_BYTES_MAX)
		drop_all(cache);
	cache->bytes += bytes;

	while (version < set + WAYS && version->region)
		version++;
	if (version == set + WAYS)
		version = set + cache->victim++ % WAYS;
	drop(version);
	return version;
}

int frame_cache_find(struct frame_cache *cache, const struct region *region, uint64_t seq,
		     uint64_t addr, struct frame *frame)
{
	struct version *set = cache->versions[region->id % SETS], *version = NULL;

	if (!region_holds(region, addr))
		return 0;
	for (size_t way = 0; way < WAYS && !version; way++)
		if (set[way].region == region->id && span_has(set[way].seq, seq))
			version = &set[way];

	if (!version) {
		int err;

		version = make_room(cache, set, region->size);
		err = analyse(cache->replay, region, seq, version);
		if (err)
			return err;
		version->region = region->id;
	}
	if (!version->analysis)
		return -ENODATA;
	return cache->replay->map->arch->find_frame(version->analysis, addr - region->addr, frame);
}
