// SPDX-License-Identifier: GPL-2.0
/*
 * The circular storage that the ring and the images are kept in. A tap cannot allocate
 * memory, so all of it is allocated at load.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/minmax.h>
#include <linux/printk.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "kernel/memory.h"
#include "log/buffer.h"

#define MIN_KB 64
#define MAX_KB (SZ_1G / SZ_1K)

int __init ktext_buffer_init(struct ktext_buffer *buffer, const char *param, unsigned int kb)
{
	if (kb < MIN_KB || kb > MAX_KB) {
		pr_err("%s=%u is out of range: give %u to %u\n", param, kb, MIN_KB, MAX_KB);
		return -EINVAL;
	}
	buffer->size = (size_t)kb * SZ_1K;
	buffer->data = ktext_memory_reserve(buffer->size);
	return buffer->data ? 0 : -ENOMEM;
}

void ktext_buffer_write(struct ktext_buffer *buffer, u64 pos, const void *src, size_t len)
{
	size_t offset = pos % buffer->size, first = min(len, buffer->size - offset);

	memcpy(buffer->data + offset, src, first);
	if (unlikely(first < len))
		memcpy(buffer->data, src + first, len - first);
}

void ktext_buffer_read(const struct ktext_buffer *buffer, u64 pos, void *dst, size_t len)
{
	size_t offset = pos % buffer->size, first = min(len, buffer->size - offset);

	memcpy(dst, buffer->data + offset, first);
	memcpy(dst + first, buffer->data, len - first);
}

bool ktext_buffer_capture(struct ktext_buffer *buffer, u64 pos, unsigned long addr, size_t len)
{
	size_t offset = pos % buffer->size, first = min(len, buffer->size - offset);
	bool read = ktext_memory_read(buffer->data + offset, addr, first);

	/* Even after a failure, so that nothing that was in the buffer before stays. */
	return ktext_memory_read(buffer->data, addr + first, len - first) && read;
}
