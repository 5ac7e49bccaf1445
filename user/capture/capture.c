// SPDX-License-Identifier: GPL-2.0
/*
 * Passes a source's events on to a writer. After a gap, it compares the writer's regions with a
 * list from the source, to find those that died unseen.
 */
#include "base/alloc.h"
#include "capture/capture.h"

/* If the ring is overwritten during this many listings, the capture stays stale. */
#define MAX_LISTINGS 4

static int note_gap(struct sink *sink, const struct gap *gap)
{
	struct capture *capture = container_of(sink, struct capture, sink);

	capture->last_shortfall = *gap;
	if (gap_hides_changes(gap)) {
		capture->stale = true;
		capture->last_gap = *gap;
	}
	return writer_sink(sink->arg)->gap(sink, gap);
}

static int note_image(struct sink *sink, const struct image *image)
{
	struct capture *capture = container_of(sink, struct capture, sink);
	struct span range = SPAN_ALL;

	if (capture->repairs && image->source == IMAGE_BIRTH && !image->bytes &&
	    span_clip(&range, image->addr, image->size))
		span_set_add(&capture->lost_text, range);
	return writer_sink(sink->arg)->image(sink, image);
}

static void note_lost_table(struct sink *sink, uint64_t object)
{
	struct capture *capture = container_of(sink, struct capture, sink);

	if (capture->repairs)
		span_set_add(&capture->lost_tables, (struct span){ object, object });
}

void capture_status(struct capture *capture, const struct module_status *status)
{
	struct store_info *info = writer_info(capture->writer);

	wall_stamp(&info->wall, status->time_ns, status->wall_ns);
	if (info->start_ns == status->load_time_ns && !capture->dated)
		wall_stamp(&info->wall, status->load_time_ns, status->load_wall_ns);
	capture->dated = true;
	/* When ftrace shuts down, the taps die without leaving a record. */
	info->blind |= status->blind;
	if (!info->blind)
		info->sighted_ns = status->time_ns;
}

void capture_init(struct capture *capture, struct source *source, struct writer *writer,
		  unsigned int needs)
{
	const struct store_info *info = writer_info(writer);

	*capture = (struct capture){ .writer = writer, .sink = *writer_sink(writer) };
	capture->copy_ns = source->info.end_ns;
	capture->sink.image = needs & STORE_TEXT ? note_image : NULL;
	capture->sink.gap = note_gap;
	capture->sink.lost_table = note_lost_table;
	if (!(needs & STORE_CHANGES))
		capture->sink.packed_batch = NULL;
	if (!(needs & STORE_TABLES))
		capture->sink.table = NULL;
	if (!(needs & STORE_ATTACHMENTS))
		capture->sink.attachment = NULL;
	capture->stream = (struct stream){ source, &capture->sink, info->end_seq, info->end_ns };
}

int capture_resume(struct capture *capture, struct store *store)
{
	struct span end = { store_info(store)->end_seq, UNKNOWN };
	const struct region_set *regions =
		store_some_regions(store, (struct window){ SPAN_ALL, SPAN_EMPTY, end });
	const struct region *region;
	const struct gap *gaps;
	size_t nr;

	if (!regions)
		return -EBADMSG;
	for_each_region(region, regions)
		if (region->died_seq == UNKNOWN)
			region_set_merge(writer_regions(capture->writer), region, 0);
	/* A recording may have ended before it could list the regions after its last gap. */
	for (gaps = store_gaps(store, &nr); nr--; gaps++)
		if (gap_hides_changes(gaps))
			capture->last_gap = *gaps;
	capture->stale = true;
	return 0;
}

void capture_exit(struct capture *capture)
{
	record_free(&capture->stream.record);
	free(capture->saved);
	free(capture->lost_text.items);
	free(capture->lost_tables.items);
}

int capture_drain(struct capture *capture, uint64_t until)
{
	struct stream *stream = &capture->stream;
	int ret = stream_drain(stream, until);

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
	struct region *region, **missing = NULL;
	size_t nr = 0;
	int ret = 0;

	/* The sink may rearrange the set. */
	for_each_region(region, writer_regions(capture->writer))
		if (gap->lost && !region->marked && region->died_seq == UNKNOWN)
			*array_push(missing, nr) = region;
	for (size_t i = 0; i < nr && !ret; i++) {
		struct region dead = *missing[i];

		dead.died_seq = gap_end(gap) - 1;
		dead.died_ns = gap->until_ns;
		ret = capture->sink.region(&capture->sink, &dead);
	}
	free(missing);
	return ret;
}

/* One that is missing from the list without a record of its going has gone in the last gap. */
int capture_attachments(struct capture *capture)
{
	struct source *source = capture->stream.source;
	struct attachment end = { .until_ns = capture->last_gap.until_ns };
	struct sink *sink = &capture->sink;
	int ret = source->ops->attachments(source, sink);

	return ret ? ret : sink->attachment(sink, &end);
}

static int ignore_attachment(struct sink *sink, const struct attachment *attachment)
{
	return 0;
}

/* The list itself is not kept, as the history may end before the moment that it shows. */
int capture_unseen(struct capture *capture)
{
	struct source *source = capture->stream.source;
	int ret = source->ops->attachments(source,
					   &(struct sink){ .attachment = ignore_attachment });

	return ret ? ret : capture_drain(capture, UNKNOWN);
}

int capture_regions(struct capture *capture)
{
	struct source *source = capture->stream.source;

	for (int attempt = 0; attempt < MAX_LISTINGS; attempt++) {
		struct region *region;
		uint64_t head;
		int ret;

		/* Drain first, so that an old record does not mark a region as seen. */
		ret = capture_drain(capture, UNKNOWN);
		if (ret)
			return ret;
		for_each_region(region, writer_regions(capture->writer))
			region->marked = false;
		capture->stale = false;

		ret = source->ops->regions(source, &capture->sink, &head);
		if (!ret && capture->sink.attachment)
			ret = capture_attachments(capture);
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
