// SPDX-License-Identifier: GPL-2.0
/*
 * Batches are nearly all of a long recording, and come in two shapes. A tracer
 * rewrites each function's entry into a call to one place; a key or a static
 * call goes back and forth between the same few sets of changes.
 */
#include <string.h>

#include "format/pack.h"
#include "format/pack_x86.h"

#define HAS_FLAGS 1
/* In place of a length and all after it. It saves zstd most of its work on a tracer's batches. */
#define AS_BEFORE 0
#define HEAD_MAX (7UL * NUMBER_MAX_SIZE)
/* The module's batches fit in one reply. This limits the memory that a file can ask for. */
#define BATCH_MAX (4U * KTEXT_REPLY_MAX)

static uint8_t *pack_change(uint8_t *at, const struct change *change)
{
	size_t len = change->len;

	at = encode_number(at, len << 1 | (change->flags ? HAS_FLAGS : 0));
	if (change->flags)
		at = encode_number(at, change->flags);
	if (len == CALL_SIZE) {
		memcpy(at, change->old, CALL_SIZE);
		memcpy(at + CALL_SIZE, change->new, CALL_SIZE);
		move_call(at, change->addr);
		move_call(at + CALL_SIZE, change->addr);
	} else if (len == SHORT_JUMP_SIZE) {
		memcpy(at, change->old, SHORT_JUMP_SIZE);
		memcpy(at + SHORT_JUMP_SIZE, change->new, SHORT_JUMP_SIZE);
	} else {
		memcpy(at, change->old, len);
		memcpy(at + len, change->new, len);
	}
	return at + 2 * len;
}

static void pack_changes(struct bytes *out, const struct batch *batch, uint64_t addr)
{
	const struct change *end = batch->changes + batch->nr;
	const uint8_t *call = NULL; /* the change before, if it could be repeated */
	uint8_t *at = out->data;

	for (const struct change *change = batch->changes; change < end; change++) {
		uint8_t *start = encode_number(at, zigzag(change->addr - addr));

		addr = change->addr;
		at = pack_change(start, change);
		if (change->len != CALL_SIZE || change->flags) {
			call = NULL;
		} else if (call && !memcmp(call, start, 1 + 2 * CALL_SIZE)) {
			*start = AS_BEFORE;
			at = start + 1;
		} else {
			call = start;
		}
	}
	out->size = at - out->data;
}

/* The start of the first change is enough to tell a key's two states apart. */
static size_t hash_changes(const struct bytes *changes, uint64_t addr)
{
	uint64_t start = 0;

	if (changes->size >= sizeof(start))
		memcpy(&start, changes->data, sizeof(start));
	else
		start = changes->data[changes->size - 1];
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
		room += change->len;
	}
	changes->size = 0;
	bytes_reserve(changes, 2 * (room + batch->nr * NUMBER_MAX_SIZE));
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

	/*
	 * zstd would find a repeat too, but a reader would then have to unpack each. The sites of
	 * a static call come one to a batch, and differ only in their addresses.
	 */
	slot = hash_changes(changes, batch->nr > 1 ? head.addr.first : 0);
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
	uint64_t at = head->addr.first, len = 0, flags = 0;
	const uint8_t *bytes = NULL;
	/* A change takes two bytes or more. */
	uint8_t *calls = bytes_reserve(&arrays->second, (size_t)head->size * CALL_SIZE);

	arrays->first.size = 0;
	while (in.at < in.end) {
		struct change *change;
		uint64_t field;

		at += unzigzag(get_number(&in));
		field = get_number(&in);
		if (field != AS_BEFORE) {
			flags = field & HAS_FLAGS ? get_number(&in) : 0;
			len = field >> 1;
			if (!len || len > UINT16_MAX || flags > UINT16_MAX ||
			    2 * len > (size_t)(in.end - in.at))
				return false;
			bytes = in.at;
			in.at += 2 * len;
		} else if (len != CALL_SIZE || in.bad) {
			return false;
		}
		if (!span_has(head->addr, at) || len - 1 > head->addr.last - at)
			return false;
		if (at > addr.last || at + len <= addr.first)
			continue;

		change = bytes_reserve(&arrays->first, sizeof(*change));
		*change = (struct change){ at, len, flags, bytes, bytes + len };
		arrays->first.size += sizeof(*change);
		if (len == CALL_SIZE) {
			change->old = memcpy(calls, bytes, 2UL * CALL_SIZE);
			change->new = calls + CALL_SIZE;
			move_call(calls, -at);
			move_call(calls + CALL_SIZE, -at);
			calls += 2UL * CALL_SIZE;
		}
	}
	return true;
}
