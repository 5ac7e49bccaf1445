// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the records and the images of ktext 0.2, whose anchor has version 1. Each of the two lies
 * in one circular buffer, and an array has the offset of each record, by its number.
 */
#include "source/dump/state.h"

/* What follows the member no_exec. */
struct anchor1 {
	struct {
		uint64_t data, size;
		uint64_t offsets, nr_slots;
		uint64_t tail, head, missed, missed_recorded;
	} ring;
	struct {
		uint64_t data, size, head;
	} images;
	struct ktext_anchor_regions regions;
	struct ktext_anchor_attachments attachments;
	struct {
		uint64_t sites, stride, nr, op, since;
	} batch;
	uint64_t tables;
};

static const struct anchor1 *anchor_of(const struct dump *dump)
{
	return dump->old_anchor;
}

static bool read_circular(struct memory *memory, uint64_t data, uint64_t size, uint64_t position,
			  void *to, size_t len)
{
	uint64_t offset = position % size, first = MIN(len, size - offset);

	return len <= size && memory->read(memory, data + offset, to, first) &&
	       (first == len || memory->read(memory, data, (char *)to + first, len - first));
}

static bool read_place(const struct dump *dump, uint64_t at, void *to, size_t len)
{
	const struct anchor1 *old = anchor_of(dump);

	return read_circular(dump->memory, old->ring.data, old->ring.size, at, to, len);
}

static bool read_image(const struct dump *dump, uint64_t position, void *to, size_t len)
{
	const struct anchor1 *old = anchor_of(dump);
	uint64_t held = memory_number(dump->memory, old->images.head, sizeof(uint64_t)) - position;

	return len <= held && held <= old->images.size &&
	       read_circular(dump->memory, old->images.data, old->images.size, position, to, len);
}

static int open_ring(struct dump *dump)
{
	const struct anchor1 *old = anchor_of(dump);
	uint64_t tail = memory_number(dump->memory, old->ring.tail, sizeof(uint64_t));

	if (!old->ring.size || !old->images.size || !old->ring.nr_slots ||
	    old->ring.nr_slots > dump->memory->limit / 64 || tail > dump->head ||
	    dump->head - tail > old->ring.nr_slots)
		return -EBADMSG;
	dump->status.oldest = tail;
	for (uint64_t seq = tail; seq < dump->head; seq++) {
		uint64_t slot = old->ring.offsets + seq % old->ring.nr_slots * sizeof(uint32_t);
		uint64_t at = memory_number(dump->memory, slot, sizeof(uint32_t));

		if (at != UNKNOWN)
			*array_push(dump->places, dump->nr_places) = (struct place){ seq, at };
	}
	return 0;
}

static const struct storage storage1 = { open_ring, read_place, read_image };

int dump_convert_anchor1(struct dump *dump)
{
	struct ktext_anchor *anchor = &dump->anchor;
	const struct anchor1 *old;

	dump->old_anchor = memory_copy(dump->memory, anchor->self + offsetof(typeof(*anchor), ring),
				       sizeof(*old));
	old = anchor_of(dump);
	if (!old)
		return -EBADMSG;
	dump->storage = &storage1;
	anchor->ring = (struct ktext_anchor_ring){ .head = old->ring.head,
						   .missed = old->ring.missed,
						   .missed_recorded = old->ring.missed_recorded };
	anchor->regions = old->regions;
	anchor->attachments = old->attachments;
	anchor->batch = (struct ktext_anchor_batch){ old->batch.nr, old->batch.op,
						     old->batch.since };
	dump->old_sites = old->batch.sites;
	dump->old_sites_stride = old->batch.stride;
	anchor->tables = old->tables;
	return 0;
}
