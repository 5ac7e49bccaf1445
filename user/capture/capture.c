// SPDX-License-Identifier: GPL-2.0
/*
 * Passes a source's events on to a writer, and keeps the list of live regions on
 * the way. After a gap, that list shows which regions died unseen.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/bisect.h"
#include "capture/capture.h"

/* If the ring is overwritten during this many listings, the capture stays stale. */
#define MAX_LISTINGS 4

static struct capture *capture_of(struct sink *sink)
{
	return container_of(sink, struct capture, sink);
}

static struct sink *next_sink(struct sink *sink)
{
	return writer_sink(capture_of(sink)->writer);
}

static int pass_op(struct sink *sink, const struct op *op)
{
	return next_sink(sink)->op(next_sink(sink), op);
}

static int pass_batch(struct sink *sink, const struct batch *batch)
{
	return next_sink(sink)->batch(next_sink(sink), batch);
}

static int pass_image(struct sink *sink, const struct image *image)
{
	return next_sink(sink)->image(next_sink(sink), image);
}

static int pass_table(struct sink *sink, const struct table *table)
{
	return next_sink(sink)->table(next_sink(sink), table);
}

static int pass_gap(struct sink *sink, const struct gap *gap)
{
	capture_of(sink)->stale = true;
	capture_of(sink)->last_gap = *gap;
	return next_sink(sink)->gap(next_sink(sink), gap);
}

void capture_know(struct capture *capture, const struct region *region)
{
	struct alive **all = capture->alive;
	size_t nr = capture->nr_alive, at = bisect(i, nr, all[i]->region.id < region->id);
	bool known = at < nr && all[at]->region.id == region->id;

	if (region->died_seq != UNKNOWN) {
		if (known) {
			free(all[at]);
			memmove(all + at, all + at + 1,
				(--capture->nr_alive - at) * sizeof(void *));
		}
		return;
	}
	if (known) {
		region_merge(&all[at]->region, region, 0);
	} else {
		all = xgrow(all, &capture->alive_room, ++capture->nr_alive, sizeof(void *));
		memmove(all + at + 1, all + at, (nr - at) * sizeof(void *));
		all[at] = xmemdup(&(struct alive){ .region = *region }, sizeof(struct alive));
		capture->alive = all;
	}
	all[at]->region.name = NULL;
	all[at]->seen = true;
}

static int pass_region(struct sink *sink, const struct region *region)
{
	capture_know(capture_of(sink), region);
	return next_sink(sink)->region(next_sink(sink), region);
}

void capture_init(struct capture *capture, struct source *source, struct writer *writer,
		  unsigned int needs)
{
	const struct store_info *info = writer_info(writer);

	*capture = (struct capture){ .writer = writer };
	capture->sink = (struct sink){
		.op = pass_op,
		.batch = needs & STORE_CHANGES ? pass_batch : NULL,
		.region = pass_region,
		.image = needs & STORE_TEXT ? pass_image : NULL,
		.table = needs & STORE_TABLES ? pass_table : NULL,
		.gap = pass_gap,
	};
	stream_init(&capture->stream, source, &capture->sink, info->end_seq, info->end_ns);
}

void capture_exit(struct capture *capture)
{
	stream_exit(&capture->stream);
	while (capture->nr_alive)
		free(capture->alive[--capture->nr_alive]);
	free(capture->alive);
	bytes_free(&capture->saved);
}

int capture_drain(struct capture *capture, uint64_t until)
{
	struct stream *stream = &capture->stream;
	int ret = until > stream->seq ? stream_drain(stream, until) : 0;

	if (!ret)
		writer_advance(capture->writer, stream->seq, stream->time_ns);
	return ret;
}

int capture_abandon(struct capture *capture, uint64_t final)
{
	int ret = stream_abandon(&capture->stream, final);

	writer_info(capture->writer)->state = STORE_UNLOADED;
	return ret && ret != -ECANCELED ? ret : writer_commit(capture->writer);
}

/* A region that is not in the list, and whose death was not seen, must have died in a gap. */
static int bury_unseen(struct capture *capture)
{
	const struct gap *gap = &capture->last_gap;
	struct region dead = {
		.born_seq = UNKNOWN,
		.born_ns = UNKNOWN,
		.born_op = UNKNOWN,
		.died_seq = gap_end(gap) - 1,
		.died_ns = gap->until_ns,
		.died_op = UNKNOWN,
	};
	int ret = 0;

	for (size_t i = capture->nr_alive; gap->lost && !ret && i--;) {
		dead.id = capture->alive[i]->region.id;
		if (!capture->alive[i]->seen)
			ret = pass_region(&capture->sink, &dead);
	}
	return ret;
}

int capture_regions(struct capture *capture)
{
	struct source *source = capture->stream.source;

	for (int attempt = 0; attempt < MAX_LISTINGS; attempt++) {
		uint64_t head;
		int ret;

		/* Drain first, so that an old record does not mark a region as seen. */
		ret = capture_drain(capture, UNKNOWN);
		if (ret)
			return ret;
		for (size_t i = 0; i < capture->nr_alive; i++)
			capture->alive[i]->seen = false;
		capture->stale = false;

		ret = source->ops->regions(source, &capture->sink, &head);
		if (!ret)
			ret = capture_drain(capture, UNKNOWN);
		if (ret)
			return ret;
		if (!capture->stale) {
			ret = bury_unseen(capture);
			return ret ? ret : writer_listed(capture->writer, head);
		}
	}
	return 0;
}
