// SPDX-License-Identifier: GPL-2.0
/*
 * The history: a ring of numbered records, of which the newest overwrite the
 * oldest. They are kept as the netlink attributes that readers get. Readers
 * bring their own cursor, so the ring knows nothing of them.
 */

#include <linux/moduleparam.h>
#include <linux/vmalloc.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "log/attr.h"
#include "log/buffer.h"
#include "log/ring.h"

/* Hardly any record is shorter, so the index seldom fills before the ring. */
#define BYTES_PER_SLOT 64

static unsigned int ring_kb = 8192;
module_param(ring_kb, uint, 0444);
MODULE_PARM_DESC(ring_kb, "KiB of history to keep, from 64 to 1048576 (default 8192)");

DEFINE_RAW_SPINLOCK(ktext_lock);

static struct ktext_buffer buffer;
static u32 *offsets; /* of each record held, by its number modulo nr_slots */
static u32 nr_slots;
static u64 tail, head; /* the oldest record and the next */
static size_t used, head_offset;

static size_t offset_of(u64 seq)
{
	return offsets[seq % nr_slots];
}

/* Records and the buffer's size are multiples of four, so a header never wraps. */
static size_t size_of(u64 seq)
{
	return NLA_ALIGN(((const struct nlattr *)(buffer.data + offset_of(seq)))->nla_len);
}

void ktext_ring_append(const struct nlattr *record)
{
	size_t size = NLA_ALIGN(record->nla_len);

	lockdep_assert_held(&ktext_lock);
	while (used + size > buffer.size || head - tail == nr_slots)
		used -= size_of(tail++);

	ktext_buffer_write(&buffer, head_offset, record, size);
	offsets[head % nr_slots] = head_offset;
	head_offset = (head_offset + size) % buffer.size;
	used += size;
	WRITE_ONCE(head, head + 1);
}

void __init ktext_ring_clear(void)
{
	lockdep_assert_held(&ktext_lock);
	head = 0;
	tail = 0;
	used = 0;
}

u64 ktext_ring_head(void)
{
	lockdep_assert_held(&ktext_lock);
	return head;
}

int ktext_ring_put_records(struct sk_buff *skb, u64 seq)
{
	size_t room = skb_tailroom(skb) - 4 * nla_total_size(sizeof(u64)), size = 0;
	u64 first = max(seq, tail), next;

	lockdep_assert_held(&ktext_lock);
	if (seq > head)
		return -ERANGE;

	for (next = first; next < head && size + size_of(next) <= room; next++)
		size += size_of(next);

	if (ktext_put_u64(skb, KTEXT_A_SEQ, first) ||
	    ktext_put_u64(skb, KTEXT_A_LOST, first - seq) ||
	    ktext_put_u64(skb, KTEXT_A_CURSOR, next) || ktext_put_u64(skb, KTEXT_A_HEAD, head))
		return -EMSGSIZE;
	if (size)
		ktext_buffer_read(&buffer, offset_of(first), skb_put(skb, size), size);
	return 0;
}

int ktext_ring_put_status(struct sk_buff *skb)
{
	lockdep_assert_held(&ktext_lock);
	if (ktext_put_u64(skb, KTEXT_A_SEQ, tail) || ktext_put_u64(skb, KTEXT_A_HEAD, head) ||
	    ktext_put_u64(skb, KTEXT_A_RING_SIZE, buffer.size) ||
	    ktext_put_u64(skb, KTEXT_A_RING_USED, used))
		return -EMSGSIZE;
	return 0;
}

bool ktext_ring_peek(u64 age, struct nlattr *record)
{
	u64 newest = READ_ONCE(head);
	size_t size;

	if (age >= newest - READ_ONCE(tail))
		return false;
	size = clamp_t(size_t, size_of(newest - 1 - age), NLA_HDRLEN, KTEXT_RECORD_MAX);
	ktext_buffer_read(&buffer, offset_of(newest - 1 - age), record, size);
	record->nla_len = size;
	return true;
}

int __init ktext_ring_init(void)
{
	int err = ktext_buffer_init(&buffer, "ring_kb", ring_kb);

	if (err)
		return err;
	nr_slots = buffer.size / BYTES_PER_SLOT;
	offsets = vzalloc(array_size(nr_slots, sizeof(*offsets)));
	if (!offsets) {
		ktext_buffer_exit(&buffer);
		return -ENOMEM;
	}
	return 0;
}

void ktext_ring_exit(void)
{
	vfree(offsets);
	ktext_buffer_exit(&buffer);
}
