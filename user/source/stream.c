// SPDX-License-Identifier: GPL-2.0
/* Reads records from a source in order, and accounts for each one as an event or as a gap. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "source/stream.h"

/* Fetches a record's image into *@bytes, to be freed. That is NULL if the module has lost it. */
static int fetch(struct stream *stream, const struct record *record, void **bytes)
{
	int err;

	*bytes = NULL;
	if (record->image == UNKNOWN)
		return 0;
	*bytes = xmalloc(record->image_size);
	err = stream->source->ops->image(stream->source, record->image, *bytes, record->image_size);
	if (err) {
		free(*bytes);
		*bytes = NULL;
	}
	return err == -ESTALE ? 0 : err;
}

static int deliver_region(struct stream *stream, struct record *record)
{
	bool birth = record->type == KTEXT_RECORD_BIRTH, death = record->type == KTEXT_RECORD_DEATH;
	struct region *region = &record->region;
	struct sink *sink = stream->sink;
	bool has_image = (birth || death) && region->map_size && sink->image;
	void *bytes = NULL;
	int err = 0;

	if (birth) {
		region->born_seq = record->seq;
		region->born_op = record->op_id;
		if (region->born_ns == UNKNOWN)
			region->born_ns = record->time_ns;
	} else if (death) {
		region->died_seq = record->seq;
		region->died_op = record->op_id;
		region->died_ns = record->time_ns;
	}

	/* Fetched first, so that a failure leaves the whole record undelivered. */
	if (has_image && record->fill.next) {
		bytes = xmalloc(region->map_size);
		ktext_fill(bytes, record->fill.next, region->map_size);
	} else if (has_image && record->image_size == region->map_size) {
		err = fetch(stream, record, &bytes);
	}
	if (!err && sink->region)
		err = sink->region(sink, region);
	if (err >= 0 && has_image) {
		struct image image = {
			.source = birth ? IMAGE_BIRTH : IMAGE_DEATH,
			.seq = record->seq + birth,
			.region = region->id,
			.addr = region->map_addr,
			.size = region->map_size,
			.bytes = bytes,
			.filter = record->filter,
		};

		err = sink->image(sink, &image);
	}
	free(bytes);
	return err;
}

static int deliver_table(struct stream *stream, const struct record *record)
{
	struct sink *sink = stream->sink;
	void *entries;
	int err = fetch(stream, record, &entries);
	struct table table = { record->object, record->seq, entries, record->image_size };

	if (entries)
		err = sink->table(sink, &table);
	else if (!err && sink->lost_table)
		sink->lost_table(sink, record->object);
	free(entries);
	return err;
}

static int deliver_gap(struct stream *stream, struct gap gap)
{
	/* A record is stamped before it is visible, so it may predate a status. */
	gap.since_ns = gap_hides_filters(&gap) ? MIN(stream->time_ns, gap.until_ns) : gap.until_ns;
	return stream->sink->gap ? stream->sink->gap(stream->sink, &gap) : 0;
}

static int drop_filter(struct stream *stream, const struct record *record)
{
	struct gap gap = { stream->seq, 1, .until_ns = record->time_ns, .what = GAP_FILTERS };

	if (record->type == KTEXT_RECORD_BEGIN || record->type == KTEXT_RECORD_END)
		gap.what = op_gap_kind(&record->op);
	return deliver_gap(stream, gap);
}

static int deliver(struct stream *stream, struct record *record)
{
	struct sink *sink = stream->sink;

	if (record->type == KTEXT_RECORD_MISSED)
		return deliver_gap(stream, (struct gap){ stream->seq, record->count, UNKNOWN,
							 record->time_ns, true, record->what });
	if (record->filter && stream->drops_filters)
		return drop_filter(stream, record);
	stream->time_ns = record->time_ns;

	switch (record->type) {
	case KTEXT_RECORD_BEGIN:
	case KTEXT_RECORD_END:
		return sink->packed_op ? sink->packed_op(sink, &record->op) : 0;
	case KTEXT_RECORD_CHANGES:
		return sink->packed_batch ? sink->packed_batch(sink, &record->batch) : 0;
	case KTEXT_RECORD_BIRTH:
	case KTEXT_RECORD_NAME:
	case KTEXT_RECORD_DEATH:
	case KTEXT_RECORD_REPEAT:
		return deliver_region(stream, record);
	case KTEXT_RECORD_TABLE:
		return sink->table ? deliver_table(stream, record) : 0;
	case KTEXT_RECORD_ATTACH:
	case KTEXT_RECORD_DETACH:
		return sink->attachment ? sink->attachment(sink, &record->attachment) : 0;
	default:
		return 0;
	}
}

/* Gives up the records before @seq, none of which is later than @until_ns. */
static int skip_to(struct stream *stream, uint64_t seq, uint64_t until_ns, uint32_t what)
{
	struct gap gap = { stream->seq, seq - stream->seq, .until_ns = until_ns, .what = what };
	int err = seq > stream->seq ? deliver_gap(stream, gap) : 0;

	if (err < 0)
		return err;
	stream->seq = MAX(stream->seq, seq);
	return 0;
}

int stream_abandon(struct stream *stream, uint64_t final)
{
	return skip_to(stream, final, stream->source->ops->now(stream->source),
		       KTEXT_MISSED_ANYTHING);
}

/*
 * The records from the stream's position up to @end will never come. They are given up together
 * once the next record has been read, as only that tells their time.
 */
struct shortfall {
	uint64_t end;
	uint32_t what; /* as in struct gap */
};

static void note_shortfall(const struct stream *stream, struct shortfall *lack, uint64_t end,
			   uint32_t what)
{
	if (lack->end <= stream->seq || lack->what == GAP_FILTERS || what == KTEXT_MISSED_ANYTHING)
		lack->what = what;
	lack->end = end;
}

static int deliver_reply(struct stream *stream, struct records *records, struct shortfall *lack,
			 uint64_t until)
{
	struct record *record = &stream->record;

	if (records->seq > MAX(stream->seq, lack->end))
		note_shortfall(stream, lack, records->seq, KTEXT_MISSED_ANYTHING);
	while (stream->seq < until) {
		int ret = records_next(records, record);

		if (ret <= 0)
			return ret ? source_malformed() : 0;
		if (record->type == RECORD_SKIPPED || record->type == RECORD_SKIPPED_PROGRAMS) {
			note_shortfall(stream, lack, records->seq,
				       record->type == RECORD_SKIPPED ? GAP_FILTERS : GAP_PROGRAMS);
			continue;
		}
		ret = skip_to(stream, MIN(record->seq, until), record->time_ns, lack->what);
		if (ret || record->seq >= until)
			return ret;
		ret = deliver(stream, record);
		if (ret < 0)
			return ret;
		stream->time_ns = record->time_ns;
		stream->seq++;
		ret = stream->step ? stream->step(stream) : 0;
		if (ret)
			return ret;
	}
	return 0;
}

int stream_drain(struct stream *stream, uint64_t until)
{
	struct source *source = stream->source;
	struct shortfall lack = {};
	/* Stop at the first head that is seen, or a busy kernel could keep us here for ever. */
	uint64_t goal = until;

	while (stream->seq < goal) {
		struct records records;
		int err = source->ops->read(source, MAX(stream->seq, lack.end), &records);

		if (err)
			return err;
		goal = MIN(goal, records.head);
		err = deliver_reply(stream, &records, &lack, until);
		if (!err && lack.end > stream->seq && lack.end >= records.head)
			err = skip_to(stream, MIN(lack.end, until), source->ops->now(source),
				      lack.what);
		if (err)
			return err;
	}
	return 0;
}
