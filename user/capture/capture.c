// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/alloc.h"
#include "capture/capture.h"

/* Under a storm that laps the ring each time, give up and stay stale. */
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
	struct alive *alive = bytes_reserve(&capture->alive, sizeof(*alive));
	struct alive *all = (void *)capture->alive.data, *end = alive;
	bool known;

	/* Most news is of young regions, whose ids are the highest. */
	while (alive > all && alive[-1].id >= region->id)
		alive--;
	known = alive < end && alive->id == region->id;

	if (region->died_seq != UNKNOWN) {
		if (known) {
			memmove(alive, alive + 1, (end - alive - 1) * sizeof(*alive));
			capture->alive.size -= sizeof(*alive);
		}
		return;
	}
	if (!known) {
		memmove(alive + 1, alive, (end - alive) * sizeof(*alive));
		capture->alive.size += sizeof(*alive);
		*alive = (struct alive){ .id = region->id };
	}
	if (region->map_size) {
		alive->map_addr = region->map_addr;
		alive->map_size = region->map_size;
	}
	if (region->object)
		alive->object = region->object;
	alive->seen = true;
}

static int pass_region(struct sink *sink, const struct region *region)
{
	capture_know(capture_of(sink), region);
	return next_sink(sink)->region(next_sink(sink), region);
}

void capture_init(struct capture *capture, struct client *client, struct writer *writer,
		  unsigned int needs, uint64_t seq, uint64_t ns)
{
	*capture = (struct capture){ .writer = writer };
	capture->sink = (struct sink){
		.op = pass_op,
		.batch = needs & STORE_CHANGES ? pass_batch : NULL,
		.region = pass_region,
		.image = needs & STORE_TEXT ? pass_image : NULL,
		.table = needs & STORE_TABLES ? pass_table : NULL,
		.gap = pass_gap,
	};
	stream_init(&capture->stream, client, &capture->sink, seq, ns);
}

void capture_exit(struct capture *capture)
{
	stream_exit(&capture->stream);
	bytes_free(&capture->alive);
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

/* What is neither in the list nor has died since can only have died in a gap. */
static int bury_unseen(struct capture *capture)
{
	const struct gap *gap = &capture->last_gap;
	struct region dead = {
		.born_seq = UNKNOWN,
		.born_ns = UNKNOWN,
		.born_op = UNKNOWN,
		.died_seq = gap->first_seq + (gap->missed ? 0 : gap->lost - 1),
		.died_ns = gap->until_ns,
		.died_op = UNKNOWN,
	};
	int ret = 0;

	for (size_t i = capture->alive.size / sizeof(struct alive); gap->lost && !ret && i--;) {
		const struct alive *alive = (const struct alive *)capture->alive.data + i;

		dead.id = alive->id;
		if (!alive->seen)
			ret = pass_region(&capture->sink, &dead);
	}
	return ret;
}

int capture_regions(struct capture *capture)
{
	for (int attempt = 0; attempt < MAX_LISTINGS; attempt++) {
		struct alive *alive;
		uint64_t head;
		int ret;

		/* An old record must not pass for a sign of life. */
		ret = capture_drain(capture, UNKNOWN);
		if (ret)
			return ret;
		alive = (void *)capture->alive.data;
		for (size_t i = 0; i < capture->alive.size / sizeof(*alive); i++)
			alive[i].seen = false;
		capture->stale = false;

		ret = client_regions(capture->stream.client, &capture->sink, &head);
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
