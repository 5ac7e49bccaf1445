// SPDX-License-Identifier: GPL-2.0
/*
 * The storage of the rings and the images: a queue of pieces that grows with use. A tap cannot
 * wait for memory, so a worker keeps a reserve of empty pieces ahead of what is written. Once the
 * buffer has reached its limit, or if the reserve runs out, its oldest piece is used again. No
 * piece is freed before the unload.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/printk.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "kernel/memory.h"
#include "log/buffer.h"

#define MIN_KB (2 * KTEXT_PIECE_SIZE / SZ_1K)
#define MAX_KB (SZ_1G / SZ_1K)
/* The worker adds this much beyond the reserve, so that it is not woken for each piece. */
#define SLACK SZ_128K

/* It has a high priority, as it must overtake the tasks that fill the buffers. */
static struct workqueue_struct *queue;

void ktext_queue_growth(struct work_struct *work)
{
	queue_work(queue, work);
}

static u64 nr_pieces(const struct ktext_buffer *buffer)
{
	return buffer->next - buffer->first;
}

/* What has come slowly may go all at once, so the reserve grows with what is held. */
static bool is_short(const struct ktext_buffer *buffer, u64 end, size_t slack)
{
	u64 reserve = max_t(u64, buffer->reserve, (end - ktext_buffer_start(buffer)) / 2);

	return nr_pieces(buffer) < buffer->limit &&
	       buffer->next * KTEXT_PIECE_SIZE < max(end, buffer->expected) + reserve + slack;
}

static void add_piece(struct ktext_buffer *buffer, u8 *piece)
{
	buffer->pieces[buffer->next++ & buffer->mask] = piece;
}

/* Takes over @piece, which another caller may have made needless. */
static void offer_piece(struct ktext_buffer *buffer, u8 *piece)
{
	unsigned long flags;
	bool is_full;

	raw_spin_lock_irqsave(buffer->lock, flags);
	is_full = nr_pieces(buffer) == buffer->limit;
	if (!is_full)
		add_piece(buffer, piece);
	raw_spin_unlock_irqrestore(buffer->lock, flags);
	if (is_full)
		kvfree(piece);
}

bool ktext_buffer_grow(struct ktext_buffer *buffer)
{
	for (;;) {
		bool wanted;
		u8 *piece;

		raw_spin_lock_irq(buffer->lock);
		wanted = is_short(buffer, buffer->end, SLACK);
		raw_spin_unlock_irq(buffer->lock);
		if (!wanted)
			return true;
		if (!ktext_memory_can_spare(KTEXT_PIECE_SIZE))
			return false;
		piece = kvmalloc(KTEXT_PIECE_SIZE, KTEXT_GFP);
		if (!piece)
			return false;
		offer_piece(buffer, piece);
		ktext_yield();
	}
}

static bool lacks_room(struct ktext_buffer *buffer, size_t size)
{
	unsigned long flags;
	bool lacks;

	raw_spin_lock_irqsave(buffer->lock, flags);
	lacks = nr_pieces(buffer) < buffer->limit &&
		(buffer->end + size) / KTEXT_PIECE_SIZE >= buffer->next;
	raw_spin_unlock_irqrestore(buffer->lock, flags);
	return lacks;
}

void ktext_buffer_grow_now(struct ktext_buffer *buffer, size_t size)
{
	/* There the allocator's locks may sleep. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())
		return;
	while (lacks_room(buffer, size) && ktext_memory_can_spare(KTEXT_PIECE_SIZE)) {
		u8 *piece = kmalloc(KTEXT_PIECE_SIZE, GFP_NOWAIT | __GFP_NOWARN);

		if (!piece)
			return;
		offer_piece(buffer, piece);
	}
}

bool ktext_buffer_can_hold(const struct ktext_buffer *buffer, u64 start, u64 end)
{
	return end / KTEXT_PIECE_SIZE - start / KTEXT_PIECE_SIZE < nr_pieces(buffer);
}

void ktext_buffer_extend(struct ktext_buffer *buffer, u64 end)
{
	lockdep_assert_held(buffer->lock);
	while (end / KTEXT_PIECE_SIZE >= buffer->next) {
		add_piece(buffer, buffer->pieces[buffer->first & buffer->mask]);
		WRITE_ONCE(buffer->first, buffer->first + 1);
	}
	/* A crash dump must show that a piece was given up, if any of it is overwritten. */
	barrier();
	if (is_short(buffer, end, 0))
		ktext_queue_growth(&buffer->growth);
}

void ktext_buffer_expect(struct ktext_buffer *buffer, size_t size)
{
	buffer->expected = max(buffer->expected, buffer->end) + size;
	ktext_buffer_extend(buffer, buffer->end);
}

struct ktext_usage ktext_buffer_usage(const struct ktext_buffer *buffer)
{
	lockdep_assert_held(buffer->lock);
	return (struct ktext_usage){ buffer->end - ktext_buffer_start(buffer),
				     (u64)buffer->limit * KTEXT_PIECE_SIZE };
}

void ktext_buffer_write(struct ktext_buffer *buffer, u64 pos, const void *src, size_t len)
{
	size_t part;

	for (; len; pos += part, src += part, len -= part) {
		part = min(len, ktext_piece_left(pos));
		memcpy(ktext_buffer_at(buffer, pos), src, part);
	}
}

void ktext_buffer_read(const struct ktext_buffer *buffer, u64 pos, void *dst, size_t len)
{
	size_t part;

	for (; len; pos += part, dst += part, len -= part) {
		part = min(len, ktext_piece_left(pos));
		memcpy(dst, ktext_buffer_at(buffer, pos), part);
	}
}

/* It goes on after a failure, so that nothing that was in the buffer before stays. */
bool ktext_buffer_capture(struct ktext_buffer *buffer, u64 pos, unsigned long addr, size_t len)
{
	bool whole = true;
	size_t part;

	for (; len; pos += part, addr += part, len -= part) {
		part = min(len, ktext_piece_left(pos));
		whole &= ktext_memory_read(ktext_buffer_at(buffer, pos), addr, part);
	}
	return whole;
}

struct ktext_anchor_buffer __init ktext_buffer_describe(const struct ktext_buffer *buffer)
{
	return (struct ktext_anchor_buffer){
		.pieces = (unsigned long)buffer->pieces,
		.first = (unsigned long)&buffer->first,
		.end = (unsigned long)&buffer->end,
		.nr_slots = buffer->mask + 1,
		.piece_size = KTEXT_PIECE_SIZE,
	};
}

int __init ktext_buffer_init(struct ktext_buffer *buffer, const char *param, unsigned int kb)
{
	if (kb < MIN_KB || kb > MAX_KB) {
		pr_err("%s=%u is out of range: give %u to %u\n", param, kb, MIN_KB, MAX_KB);
		return -EINVAL;
	}
	buffer->limit = kb / (KTEXT_PIECE_SIZE / SZ_1K);
	buffer->mask = roundup_pow_of_two(buffer->limit) - 1;
	buffer->pieces = kvcalloc(buffer->mask + 1, sizeof(*buffer->pieces), KTEXT_GFP);
	if (buffer->pieces && ktext_buffer_grow(buffer))
		return 0;
	pr_err("no memory to spare for the history: free some\n");
	return -ENOMEM;
}

void ktext_buffer_exit(struct ktext_buffer *buffer)
{
	cancel_work_sync(&buffer->growth);
	while (nr_pieces(buffer)) {
		kvfree(buffer->pieces[buffer->first++ & buffer->mask]);
		ktext_yield();
	}
	kvfree(buffer->pieces);
}

int __init ktext_buffers_init(void)
{
	queue = alloc_workqueue(KBUILD_MODNAME "_grow", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return queue ? 0 : -ENOMEM;
}

void ktext_buffers_exit(void)
{
	if (queue)
		destroy_workqueue(queue);
}
