// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "arch/x86/insn.h"
#include "base/alloc.h"
#include "base/message.h"
#include "check/replay_check.h"

struct sighting {
	struct replay_check *replay_check;
	uint64_t addr;
	const uint8_t *bytes;
	size_t size;
	struct finding finding;

	size_t unseen;
};

static bool all_current(const uint8_t *state, size_t size)
{
	return *state == SPARSE_TEXT_CURRENT && !memcmp(state, state + 1, size - 1);
}

static bool agrees(struct sighting *s)
{
	bool same = true;

	for (size_t done = 0, n; done < s->size; done += n) {
		const struct sparse_text_page *page =
			sparse_text_find(&s->replay_check->sparse_text, s->addr + done);
		size_t at = (s->addr + done) % SPARSE_TEXT_PAGE;
		const uint8_t *bytes = s->bytes + done;

		n = MIN(s->size - done, SPARSE_TEXT_PAGE - at);
		if (!page) {
			s->unseen += n;
			continue;
		}
		if (all_current(page->state + at, n)) {
			same = same && !memcmp(page->bytes + at, bytes, n);
			continue;
		}
		for (size_t i = 0; i < n; i++) {
			if (page->state[at + i] == SPARSE_TEXT_UNSEEN)
				s->unseen++;
			else if (page->bytes[at + i] != bytes[i])
				same = false;
		}
	}
	return same;
}

static int report(const struct difference *d, void *arg)
{
	struct sighting *s = arg;
	struct replay_check *replay_check = s->replay_check;

	s->finding.difference = d;
	s->finding.certain = false;
	for (size_t i = d->first; i <= d->last; i++) {
		uint64_t addr = d->before->addr + i;
		const struct sparse_text_page *page = sparse_text_find(&replay_check->sparse_text,
								       addr);

		if (page && d->before->bytes[i] != d->after->bytes[i] &&
		    page->state[addr % SPARSE_TEXT_PAGE] != SPARSE_TEXT_STALE)
			s->finding.certain = true;
	}
	replay_check->mismatches += s->finding.certain;
	replay_check->unknown += !s->finding.certain;
	return replay_check->found(replay_check, &s->finding);
}

/* Both texts get what lies around the sighting from the replay, to decode by. */
static void fill_texts(const struct sighting *s, struct excerpt *before, struct excerpt *after)
{
	const struct sparse_text_page *page = NULL;

	for (size_t i = 0; i < before->size; i++) {
		uint64_t addr = before->addr + i;

		if (!i || !(addr % SPARSE_TEXT_PAGE))
			page = sparse_text_find(&s->replay_check->sparse_text, addr);
		if (!page || page->state[addr % SPARSE_TEXT_PAGE] == SPARSE_TEXT_UNSEEN)
			continue;
		before->bytes[i] = page->bytes[addr % SPARSE_TEXT_PAGE];
		after->bytes[i] = addr - s->addr < s->size ? s->bytes[addr - s->addr] :
							     before->bytes[i];
		before->state[i] = BYTE_KNOWN;
		after->state[i] = BYTE_KNOWN;
	}
}

static int report_all(struct sighting *s)
{
	struct addrmap *map = replay_map(s->replay_check->replay);
	uint64_t start = difference_lead_in(map, s->finding.seq, s->addr);
	size_t size = s->addr - start + s->size + 2UL * INSN_MAX_LEN;
	struct excerpt before = {}, after = {};
	int err = excerpt_init(&before, start, size, false) ?:
			  excerpt_init(&after, start, size, false);

	if (err) {
		msg_error("cannot compare text: %s", strerror(-err));
	} else {
		fill_texts(s, &before, &after);
		err = differences_each(map, s->finding.seq, &before, &after, report, s);
	}
	excerpt_free(&before);
	excerpt_free(&after);
	return err;
}

static int compare(struct sighting *s)
{
	return agrees(s) ? 0 : report_all(s);
}

static int take_batch(const struct batch *batch, void *arg)
{
	struct replay_check *replay_check = arg;
	int err = 0;

	for (size_t i = 0; !err && i < batch->nr; i++) {
		const struct change *change = &batch->changes[i];
		struct sighting s = {
			.replay_check = replay_check,
			.addr = change->addr,
			.bytes = change->old,
			.size = change->len,
			.finding = { .seen_in = "change", .seq = batch->seq, .op = batch->op },
		};

		if (change->flags & KTEXT_CHANGE_DORMANT)
			continue;
		err = compare(&s) ?:
				    sparse_text_write(&replay_check->sparse_text, s.addr, change->new,
						      s.size);
		replay_check->changes += !s.unseen;
	}
	return err;
}

static int take_records(struct replay_check *replay_check, uint64_t until)
{
	struct store_filter filter = STORE_FILTER_ALL;

	if (until <= replay_check->seq)
		return 0;
	filter.seq = (struct span){ replay_check->seq, until - 1 };
	replay_check->seq = until;
	return store_batches(replay_store(replay_check->replay), &filter, take_batch, replay_check);
}

static int take_image(struct replay_check *replay_check, const struct event *event)
{
	struct sighting s = {
		.replay_check = replay_check,
		.addr = event->addr.first,
		.size = event->addr.last - event->addr.first + 1,
		.finding = { .seen_in = "death", .seq = event->seq, .op = UNKNOWN },
	};
	uint8_t *bytes = xmalloc(s.size);
	int err;

	s.bytes = bytes;
	if (event->source == IMAGE_SNAPSHOT)
		s.finding.seen_in = replay_check->live ? "live" : "snapshot";

	err = store_image_read(replay_store(replay_check->replay), event->handle, s.addr, s.size,
			       bytes);
	err = err		  ?:
		      compare(&s) ?:
		      sparse_text_write(&replay_check->sparse_text, s.addr, bytes, s.size);
	replay_check->bytes += s.size - s.unseen;
	if (replay_check->live && event->source == IMAGE_SNAPSHOT)
		replay_check->unchecked += s.unseen;
	free(bytes);
	return err;
}

static int take_event(struct replay_check *replay_check, const struct event *event)
{
	switch (event->type) {
	case EVENT_IMAGE:
		return take_image(replay_check, event);
	case EVENT_VACANT:
		if (event->source == IMAGE_DEATH)
			sparse_text_fill(&replay_check->sparse_text, event->addr, INT3,
					 SPARSE_TEXT_CURRENT);
		break;
	case EVENT_BIRTH:
	case EVENT_DEATH:
		sparse_text_fill(&replay_check->sparse_text, event->addr, 0, SPARSE_TEXT_UNSEEN);
		break;
	case EVENT_GAP:
		sparse_text_gap(&replay_check->sparse_text);
		break;
	}
	return 0;
}

/* On an idle kernel, the live text has the same position as the recording's last snapshot. */
static bool was_taken(const struct replay_check *replay_check, const struct event *event,
		      uint64_t resumed)
{
	if (!replay_check->live || !event_precedes(event, resumed))
		return false;
	if (event->type != EVENT_IMAGE || event->seq != resumed)
		return true;
	for (size_t i = 0; i < replay_check->nr_last_images; i++)
		if (replay_check->last_images[i] == event->handle)
			return true;
	return false;
}

static void note_last_images(struct replay_check *replay_check, const struct timeline *timeline)
{
	replay_check->last_images = xreallocarray(replay_check->last_images, timeline->nr + 1,
						  sizeof(size_t));
	replay_check->nr_last_images = 0;
	for (size_t i = 0; i < timeline->nr; i++) {
		const struct event *event = &timeline->events[i];

		if (event->type == EVENT_IMAGE && event->seq == replay_check->seq)
			replay_check->last_images[replay_check->nr_last_images++] = event->handle;
	}
}

int replay_check_run(struct replay_check *replay_check)
{
	uint64_t resumed = replay_check->seq, end = replay_end(replay_check->replay);
	struct timeline timeline;
	int err = timeline_read(&timeline, replay_check->replay, SPAN_ALL);

	for (size_t i = 0; !err && i < timeline.nr; i++) {
		const struct event *event = &timeline.events[i];

		if (event_precedes(event, end) && !was_taken(replay_check, event, resumed))
			err = take_records(replay_check, event->seq) ?:
				      take_event(replay_check, event);
	}
	err = err ?: take_records(replay_check, end);

	note_last_images(replay_check, &timeline);
	replay_check->live = true;
	free(timeline.events);
	return err;
}

void replay_check_free(struct replay_check *replay_check)
{
	sparse_text_free(&replay_check->sparse_text);
	free(replay_check->last_images);
}
