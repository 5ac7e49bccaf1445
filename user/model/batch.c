// SPDX-License-Identifier: GPL-2.0
/* Turns the packed changes of a batch into an array of them, and back. */
#include "model/event.h"

bool batch_pack(const struct batch *batch, struct packed_batch *packed, struct bytes *room)
{
	const struct change *end = batch->changes + batch->nr;
	struct span addr = SPAN_EMPTY;
	struct ktext_packer packer;
	size_t size = 0;

	for (const struct change *change = batch->changes; change < end; change++) {
		if (change->addr + change->len <= change->addr)
			return false;
		span_add(&addr, change->addr, change->addr + change->len - 1);
		size += KTEXT_PACKED_MAX(change->len);
	}
	room->size = 0;
	packer = KTEXT_PACKER(bytes_reserve(room, size));
	for (const struct change *change = batch->changes; change < end; change++)
		ktext_pack_change(&packer, change->addr, change->len, change->flags, change->old,
				  change->new);
	room->size = packer.at - room->data;
	*packed = (struct packed_batch){
		.seq = batch->seq,
		.time_ns = batch->time_ns,
		.op = batch->op,
		.span = { batch->time_ns - batch->spread_ns, addr.first, addr.last, batch->nr },
		.changes = room->data,
		.size = room->size,
		.filter = batch->filter,
	};
	return true;
}

bool batch_unpack(const struct packed_batch *packed, struct span addr, struct bytes *changes,
		  struct bytes *room)
{
	struct ktext_unpacker in = { packed->changes, packed->changes + packed->size,
				     packed->base };
	struct span span = { packed->span.first, packed->span.last };
	/* No change grows more than sixfold, as eight repeated bytes may take three. */
	uint8_t *sides = bytes_reserve(room, packed->size * 6);
	int ret;

	changes->size = 0;
	while ((ret = ktext_unpack_change(&in)) > 0) {
		struct change *change;

		if (!span_has(span, in.addr) || in.len - 1U > span.last - in.addr)
			return false;
		if (in.addr > addr.last || in.addr + in.len <= addr.first)
			continue;
		change = bytes_reserve(changes, sizeof(*change));
		changes->size += sizeof(*change);
		*change = (struct change){ in.addr, in.len, in.flags & ~KTEXT_CHANGE_PACKING,
					   in.bytes, in.bytes + in.len };
		if (in.len == KTEXT_CALL_SIZE || (in.flags & KTEXT_CHANGE_PACKING)) {
			ktext_unpack_side(&in, false, sides);
			ktext_unpack_side(&in, true, sides + in.len);
			change->old = sides;
			change->new = sides + in.len;
			sides += 2UL * in.len;
		}
	}
	return !ret;
}
