/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_BUFFER_H
#define KTEXT_LOG_BUFFER_H

#include <linux/types.h>

/* How full something is, for STATUS. */
struct ktext_usage {
	u64 used;
	u64 size;
};

/* Its user keeps track of what is where, and does the locking. */
struct ktext_buffer {
	u8 *data;
	size_t size;
};

/* @kb comes from the module parameter @param, which an error names. Free it as ktext's memory. */
int ktext_buffer_init(struct ktext_buffer *buffer, const char *param, unsigned int kb);

/* @pos is taken modulo the size, which @len may not exceed. */
void ktext_buffer_write(struct ktext_buffer *buffer, u64 pos, const void *src, size_t len);
void ktext_buffer_read(const struct ktext_buffer *buffer, u64 pos, void *dst, size_t len);

/* A write from memory that is not ktext's own. False if that could not be read. */
bool ktext_buffer_capture(struct ktext_buffer *buffer, u64 pos, unsigned long addr, size_t len);

#endif
