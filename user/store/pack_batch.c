// SPDX-License-Identifier: GPL-2.0
/*
 * Batches are nearly all of a long recording, and come in two shapes. A tracer
 * rewrites each function's entry into a call to one place; a key or a static
 * call goes back and forth between the same few sets of changes.
 */
#include <string.h>

#include "store/pack.h"
#include "store/pack_x86.h"

#define HAS_FLAGS 1
#define HEAD_MAX (7UL * NUMBER_MAX_SIZE)
/* The module's batches fit in one reply. This limits the memory that a file can ask for. */
#define BATCH_MAX (4U * KTEXT_REPLY_MAX)

static void pack_changes(struct bytes *out, const struct batch *batch, uint64_t addr)
{
	const struct change *end = batch->changes + batch->nr;
	uint8_t *at = out->data;

	for (const struct change *change = batch->changes; change < end; change++) {
		size_t len = change->len;

		at = encode_number(at, zigzag(change->addr - addr));
		addr = change->addr;
		at = encode_number(at, len << 1 | (change->flags ? HAS_FLAGS : 0));
		if (change->flags)
			at = encode_number(at, change->flags);
		if (len == CALL_SIZE) {
			memcpy(at, change->old, CALL_SIZE);
			memcpy(at + CALL_SIZE, change->new, CALL_SIZE);
			move_call(at, addr);
			move_call(at + CALL_SIZE, addr);
		} else {
			memcpy(at, change->old, len);
			memcpy(at + len, change->new, len);
		}
		at += 2 * len;
	}
	out->size = at - out->data;
}

/* The start of the first change is enough to tell a key's two states apart. */
static size_t hash_changes(const struct bytes *changes, uint64_t addr)
{
	uint64_t start = 0;

	memcpy(&start, changes->data, changes->size < 8 ? changes->size : 8);
	return ((start ^ addr ^ changes->size << 32) * 0x9e3779b97f4a7c15) >> (64 - SEEN_BITS);
}

bool pack_batch(struct bytes *out, struct batch_packer *packer, const struct batch *batch)
{
	struct batch_head head = { batch->seq, batch->time_ns, batch->op, SPAN_EMPTY, 0, 0, false };
	struct bytes *changes = &packer->scratch;
	size_t room = 0, slot;
	uint8_t *at;

	for (size_t i = 0; i < batch->nr; i++) {
		const struct change *change = &batch->changes[i];

		if (change->addr + change->len <= change->addr)
			return false;
		span_add(&head.addr, change->addr, change->addr + change->len - 1);
		room += 2UL * (NUMBER_MAX_SIZE + change->len);
	}
	changes->size = 0;
	bytes_reserve(changes, room);
	pack_changes(changes, batch, head.addr.first);
	if (changes->size > BATCH_MAX)
		return false;

	at = bytes_reserve(out, HEAD_MAX + changes->size);
	at = encode_number(at, head.seq - packer->last.seq);
	at = encode_number(at, head.time_ns - packer->last.time_ns);
	at = encode_number(at, zigzag(head.op - packer->last.op));
	at = encode_number(at, zigzag(head.addr.first));
	at = encode_number(at, head.addr.last - head.addr.first);
	at = encode_number(at, changes->size);
	packer->last = head;

	/* zstd would find a repeat too, but a reader would then have to unpack each. */
	slot = hash_changes(changes, head.addr.first);
	if (packer->seen[slot].size == changes->size &&
	    !memcmp(out->data + packer->seen[slot].offset, changes->data, changes->size)) {
		at = encode_number(at, packer->seen[slot].offset);
	} else {
		at = encode_number(at, 0);
		packer->seen[slot].offset = at - out->data;
		packer->seen[slot].size = changes->size;
		at = mempcpy(at, changes->data, changes->size);
	}
	out->size = at - out->data;
	return true;
}

void unpack_batch_head(struct cursor *in, const uint8_t *block, struct batch_head *head)
{
	size_t before = in->at - block;

	head->seq += get_at_most(in, INT64_MAX - head->seq);
	head->time_ns += get_at_most(in, INT64_MAX - head->time_ns);
	head->op += unzigzag(get_number(in));
	head->addr.first = unzigzag(get_number(in));
	head->addr.last = head->addr.first + get_number(in);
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
	struct cursor in = CURSOR(block + head->offset, head->size);
	uint8_t *calls = bytes_reserve(&arrays->second, head->size);
	uint64_t at = head->addr.first;

	arrays->first.size = 0;
	while (in.at < in.end) {
		const uint8_t *bytes;
		struct change *change;
		uint64_t flags = 0;
		uint64_t len;

		at += unzigzag(get_number(&in));
		len = get_number(&in);
		if (len & HAS_FLAGS)
			flags = get_number(&in);
		len >>= 1;
		if (!len || len > UINT16_MAX || flags > UINT16_MAX ||
		    2 * len > (size_t)(in.end - in.at) || !span_has(head->addr, at) ||
		    len - 1 > head->addr.last - at)
			return false;
		bytes = in.at;
		in.at += 2 * len;
		if (at > addr.last || at + len <= addr.first)
			continue;

		if (len == CALL_SIZE) {
			bytes = memcpy(calls, bytes, 2UL * CALL_SIZE);
			move_call(calls, -at);
			move_call(calls + CALL_SIZE, -at);
			calls += 2UL * CALL_SIZE;
		}
		change = bytes_reserve(&arrays->first, sizeof(*change));
		*change = (struct change){ at, len, flags, bytes, bytes + len };
		arrays->first.size += sizeof(*change);
	}
	return true;
}
