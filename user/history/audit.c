// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "history/audit.h"
#include "history/insn.h"
#include "message.h"

struct sighting {
	struct audit *audit;
	uint64_t addr;
	const uint8_t *bytes;
	size_t size;
	struct finding finding;

	size_t unseen;
};

static bool all_current(const uint8_t *state, size_t size)
{
	return *state == SHADOW_CURRENT && !memcmp(state, state + 1, size - 1);
}

static bool agrees(struct sighting *s)
{
	bool same = true;

	for (size_t done = 0, n; done < s->size; done += n) {
		const struct shadow_page *page = shadow_find(&s->audit->shadow, s->addr + done);
		size_t at = (s->addr + done) % SHADOW_PAGE;
		const uint8_t *bytes = s->bytes + done;

		n = MIN(s->size - done, SHADOW_PAGE - at);
		if (!page) {
			s->unseen += n;
			continue;
		}
		if (all_current(page->state + at, n)) {
			same = same && !memcmp(page->bytes + at, bytes, n);
			continue;
		}
		for (size_t i = 0; i < n; i++) {
			if (page->state[at + i] == SHADOW_UNSEEN)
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
	struct audit *audit = s->audit;

	s->finding.difference = d;
	s->finding.certain = false;
	for (size_t i = d->first; i <= d->last; i++) {
		uint64_t addr = d->before->addr + i;
		const struct shadow_page *page = shadow_find(&audit->shadow, addr);

		if (page && d->before->bytes[i] != d->after->bytes[i] &&
		    page->state[addr % SHADOW_PAGE] != SHADOW_STALE)
			s->finding.certain = true;
	}
	audit->mismatches += s->finding.certain;
	audit->unknown += !s->finding.certain;
	return audit->found(audit, &s->finding);
}

/* Both texts get what lies around the sighting from the replay, to decode by. */
static void fill_texts(const struct sighting *s, struct text *before, struct text *after)
{
	const struct shadow_page *page = NULL;

	for (size_t i = 0; i < before->size; i++) {
		uint64_t addr = before->addr + i;

		if (!i || !(addr % SHADOW_PAGE))
			page = shadow_find(&s->audit->shadow, addr);
		if (!page || page->state[addr % SHADOW_PAGE] == SHADOW_UNSEEN)
			continue;
		before->bytes[i] = page->bytes[addr % SHADOW_PAGE];
		after->bytes[i] = addr - s->addr < s->size ? s->bytes[addr - s->addr] :
							     before->bytes[i];
		before->state[i] = BYTE_KNOWN;
		after->state[i] = BYTE_KNOWN;
	}
}

static int report_all(struct sighting *s)
{
	struct addrmap *map = replay_map(s->audit->replay);
	uint64_t start = difference_lead_in(map, s->finding.seq, s->addr);
	size_t size = s->addr - start + s->size + 2UL * INSN_MAX_LEN;
	struct text before = {}, after = {};
	int err = text_init(&before, start, size, false) ?: text_init(&after, start, size, false);

	if (err) {
		msg_error("cannot compare text: %s", strerror(-err));
	} else {
		fill_texts(s, &before, &after);
		err = differences_each(map, s->finding.seq, &before, &after, report, s);
	}
	text_free(&before);
	text_free(&after);
	return err;
}

static int compare(struct sighting *s)
{
	return agrees(s) ? 0 : report_all(s);
}

static int take_batch(const struct batch *batch, void *arg)
{
	struct audit *audit = arg;
	int err = 0;

	for (size_t i = 0; !err && i < batch->nr; i++) {
		const struct change *change = &batch->changes[i];
		struct sighting s = {
			.audit = audit,
			.addr = change->addr,
			.bytes = change->old,
			.size = change->len,
			.finding = { .seen_in = "change", .seq = batch->seq, .op = batch->op },
		};

		if (change->flags & KTEXT_CHANGE_DORMANT)
			continue;
		err = compare(&s) ?: shadow_write(&audit->shadow, s.addr, change->new, s.size);
		audit->changes += !s.unseen;
	}
	return err;
}

static int take_records(struct audit *audit, uint64_t until)
{
	struct store_filter filter = STORE_FILTER_ALL;

	if (until <= audit->seq)
		return 0;
	filter.seq = (struct span){ audit->seq, until - 1 };
	audit->seq = until;
	return store_batches(replay_store(audit->replay), &filter, take_batch, audit);
}

static int take_image(struct audit *audit, const struct event *event)
{
	struct sighting s = {
		.audit = audit,
		.addr = event->addr.first,
		.size = event->addr.last - event->addr.first + 1,
		.finding = { .seen_in = "death", .seq = event->seq, .op = UNKNOWN },
	};
	uint8_t *bytes = xmalloc(s.size);
	int err;

	s.bytes = bytes;
	if (event->source == IMAGE_SNAPSHOT)
		s.finding.seen_in = audit->live ? "live" : "snapshot";

	err = store_image_read(replay_store(audit->replay), event->handle, s.addr, s.size, bytes);
	err = err ?: compare(&s) ?: shadow_write(&audit->shadow, s.addr, bytes, s.size);
	audit->bytes += s.size - s.unseen;
	if (audit->live && event->source == IMAGE_SNAPSHOT)
		audit->unchecked += s.unseen;
	free(bytes);
	return err;
}

static int take_event(struct audit *audit, const struct event *event)
{
	switch (event->type) {
	case EVENT_IMAGE:
		return take_image(audit, event);
	case EVENT_VACANT:
		if (event->source == IMAGE_DEATH)
			shadow_fill(&audit->shadow, event->addr, INT3, SHADOW_CURRENT);
		break;
	case EVENT_BIRTH:
	case EVENT_DEATH:
		shadow_fill(&audit->shadow, event->addr, 0, SHADOW_UNSEEN);
		break;
	case EVENT_GAP:
		shadow_gap(&audit->shadow);
		break;
	}
	return 0;
}

/* On an idle kernel, the live text has the same position as the recording's last snapshot. */
static bool was_taken(const struct audit *audit, const struct event *event, uint64_t resumed)
{
	if (!audit->live || !event_precedes(event, resumed))
		return false;
	if (event->type != EVENT_IMAGE || event->seq != resumed)
		return true;
	for (size_t i = 0; i < audit->nr_last_images; i++)
		if (audit->last_images[i] == event->handle)
			return true;
	return false;
}

static void note_last_images(struct audit *audit, const struct timeline *timeline)
{
	audit->last_images = xreallocarray(audit->last_images, timeline->nr + 1, sizeof(size_t));
	audit->nr_last_images = 0;
	for (size_t i = 0; i < timeline->nr; i++) {
		const struct event *event = &timeline->events[i];

		if (event->type == EVENT_IMAGE && event->seq == audit->seq)
			audit->last_images[audit->nr_last_images++] = event->handle;
	}
}

int audit_run(struct audit *audit)
{
	uint64_t resumed = audit->seq, end = replay_end(audit->replay);
	struct timeline timeline;
	int err = timeline_read(&timeline, audit->replay, SPAN_ALL);

	for (size_t i = 0; !err && i < timeline.nr; i++) {
		const struct event *event = &timeline.events[i];

		if (event_precedes(event, end) && !was_taken(audit, event, resumed))
			err = take_records(audit, event->seq) ?: take_event(audit, event);
	}
	err = err ?: take_records(audit, end);

	note_last_images(audit, &timeline);
	audit->live = true;
	free(timeline.events);
	return err;
}

void audit_free(struct audit *audit)
{
	shadow_free(&audit->shadow);
	free(audit->last_images);
}
