/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_IMAGE_H
#define KTEXT_LOG_IMAGE_H

#include <uapi/linux/ktext_anchor.h>

#include "log/buffer.h"

/* Bytes that a record refers to. */
struct ktext_image {
	enum {
		KTEXT_IMAGE_LOST,
		KTEXT_IMAGE_KEPT, /* @size bytes at @pos */
		KTEXT_IMAGE_FILLED, /* every word is @fill */
	} state;
	u64 pos;
	u32 size;
	u32 fill;
};

int ktext_images_init(void);
void ktext_images_exit(void);
void ktext_images_describe(struct ktext_anchor_buffer *images);

/* Both announce images of @size bytes. The second needs module_mutex, and grows at once. */
void ktext_images_expect(size_t size);
void ktext_images_make_room(size_t size);

/* This never sleeps, but it may copy megabytes. It @may_allocate unless a raw spinlock is held. */
struct ktext_image ktext_image_keep(unsigned long addr, size_t size, bool may_allocate);

/* Returns -ESTALE if those bytes are overwritten, and -ERANGE if they have not come yet. */
int ktext_image_read(u64 pos, void *dst, size_t size);

/* The same for a crash report, with no lock. False if the bytes are not there. */
bool ktext_image_peek(u64 pos, void *dst, size_t size);

struct ktext_usage ktext_images_usage(void);

#endif
