// SPDX-License-Identifier: GPL-2.0
/*
 * Checks a history against itself. It goes forwards through the history with a copy of all
 * the text that it has seen so far. A sighting is any later evidence of some bytes: the old
 * side of a change, a snapshot, or the image of a region that died. Each sighting is
 * compared with the copy, and then written to it.
 */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/span.h"
#include "check/replay_check.h"

/* The copy is kept in pieces of this size, whatever the size of the kernel's pages. */
#define PIECE_SIZE 4096
/* This is about ten times the text of a distribution's kernel with its largest modules. */
#define PIECES_MAX ((512U << 20) / PIECE_SIZE)

enum copy_state {
	COPY_UNSEEN,
	COPY_CURRENT,
	COPY_STALE, /* last seen before a gap */
};

struct text_piece {
	uint64_t addr;
	uint64_t gaps; /* how many of the history's gaps the states reflect */
	uint8_t bytes[PIECE_SIZE];
	uint8_t state[PIECE_SIZE]; /* enum copy_state */
};

struct sighting {
	struct replay_check *check;
	uint64_t addr;
	const uint8_t *bytes;
	size_t size;
	struct discrepancy discrepancy;
	size_t unseen; /* how many of the bytes the copy has no value for */
};

/* The index at which the piece that holds @addr is, or belongs. */
static size_t find_slot(const struct replay_check *check, uint64_t addr)
{
	return bisect(i, check->nr_pieces, check->pieces[i]->addr < addr - addr % PIECE_SIZE);
}

/* A gap makes every byte stale. A piece learns of that when it is next used, which is cheaper. */
static struct text_piece *catch_up(const struct replay_check *check, struct text_piece *piece)
{
	if (piece->gaps == check->gaps)
		return piece;
	for (size_t i = 0; i < PIECE_SIZE; i++)
		if (piece->state[i] == COPY_CURRENT)
			piece->state[i] = COPY_STALE;
	piece->gaps = check->gaps;
	return piece;
}

/* Returns NULL if nothing near @addr was ever seen. */
static struct text_piece *find_piece(struct replay_check *check, uint64_t addr)
{
	if (!check->last || addr - check->last->addr >= PIECE_SIZE) {
		size_t slot = find_slot(check, addr);

		if (slot == check->nr_pieces || addr - check->pieces[slot]->addr >= PIECE_SIZE)
			return NULL;
		check->last = check->pieces[slot];
	}
	return catch_up(check, check->last);
}

static struct text_piece *add_piece(struct replay_check *check, uint64_t addr)
{
	size_t slot = find_slot(check, addr);
	struct text_piece *piece;

	if (check->nr_pieces == PIECES_MAX)
		return NULL;
	piece = xcalloc(1, sizeof(*piece));
	piece->addr = addr - addr % PIECE_SIZE;
	piece->gaps = check->gaps;

	*array_push(check->pieces, check->nr_pieces) = NULL;
	memmove(check->pieces + slot + 1, check->pieces + slot,
		(check->nr_pieces - 1 - slot) * sizeof(void *));
	check->pieces[slot] = piece;
	return piece;
}

static int write_copy(struct replay_check *check, uint64_t addr, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0, n; done < size; done += n) {
		uint64_t at = addr + done;
		struct text_piece *piece = find_piece(check, at) ?: add_piece(check, at);

		if (!piece)
			return msg_fail(-EFBIG, "cannot verify more than 512 MiB of text");
		n = MIN(size - done, PIECE_SIZE - at % PIECE_SIZE);
		memcpy(piece->bytes + at % PIECE_SIZE, bytes + done, n);
		memset(piece->state + at % PIECE_SIZE, COPY_CURRENT, n);
	}
	return 0;
}

/* Forgets the bytes at @addr or, if they are @vacant, fills them with traps. Adds no piece. */
static void clear_copy(struct replay_check *check, struct span addr, bool vacant)
{
	const struct arch *arch = check->replay->map->arch;

	for (size_t slot = find_slot(check, addr.first); slot < check->nr_pieces; slot++) {
		struct text_piece *piece = check->pieces[slot];
		struct span part = addr;
		size_t at, size;

		if (!span_clip(&part, piece->addr, PIECE_SIZE))
			break;
		at = part.first % PIECE_SIZE;
		size = part.last - part.first + 1;
		catch_up(check, piece);
		memset(piece->state + at, vacant ? COPY_CURRENT : COPY_UNSEEN, size);
		if (vacant)
			arch_fill(arch, part.first, piece->bytes + at, size);
	}
}

static bool all_current(const uint8_t *state, size_t size)
{
	return *state == COPY_CURRENT && !memcmp(state, state + 1, size - 1);
}

static bool agrees(struct sighting *s)
{
	bool same = true;

	for (size_t done = 0, n; done < s->size; done += n) {
		const struct text_piece *piece = find_piece(s->check, s->addr + done);
		size_t at = (s->addr + done) % PIECE_SIZE;
		const uint8_t *bytes = s->bytes + done;

		n = MIN(s->size - done, PIECE_SIZE - at);
		if (!piece) {
			s->unseen += n;
			continue;
		}
		if (all_current(piece->state + at, n)) {
			same = same && !memcmp(piece->bytes + at, bytes, n);
			continue;
		}
		for (size_t i = 0; i < n; i++) {
			if (piece->state[at + i] == COPY_UNSEEN)
				s->unseen++;
			else if (piece->bytes[at + i] != bytes[i])
				same = false;
		}
	}
	return same;
}

static int report(const struct difference *d, void *arg)
{
	struct sighting *s = arg;
	struct replay_check *check = s->check;

	s->discrepancy.difference = d;
	s->discrepancy.certain = false;
	for (size_t i = d->first; i <= d->last; i++) {
		uint64_t addr = d->before->addr + i;
		const struct text_piece *piece = find_piece(check, addr);

		if (piece && d->before->bytes[i] != d->after->bytes[i] &&
		    piece->state[addr % PIECE_SIZE] != COPY_STALE)
			s->discrepancy.certain = true;
	}
	check->mismatches += s->discrepancy.certain;
	check->unknown += !s->discrepancy.certain;
	return check->found(check, &s->discrepancy);
}

/* Both texts get the bytes around the sighting from the copy, so that they can be decoded. */
static void fill_texts(const struct sighting *s, struct excerpt *before, struct excerpt *after)
{
	const struct text_piece *piece = NULL;

	for (size_t i = 0; i < before->size; i++) {
		uint64_t addr = before->addr + i;

		if (!i || !(addr % PIECE_SIZE))
			piece = find_piece(s->check, addr);
		if (!piece || piece->state[addr % PIECE_SIZE] == COPY_UNSEEN)
			continue;
		before->bytes[i] = piece->bytes[addr % PIECE_SIZE];
		after->bytes[i] = addr - s->addr < s->size ? s->bytes[addr - s->addr] :
							     before->bytes[i];
		before->state[i] = BYTE_KNOWN;
		after->state[i] = BYTE_KNOWN;
	}
}

/* Within a gap of filters, one may have come or gone since any sighting of its place. */
static void forget_filters(const struct sighting *s, struct span addr)
{
	const struct replay *replay = s->check->replay;
	struct span_set room = {};

	if (replay_lacks_filters(replay, s->discrepancy.seq, s->discrepancy.seq))
		room = replay_room_for_filters(replay, addr, s->discrepancy.seq);
	for (size_t i = 0; i < room.nr; i++)
		clear_copy(s->check, room.items[i], false);
	free(room.items);
}

/* Reports where the sighting differs from the copy, and then writes @bytes to the copy. */
static int take_sighting(struct sighting *s, const uint8_t *bytes)
{
	struct addrmap *map = s->check->replay->map;
	struct span addr = { s->addr, s->addr + s->size - 1 };
	struct excerpt before, after;
	int err = 0;

	forget_filters(s, addr);
	if (!agrees(s)) {
		difference_texts_init(map, s->discrepancy.seq, addr, &before, &after, false);
		fill_texts(s, &before, &after);
		err = differences_each(map, s->discrepancy.seq, &before, &after, report, s);
		excerpt_free(&before);
		excerpt_free(&after);
	}
	return err ? err : write_copy(s->check, s->addr, bytes, s->size);
}

static int take_batch(const struct batch *batch, void *arg)
{
	struct replay_check *check = arg;
	int err = 0;

	for (size_t i = 0; !err && i < batch->nr; i++) {
		const struct change *change = &batch->changes[i];
		struct sighting s = {
			.check = check,
			.addr = change->addr,
			.bytes = change->old,
			.size = change->len,
			.discrepancy = { .seen_in = "change", .seq = batch->seq, .op = batch->op },
		};

		if (change->flags & KTEXT_CHANGE_DORMANT)
			continue;
		err = take_sighting(&s, change->new);
		check->changes += !s.unseen;
	}
	return err;
}

static int take_records(struct replay_check *check, uint64_t until)
{
	struct store_filter filter = STORE_FILTER_ALL;

	if (until <= check->seq)
		return 0;
	filter.seq = (struct span){ check->seq, until - 1 };
	check->seq = until;
	return store_batches(check->replay->store, &filter, take_batch, check);
}

static int take_image(struct replay_check *check, const struct event *event)
{
	struct sighting s = {
		.check = check,
		.addr = event->addr.first,
		.size = event->addr.last - event->addr.first + 1,
		.discrepancy = { .seen_in = "death", .seq = event->seq, .op = UNKNOWN },
	};
	uint8_t *bytes = xmalloc(s.size);
	int err;

	s.bytes = bytes;
	check->nr_images = MAX(check->nr_images, event->handle + 1);
	if (event->source == IMAGE_SNAPSHOT)
		s.discrepancy.seen_in = check->live ? "live" : "snapshot";

	err = store_image_read(check->replay->store, event->handle, s.addr, s.size, bytes);
	if (!err)
		err = take_sighting(&s, bytes);
	check->bytes += s.size - s.unseen;
	if (check->live && event->source == IMAGE_SNAPSHOT)
		check->unchecked += s.unseen;
	free(bytes);
	return err;
}

static int take_event(struct replay_check *check, const struct event *event)
{
	switch (event->type) {
	case EVENT_IMAGE:
		return take_image(check, event);
	case EVENT_VACANT:
		if (event->source == IMAGE_DEATH)
			clear_copy(check, event->addr, true);
		break;
	case EVENT_BIRTH:
	case EVENT_DEATH:
	case EVENT_FILTER_GAP:
		clear_copy(check, event->addr, false);
		break;
	case EVENT_GAP:
		check->gaps++;
		break;
	}
	return 0;
}

/*
 * Whether an earlier run has dealt with @event. For an image the position does not tell, as on
 * an idle kernel the live text has the same position as the recording's last snapshot.
 */
static bool was_taken(const struct replay_check *before, const struct event *event)
{
	if (event->type == EVENT_IMAGE)
		return event->handle < before->nr_images;
	return before->live && event_precedes(event, before->seq);
}

int replay_check_run(struct replay_check *check)
{
	const struct replay_check before = *check;
	uint64_t end = check->replay->end;
	struct timeline timeline = {};
	int err = replay_want(check->replay, WINDOW_ALL);

	if (!err)
		err = timeline_read(&timeline, check->replay, SPAN_ALL);
	for (size_t i = 0; !err && i < timeline.nr; i++) {
		const struct event *event = &timeline.events[i];

		if (!event_precedes(event, end) || was_taken(&before, event))
			continue;
		err = take_records(check, event->seq);
		if (!err)
			err = take_event(check, event);
	}
	if (!err)
		err = take_records(check, end);

	check->live = true;
	free(timeline.events);
	return err;
}

void replay_check_free(struct replay_check *check)
{
	while (check->nr_pieces)
		free(check->pieces[--check->nr_pieces]);
	free(check->pieces);
}
