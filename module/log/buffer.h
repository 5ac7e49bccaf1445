/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_BUFFER_H
#define KTEXT_LOG_BUFFER_H

#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>
#include <uapi/linux/ktext_anchor.h>

/* The largest allocation that the kernel does not call costly. */
#define KTEXT_PIECE_SIZE SZ_32K

/* How full something is, for STATUS. */
struct ktext_usage {
	u64 used;
	u64 size;
};

/* A position counts all bytes ever written, and position P lies in piece P / KTEXT_PIECE_SIZE. */
struct ktext_buffer {
	/* Its user sets these before ktext_buffer_init(). */
	raw_spinlock_t *lock; /* guards the rest */
	size_t reserve; /* the least room that is kept ahead of @end */
	struct work_struct growth; /* calls ktext_buffer_grow() */

	u8 **pieces; /* by their number, masked with @mask */
	u32 mask;
	u32 limit; /* on the number of pieces */
	u64 first, next; /* the pieces from @first up to @next are there, and @end lies in one */
	u64 end; /* its user moves this, after ktext_buffer_extend() */
	u64 expected; /* where @end will be once all that was announced has come */
};

int ktext_buffers_init(void);
void ktext_buffers_exit(void);

/* Has @work, which refills a reserve, run as soon as it can. A tap may call this. */
void ktext_queue_growth(struct work_struct *work);

/* @kb comes from the module parameter @param, which an error names. Exit even after a failure. */
int ktext_buffer_init(struct ktext_buffer *buffer, const char *param, unsigned int kb);
void ktext_buffer_exit(struct ktext_buffer *buffer);
struct ktext_anchor_buffer ktext_buffer_describe(const struct ktext_buffer *buffer);

/* Tops up the reserve. It sleeps, and returns false if it fails. */
bool ktext_buffer_grow(struct ktext_buffer *buffer);
/* Adds what @size more bytes need, as far as memory is at hand. No raw spinlock may be held. */
void ktext_buffer_grow_now(struct ktext_buffer *buffer, size_t size);

/* The next four need the buffer's lock. */

/* Whether there are enough pieces to hold all from @start to @end at once. */
bool ktext_buffer_can_hold(const struct ktext_buffer *buffer, u64 start, u64 end);
/* Makes room up to @end. If the reserve is used up, that takes the oldest pieces. */
void ktext_buffer_extend(struct ktext_buffer *buffer, u64 end);
/* Announces @size bytes, so that the buffer grows for them beyond its reserve. */
void ktext_buffer_expect(struct ktext_buffer *buffer, size_t size);
struct ktext_usage ktext_buffer_usage(const struct ktext_buffer *buffer);

/* The oldest position that is held. */
static inline u64 ktext_buffer_start(const struct ktext_buffer *buffer)
{
	return READ_ONCE(buffer->first) * KTEXT_PIECE_SIZE;
}

/* The bytes from @pos to the end of its piece. */
static inline size_t ktext_piece_left(u64 pos)
{
	return KTEXT_PIECE_SIZE - pos % KTEXT_PIECE_SIZE;
}

/* Any position up to the end leads to ktext's own memory, even one that is no longer held. */
static inline void *ktext_buffer_at(const struct ktext_buffer *buffer, u64 pos)
{
	return buffer->pieces[pos / KTEXT_PIECE_SIZE & buffer->mask] + pos % KTEXT_PIECE_SIZE;
}

void ktext_buffer_write(struct ktext_buffer *buffer, u64 pos, const void *src, size_t len);
void ktext_buffer_read(const struct ktext_buffer *buffer, u64 pos, void *dst, size_t len);

/* A write from memory that is not ktext's own. False if that could not be read. */
bool ktext_buffer_capture(struct ktext_buffer *buffer, u64 pos, unsigned long addr, size_t len);

#endif
