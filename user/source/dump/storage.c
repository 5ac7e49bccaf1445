// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the records and the images in the pieces that the module keeps them in. Each piece of a
 * ring has a mark that leads to its first entry, so damage to one piece costs only its records.
 */
#include <linux/netlink.h>

#include "source/dump/state.h"

/* A place is a position in one of the rings, and this says that it is the filters'. */
#define IN_FILTERS (1ULL << 63)
#define POSITION_MAX (INT64_MAX / 2)
#define ENTRY_ALIGN sizeof(uint64_t)

struct entry {
	uint64_t seq;
	struct nlattr record;
} __attribute__((packed));

static uint64_t number_at(const struct dump *dump, uint64_t addr)
{
	return memory_number(dump->memory, addr, sizeof(uint64_t));
}

static bool read_buffer(const struct dump *dump, const struct ktext_anchor_buffer *buffer,
			uint64_t pos, void *to, size_t len)
{
	for (size_t part; len; pos += part, to = (char *)to + part, len -= part) {
		uint64_t slot = pos / buffer->piece_size % buffer->nr_slots;
		uint64_t piece = number_at(dump, buffer->pieces + slot * sizeof(uint64_t));
		uint64_t offset = pos % buffer->piece_size;

		part = MIN(len, buffer->piece_size - offset);
		if (piece == UNKNOWN || !dump->memory->read(dump->memory, piece + offset, to, part))
			return false;
	}
	return true;
}

/* The numbers of the pieces that are held. It is empty if the buffer makes no sense. */
static struct span pieces_of(const struct dump *dump, const struct ktext_anchor_buffer *buffer)
{
	uint64_t first = number_at(dump, buffer->first), end = number_at(dump, buffer->end);

	if (buffer->piece_size < sizeof(struct entry) || !buffer->nr_slots || end > POSITION_MAX ||
	    end / buffer->piece_size - first >=
		    MIN(buffer->nr_slots, dump->memory->limit / buffer->piece_size))
		return SPAN_EMPTY;
	return (struct span){ first, end / buffer->piece_size };
}

static bool read_place(const struct dump *dump, uint64_t at, void *to, size_t len)
{
	const struct ktext_anchor_ring *ring = &dump->anchor.ring;

	return read_buffer(dump, at & IN_FILTERS ? &ring->filters.buffer : &ring->main.buffer,
			   at & ~IN_FILTERS, to, len);
}

static bool read_image(const struct dump *dump, uint64_t position, void *to, size_t len)
{
	const struct ktext_anchor_buffer *images = &dump->anchor.images;
	struct span pieces = pieces_of(dump, images);
	uint64_t end = number_at(dump, images->end);

	return pieces.first <= pieces.last && position / images->piece_size >= pieces.first &&
	       position <= end && len <= end - position &&
	       read_buffer(dump, images, position, to, len);
}

static bool read_mark(const struct dump *dump, const struct ktext_anchor_entries *ring,
		      uint64_t piece, struct ktext_anchor_mark *mark)
{
	uint64_t addr = ring->marks + piece % ring->buffer.nr_slots * sizeof(*mark);

	return dump->memory->read(dump->memory, addr, mark, sizeof(*mark)) &&
	       mark->pos / ring->buffer.piece_size == piece;
}

/* Adds the entries from one mark up to the next. Returns false unless it finds them all. */
static bool add_entries(struct dump *dump, const struct ktext_anchor_buffer *buffer, uint64_t flag,
			struct ktext_anchor_mark at, const struct ktext_anchor_mark *end)
{
	struct entry entry;

	for (; at.pos < end->pos; at.seq = entry.seq + 1) {
		if (!read_buffer(dump, buffer, at.pos, &entry, sizeof(entry)) ||
		    entry.seq < at.seq || entry.seq >= end->seq ||
		    entry.record.nla_len < NLA_HDRLEN)
			return false;
		at.pos += sizeof(entry.seq);
		if (entry.seq < dump->head)
			*array_push(dump->places,
				    dump->nr_places) = (struct place){ entry.seq, at.pos | flag };
		at.pos += roundup(entry.record.nla_len, ENTRY_ALIGN);
	}
	return at.pos == end->pos;
}

/*
 * Adds the places of a ring's records. @oldest becomes its first mark, and @damaged takes in the
 * numbers among which some of its records were not found.
 */
static int add_ring(struct dump *dump, const struct ktext_anchor_entries *ring, uint64_t flag,
		    struct ktext_anchor_mark *oldest, struct span *damaged)
{
	/* The crash may have come between an entry and the step of the head. */
	struct ktext_anchor_mark last = { number_at(dump, ring->buffer.end), dump->head + 1 };
	struct span pieces = pieces_of(dump, &ring->buffer);
	struct ktext_anchor_mark at, next;

	if (pieces.first > pieces.last || !read_mark(dump, ring, pieces.first, oldest))
		return -EBADMSG;
	at = *oldest;
	for (uint64_t piece = pieces.first; piece <= pieces.last; piece++) {
		if (piece == pieces.last)
			next = last;
		else if (!read_mark(dump, ring, piece + 1, &next))
			continue;
		if (!add_entries(dump, &ring->buffer, flag, at, &next))
			span_add(damaged, MIN(at.seq, next.seq), MAX(at.seq, next.seq));
		at = next;
	}
	return 0;
}

static int open_rings(struct dump *dump)
{
	const struct ktext_anchor_ring *ring = &dump->anchor.ring;
	struct ktext_anchor_mark oldest;
	struct span unused = SPAN_EMPTY;
	int err;

	dump->damaged = SPAN_EMPTY;
	err = add_ring(dump, &ring->main, 0, &oldest, &dump->damaged);
	if (err)
		return err;
	dump->status.oldest = oldest.seq;
	/* If that ring cannot be read, none of its records is known to be overwritten. */
	if (!add_ring(dump, &ring->filters, IN_FILTERS, &oldest, &unused))
		dump->oldest_filter = oldest;
	array_sort(dump->places, dump->nr_places, compare_u64_at);
	return 0;
}

const struct storage dump_storage = { open_rings, read_place, read_image };
