// SPDX-License-Identifier: GPL-2.0
/*
 * Works out the text at a position, and fills in an excerpt with it.
 *
 * Images and changes both show bytes: a change shows what they were before it, and what they
 * are after it. So a byte has the value that is met first on a walk away from the position,
 * unless a birth, a death or a gap is met before that. The walk goes into the past first,
 * and then into the future for the bytes that are still unknown.
 *
 * Both ways give the same value, unless a write that no mechanism made lies in between.
 */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/span.h"
#include "base/text.h"
#include "replay/doubt.h"
#include "replay/timeline.h"

/* What a walk still looks for, for each byte. */
#define WANT_VALUE 0x1
#define WANT_WRITER 0x2

#define WALK_DONE 1
/* How many records ahead to look for a write that is said to come soon. */
#define SOON 64

struct walk {
	struct replay *replay;
	struct excerpt *text;
	struct span addr;
	uint64_t seq;
	const struct region *within;
	struct timeline timeline;

	bool backwards;
	uint8_t *wants;
	size_t nr_wanting;

	bool only_ahead; /* the past is left out */
	uint64_t ahead_ns; /* the latest snapshot that gave a value from the future, or 0 */
};

void excerpt_init(struct excerpt *text, uint64_t addr, size_t size, bool writers)
{
	*text = (struct excerpt){ .addr = addr, .size = MIN(size, UINT64_MAX - addr) };
	text->bytes = xcalloc(size + 1, 1);
	text->state = xcalloc(size + 1, 1);
	if (writers)
		text->writer = xcalloc(size + 1, sizeof(*text->writer));
}

void excerpt_free(struct excerpt *text)
{
	free(text->bytes);
	free(text->state);
	free(text->writer);
	*text = (struct excerpt){};
}

size_t text_known(const struct excerpt *text, size_t offset, size_t size)
{
	size_t n = 0;

	while (n < size && offset + n < text->size && text->state[offset + n] == BYTE_KNOWN)
		n++;
	return n;
}

/* Where the bytes stop being equal to the one at @from. Most runs are as long as an image. */
static size_t run_end(const uint8_t *bytes, size_t from, size_t to)
{
	uint64_t word = bytes[from] * (UINT64_MAX / UINT8_MAX);
	size_t at = from;

	while (at + sizeof(word) <= to && load64(bytes + at) == word)
		at += sizeof(word);
	while (at < to && bytes[at] == bytes[from])
		at++;
	return at;
}

/* Stops looking for @what of @nr bytes from @i on, which all want the same. */
static inline void settle(struct walk *walk, size_t i, size_t nr, uint8_t what)
{
	if (walk->wants[i] && !(walk->wants[i] & ~what))
		walk->nr_wanting -= nr;
	memset(walk->wants + i, walk->wants[i] & ~what, nr);
}

/* Likewise, these bytes have been seen to be @values. */
static inline void see(struct walk *walk, size_t i, size_t nr, const uint8_t *values)
{
	if (!(walk->wants[i] & WANT_VALUE))
		return;
	memcpy(walk->text->bytes + i, values, nr);
	memset(walk->text->state + i, BYTE_KNOWN, nr);
	settle(walk, i, nr, WANT_VALUE);
}

static int meet_image(struct walk *walk, const struct event *event, size_t from, size_t to)
{
	uint8_t *bytes;
	int err;

	while (from < to && !(walk->wants[from] & WANT_VALUE))
		from = run_end(walk->wants, from, to);
	if (from == to)
		return 0;

	if (!walk->backwards && event->ns != UNKNOWN)
		walk->ahead_ns = MAX(walk->ahead_ns, event->ns);
	bytes = xmalloc(to - from);
	err = store_image_read(walk->replay->store, event->handle, walk->addr.first + from,
			       to - from, bytes);
	for (size_t i = from, end; !err && i < to; i = end) {
		end = run_end(walk->wants, i, to);
		see(walk, i, end - i, bytes + (i - from));
	}
	free(bytes);
	return err;
}

static int meet_event(struct walk *walk, const struct event *event)
{
	size_t from = event->addr.first - walk->addr.first;
	size_t to = event->addr.last - walk->addr.first + 1;
	const uint8_t *fill = walk->replay->map->arch->fill;
	bool hides_writer = (event->type == EVENT_GAP || event->type == EVENT_FILTER_GAP) &&
			    event->seq >= walk->replay->start;

	if (event->type == EVENT_IMAGE)
		return meet_image(walk, event, from, to);

	for (size_t i = from; i < to; i++) {
		if (event->type == EVENT_VACANT) {
			see(walk, i, 1, &fill[(walk->addr.first + i) % ARCH_FILL_SIZE]);
			continue;
		}
		if (hides_writer && (walk->wants[i] & WANT_WRITER))
			walk->text->writer[i] = UNKNOWN;
		settle(walk, i, 1, WANT_VALUE | WANT_WRITER);
	}
	return 0;
}

static void meet_change(struct walk *walk, const struct change *change, uint64_t op)
{
	const uint8_t *bytes = walk->backwards ? change->new : change->old;
	struct span addr = walk->addr;

	if ((change->flags & KTEXT_CHANGE_DORMANT) || !span_clip(&addr, change->addr, change->len))
		return;
	for (size_t n = 0; n <= addr.last - addr.first; n++) {
		size_t i = addr.first + n - walk->addr.first;

		see(walk, i, 1, &bytes[addr.first + n - change->addr]);
		if (walk->wants[i] & WANT_WRITER) {
			walk->text->writer[i] = op;
			settle(walk, i, 1, WANT_WRITER);
		}
	}
}

static int meet_batch(const struct batch *batch, void *arg)
{
	struct walk *walk = arg;

	for (size_t i = 0; i < batch->nr; i++)
		meet_change(walk, &batch->changes[walk->backwards ? batch->nr - 1 - i : i],
			    batch->op);
	return walk->nr_wanting ? 0 : WALK_DONE;
}

/* Meets the changes in records @from to @to - 1, in the direction of the walk. */
static int meet_records(struct walk *walk, uint64_t from, uint64_t to)
{
	struct store_filter filter = STORE_FILTER_ALL;
	int ret;

	if (from >= to)
		return 0;
	filter.seq = (struct span){ from, to - 1 };
	filter.addr = walk->addr;
	filter.backwards = walk->backwards;
	filter.within = walk->within;
	ret = store_batches(walk->replay->store, &filter, meet_batch, walk);
	return ret < 0 ? ret : 0;
}

/* The number of events that are in the past. */
static size_t events_before(const struct walk *walk)
{
	const struct event *events = walk->timeline.events;
	size_t nr = bisect(i, walk->timeline.nr, event_precedes(&events[i], walk->seq));

	for (; walk->text->ns && nr; nr--) {
		const struct event *last = &events[nr - 1];

		if (last->seq != walk->seq || last->type != EVENT_IMAGE ||
		    last->source == IMAGE_BIRTH || last->ns <= walk->text->ns)
			break;
	}
	return nr;
}

/* Changes are read only as far as the next event, which may well end the walk. */
static int walk_away(struct walk *walk, bool backwards, uint64_t limit)
{
	const struct event *events = walk->timeline.events;
	size_t next = events_before(walk); /* the event to meet; going backwards, one more */
	uint64_t at = walk->seq;
	int err = 0;

	walk->backwards = backwards;
	while (!err && walk->nr_wanting) {
		const struct event *event = NULL;
		uint64_t stop;

		if (backwards && next)
			event = &events[--next];
		else if (!backwards && next < walk->timeline.nr && events[next].seq <= limit)
			event = &events[next++];
		stop = event ? event->seq : limit;
		err = backwards ? meet_records(walk, stop, at) : meet_records(walk, at, stop);
		if (err || !event)
			break;
		err = meet_event(walk, event);
		at = stop;
	}
	return err;
}

static void want_unknown(struct walk *walk, uint8_t what)
{
	walk->nr_wanting = 0;
	for (size_t i = 0, end; i < walk->text->size; i = end) {
		bool unknown = walk->text->state[i] == BYTE_UNKNOWN;

		end = run_end(walk->text->state, i, walk->text->size);
		memset(walk->wants + i, unknown ? what : 0, end - i);
		walk->nr_wanting += unknown ? end - i : 0;
	}
}

static void mark_present(struct walk *walk, uint64_t addr, uint32_t size)
{
	struct span span = walk->addr;

	if (span_clip(&span, addr, size))
		memset(walk->text->state + (span.first - walk->addr.first), BYTE_UNKNOWN,
		       span.last - span.first + 1);
}

static int mark_region(void *arg, const struct region *region)
{
	struct walk *walk = arg;

	if (!(region->flags & KTEXT_REGION_UNTRACKED))
		mark_present(walk, region->addr, region->size);
	mark_present(walk, region->map_addr, region->map_size);
	return 0;
}

static int walk_both_ways(struct walk *walk)
{
	struct excerpt *text = walk->text;
	int err = timeline_read(&walk->timeline, walk->replay, walk->addr);

	if (err)
		return err;
	addrmap_each_at(walk->replay->map, walk->addr, walk->seq, mark_region, walk);
	walk->within = replay_inner_owner(walk->replay, walk->addr, walk->seq);

	if (text->soon_written && !text->writer) {
		want_unknown(walk, WANT_VALUE);
		err = walk_away(walk, false, MIN(walk->seq + SOON, walk->replay->end));
	}
	want_unknown(walk, WANT_VALUE | (text->writer ? WANT_WRITER : 0));
	if (!err && !walk->only_ahead)
		err = walk_away(walk, true, 0);
	if (err)
		return err;
	want_unknown(walk, WANT_VALUE);
	return walk_away(walk, false, walk->replay->end);
}

/* What was seen within a gap of filters may have been changed by its very next record. */
static void hide_filters(struct walk *walk)
{
	struct span_set room = replay_room_for_filters(walk->replay, walk->addr, walk->seq);
	struct excerpt *text = walk->text;

	for (size_t i = 0; i < room.nr; i++) {
		size_t at = room.items[i].first - text->addr;
		size_t size = room.items[i].last - room.items[i].first + 1;

		memset(text->bytes + at, 0, size);
		memset(text->state + at, BYTE_UNKNOWN, size);
	}
	free(room.items);
}

static int fill_text(struct walk *walk)
{
	struct replay *replay = walk->replay;
	struct excerpt *text = walk->text;
	struct question here = { SPAN_ALL, { walk->seq, walk->seq }, .asks = ASKS_MAPPINGS };
	int err;

	if (!text->size)
		return 0;
	memset(text->bytes, 0, text->size);
	memset(text->state, BYTE_ABSENT, text->size);
	if (text->writer)
		memset(text->writer, 0, text->size * sizeof(*text->writer));

	here.addr = walk->addr = (struct span){ text->addr, text->addr + text->size - 1 };
	walk->wants = xmalloc(text->size);
	err = walk_both_ways(walk);
	free(walk->timeline.events);
	free(walk->wants);

	if (replay_lacks_filters(replay, walk->seq, walk->seq))
		hide_filters(walk);
	/* A gap may hide a region just as it hides bytes. */
	if (!replay_owner_certain(replay, NULL, walk->seq) ||
	    doubt_of(replay, here).coverage.untracked)
		for (size_t i = 0; i < text->size; i++)
			if (text->state[i] == BYTE_ABSENT)
				text->state[i] = BYTE_UNKNOWN;
	return err;
}

int replay_text(struct replay *replay, uint64_t seq, struct excerpt *text)
{
	return fill_text(&(struct walk){ .replay = replay, .text = text, .seq = seq });
}

/* Makes the bytes of @text unknown that the next sight of them contradicts. */
static int drop_contradicted(struct replay *replay, uint64_t seq, struct excerpt *text)
{
	struct span changed = SPAN_EMPTY;
	struct excerpt later;
	int err;

	excerpt_init(&later, text->addr, text->size, false);
	later.ns = text->ns;
	err = fill_text(&(struct walk){ replay, &later, .seq = seq, .only_ahead = true });
	for (size_t i = 0; !err && i < text->size; i++) {
		if (text->state[i] != BYTE_KNOWN || later.state[i] != BYTE_KNOWN ||
		    text->bytes[i] == later.bytes[i])
			continue;
		text->state[i] = BYTE_UNKNOWN;
		text->bytes[i] = 0;
		span_add(&changed, text->addr + i, text->addr + i);
	}
	excerpt_free(&later);
	if (changed.first <= changed.last)
		msg_warn("a write that no mechanism made changed the code at 0x%" PRIx64
			 ", and it is not known whether that was before this moment or after",
			 changed.first);
	return err;
}

static int drop_run(const struct batch *run, void *arg)
{
	struct excerpt *text = arg;
	bool dropped = false;

	for (const struct change *change = run->changes; change < run->changes + run->nr;
	     change++) {
		for (size_t i = 0, at = change->addr - text->addr; i < change->len; i++, at++) {
			if (at >= text->size || change->old[i] == change->new[i])
				continue;
			text->state[at] = BYTE_UNKNOWN;
			text->bytes[at] = 0;
			dropped = true;
		}
	}
	if (dropped)
		msg_warn("%s", DOUBT_RUN);
	return 0;
}

int moment_text(struct replay *replay, const struct moment *moment, struct excerpt *text)
{
	const struct store_info *info = store_info(replay->store);
	struct walk walk = { .replay = replay, .text = text, .seq = moment->seq };
	char time[TEXT_NUMBER_MAX];
	int err;

	if (moment->is_end || (moment->seq == replay->end && moment->ns >= info->end_ns))
		return replay_text(replay, moment->seq, text);
	text->ns = MAX(moment->ns, 1);
	err = fill_text(&walk);
	if (!err)
		err = store_run_at(replay->store, moment->seq, moment->ns, drop_run, text);
	if (err)
		return err;
	if (walk.ahead_ns > moment->ns && !replay->told_of_later_copy)
		msg_note(
			"this code is worked out backwards from a copy made at %s, so it would show any write that no mechanism had made by then",
			text_time(time, walk.ahead_ns));
	replay->told_of_later_copy |= walk.ahead_ns > moment->ns;
	return moment->ns > info->start_ns ? drop_contradicted(replay, moment->seq, text) : 0;
}

struct byte_histories {
	struct byte_history *items;
	size_t nr;
};

static int note_changes(const struct batch *batch, void *arg)
{
	const struct byte_histories *all = arg;

	for (size_t n = 0; n < batch->nr; n++) {
		const struct change *change = &batch->changes[n];
		size_t next = bisect(i, all->nr, all->items[i].addr < change->addr);

		for (; next < all->nr && all->items[next].addr - change->addr < change->len;
		     next++) {
			struct byte_history *byte = &all->items[next];

			if (!byte->op)
				byte->first = change->old[byte->addr - change->addr];
			byte->last = change->new[byte->addr - change->addr];
			byte->op = batch->op;
		}
	}
	return 0;
}

int replay_byte_histories(struct replay *replay, struct span seq, struct byte_history *bytes,
			  size_t nr)
{
	struct store_filter filter = STORE_FILTER_ALL;

	if (!nr)
		return 0;
	filter.seq = seq;
	filter.addr = (struct span){ bytes->addr, bytes[nr - 1].addr };
	return store_batches(replay->store, &filter, note_changes,
			     &(struct byte_histories){ bytes, nr });
}

int replay_fetch_text(struct replay *replay, uint64_t seq, struct excerpt *text)
{
	int err = replay_fetch(replay, text->addr, text->size);

	return err ? err : replay_text(replay, seq, text);
}
