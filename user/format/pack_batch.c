// SPDX-License-Identifier: GPL-2.0
/*
 * Batches are nearly all of a long recording. Each gets a head, and then its changes as the module
 * has packed them. A key goes back and forth between two sets of changes, so a head may also point
 * to those of an earlier batch.
 */
#include <string.h>

#include "format/format2.h"

#define HEAD_MAX (8UL * NUMBER_MAX_SIZE)
/* The module's batches fit in one reply. This limits the memory that a file can ask for. */
#define BATCH_MAX (4U * KTEXT_REPLY_MAX)

/* They start with an address, and the end is enough to tell a key's two states apart. */
static size_t hash_changes(const struct packed_batch *batch)
{
	uint64_t end = 0;

	if (batch->size >= sizeof(end))
		memcpy(&end, batch->changes + batch->size - sizeof(end), sizeof(end));
	return ((end ^ batch->span.first ^ batch->size << 32) * 0x9e3779b97f4a7c15) >>
	       (64 - SEEN_BITS);
}

bool pack_batch(struct bytes *out, struct batch_packer *packer, const struct packed_batch *batch)
{
	typeof(&*packer->seen) seen = &packer->seen[hash_changes(batch)];
	uint8_t *at;

	if (batch->size > BATCH_MAX)
		return false;
	at = bytes_reserve(out, HEAD_MAX + batch->size);
	at = encode_number(at, batch->seq - packer->seq);
	at = encode_number(at, batch->time_ns - packer->time_ns);
	at = encode_number(at, batch->time_ns - batch->span.since);
	at = encode_number(at, zigzag(batch->op - packer->op));
	at = encode_number(at, zigzag(batch->span.first));
	at = encode_number(at, batch->span.last - batch->span.first);
	at = encode_number(at, batch->size);
	packer->seq = batch->seq;
	packer->time_ns = batch->time_ns;
	packer->op = batch->op;

	/* zstd would find a repeat too, but a reader would then have to unpack each. */
	if (seen->size == batch->size &&
	    !memcmp(out->data + seen->offset, batch->changes, batch->size)) {
		at = encode_number(at, seen->offset);
	} else {
		at = encode_number(at, 0);
		seen->offset = at - out->data;
		seen->size = batch->size;
		at = mempcpy(at, batch->changes, batch->size);
	}
	out->size = at - out->data;
	return true;
}

void unpack_batch_head(struct cursor *in, const uint8_t *block, unsigned int format,
		       struct batch_head *head)
{
	size_t before = in->at - block;

	head->seq += get_at_most(in, INT64_MAX - head->seq);
	head->time_ns += get_at_most(in, INT64_MAX - head->time_ns);
	head->spread_ns = format == FORMAT2 ? 0 : get_at_most(in, head->time_ns);
	head->op += unzigzag(get_number(in));
	head->addr.first = unzigzag(get_number(in));
	head->addr.last = head->addr.first + get_number(in);
	head->base = format == FORMAT2 ? head->addr.first : 0;
	head->size = get_at_most(in, BATCH_MAX);
	head->offset = get_at_most(in, before);
	head->repeat = head->offset;
	if (!head->repeat) {
		head->offset = in->at - block;
		get_raw(in, head->size);
	} else if (head->size > before - head->offset) {
		cursor_fail(in);
	}
	if (head->addr.last < head->addr.first || head->addr.last == UINT64_MAX)
		cursor_fail(in);
}

bool unpack_changes(const uint8_t *block, const struct batch_head *head, struct span addr,
		    struct arrays *arrays)
{
	const struct packed_batch packed = {
		.span = { .first = head->addr.first, .last = head->addr.last },
		.changes = block + head->offset,
		.size = head->size,
		.base = head->base,
	};

	return batch_unpack(&packed, addr, &arrays->first, &arrays->second);
}
