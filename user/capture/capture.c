// SPDX-License-Identifier: GPL-2.0
/*
 * Passes a source's events on to a writer. After a gap, it compares the writer's regions with a
 * list from the source, to find those that died unseen.
 */
#include <unistd.h>

#include "base/alloc.h"
#include "capture/capture.h"

/* If the ring is overwritten during this many listings, the capture stays stale. */
#define MAX_LISTINGS 4

static void note_skipped(struct capture *capture, uint64_t first, uint64_t end)
{
	size_t nr = capture->nr_skipped;

	capture->filters_stale = true;
	if (nr && capture->skipped[nr - 1].last + 1 >= first)
		span_add(&capture->skipped[nr - 1], first, end - 1);
	else
		*array_push(capture->skipped, capture->nr_skipped) = (struct span){ first,
										    end - 1 };
}

static int note_gap(struct sink *sink, const struct gap *gap)
{
	struct capture *capture = container_of(sink, struct capture, sink);

	if (!gap_is_of_filters(gap))
		capture->last_shortfall = *gap;
	if (gap_hides_changes(gap)) {
		capture->stale = true;
		capture->last_gap = *gap;
	}
	/* Only one that follows regions lists them again. */
	if (gap_is_of_filters(gap) && sink->region)
		note_skipped(capture, gap->first_seq, gap_end(gap));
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

/* Other messages are not kept, as they may tell of anything that the machine has done. */
static int keep_if_of_report(struct log_tail *tail, const struct log_line *line)
{
	struct capture *capture = container_of(tail, struct capture, log);

	if ((capture->skips_old_log && line->ns < tail->since_ns) ||
	    !splitter_add_line(&capture->reports, line))
		return 0;
	capture->has_new_log = true;
	return writer_log(capture->writer, line);
}

int capture_log(struct capture *capture)
{
	struct store_info *info = writer_info(capture->writer);
	struct source *source = capture->stream.source;
	int err = capture->reports.arch ? source->ops->log(source, &capture->log) : 0;

	if (capture->log.lost)
		info->holds |= STORE_UNSURE_LOG;
	return err;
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
	capture->log = (struct log_tail){ keep_if_of_report,
					  clock_log_before(source->info.stamp, info->start_ns),
					  -1 };
	capture->reports.arch = needs & STORE_LOG ? arch_named(info->arch) : NULL;
	capture->stream = (struct stream){ source, &capture->sink, info->end_seq, info->end_ns };
}

int capture_resume(struct capture *capture, struct store *store)
{
	struct span end = { store_info(store)->end_seq, UNKNOWN };
	const struct region_set *regions =
		store_some_regions(store, (struct window){ SPAN_ALL, SPAN_EMPTY, end });
	const struct region *region;
	const uint64_t *listings;
	const struct gap *gaps;
	uint64_t listed;
	size_t nr;

	if (!regions)
		return -EBADMSG;
	for_each_region(region, regions)
		if (region->died_seq == UNKNOWN)
			region_set_merge(writer_regions(capture->writer), region, 0);
	/* A recording may have ended before it could list the regions after its last gap. */
	listings = store_listings(store, LISTED_ALL, &nr);
	listed = nr ? listings[nr - 1] : 0;
	for (gaps = store_gaps(store, &nr); nr--; gaps++) {
		if (gap_hides_changes(gaps))
			capture->last_gap = *gaps;
		if (gap_is_of_filters(gaps) && gap_end(gaps) > listed)
			note_skipped(capture, MAX(gaps->first_seq, listed), gap_end(gaps));
	}
	capture->stale = true;
	return 0;
}

void capture_exit(struct capture *capture)
{
	record_free(&capture->stream.record);
	splitter_flush(&capture->reports, true);
	if (capture->log.fd >= 0)
		close(capture->log.fd);
	free(capture->saved);
	free(capture->skipped);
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

/*
 * Gives @region its death in a gap, if it can have had one. Other code may have taken a filter's
 * place within a gap of filters, so its death is put as early as it can have been.
 */
static bool find_death(const struct capture *capture, struct region *region)
{
	uint64_t born = region->born_seq == UNKNOWN ? 0 : region->born_seq + 1;
	size_t at = bisect(i, capture->nr_skipped, capture->skipped[i].last < born);
	const struct gap *gap = &capture->last_gap;
	bool is_filter = region->flags & KTEXT_REGION_FILTER;

	if (is_filter && capture->filters_stale)
		return false;
	if (is_filter && at < capture->nr_skipped) {
		region->died_seq = MAX(capture->skipped[at].first, born);
		region->died_ns = capture->stream.time_ns;
		return true;
	}
	region->died_seq = gap_end(gap) - 1;
	region->died_ns = gap->until_ns;
	return gap->lost;
}

/* A region that is not in the list, and whose death was not seen, must have died in a gap. */
static int bury_unseen(struct capture *capture)
{
	struct region *region, **missing = NULL;
	size_t nr = 0;
	int ret = 0;

	/* The sink may rearrange the set. */
	for_each_region(region, writer_regions(capture->writer))
		if (!region->marked && region->died_seq == UNKNOWN)
			*array_push(missing, nr) = region;
	for (size_t i = 0; i < nr && !ret; i++) {
		struct region dead = *missing[i];

		if (find_death(capture, &dead))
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

static int end_listing(struct capture *capture, uint64_t head)
{
	int ret = bury_unseen(capture);

	if (ret || capture->filters_stale)
		return ret;
	capture->nr_skipped = 0;
	return writer_listed_filters(capture->writer, head);
}

static int pass_filter(struct sink *sink, const struct region *region)
{
	struct sink *next = sink->arg;

	return region->flags & KTEXT_REGION_FILTER ? next->region(next, region) : 0;
}

/* It adds nothing but filters to the history, since any user can make it necessary. */
int capture_filters(struct capture *capture)
{
	struct sink filters = { .region = pass_filter, .arg = &capture->sink };
	struct source *source = capture->stream.source;
	int ret = capture_drain(capture, UNKNOWN);
	struct region *region;
	uint64_t head;

	if (ret || capture->stale)
		return ret;
	for_each_region(region, writer_regions(capture->writer))
		region->marked = !(region->flags & KTEXT_REGION_FILTER);
	capture->filters_stale = false;
	ret = source->ops->regions(source, &filters, &head);
	if (!ret)
		ret = capture_drain(capture, UNKNOWN);
	return ret || capture->stale ? ret : end_listing(capture, head);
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
		capture->stale = capture->filters_stale = false;

		ret = source->ops->regions(source, &capture->sink, &head);
		if (!ret && capture->sink.attachment)
			ret = capture_attachments(capture);
		if (!ret)
			ret = capture_drain(capture, UNKNOWN);
		if (ret)
			return ret;
		if (!capture->stale) {
			ret = writer_listed_apart(capture->writer, head);
			return ret ? ret : end_listing(capture, head);
		}
	}
	return 0;
}
