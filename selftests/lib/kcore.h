/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel text as /proc/kcore shows it. Errors are negative errno values. */
#ifndef SELFTESTS_KCORE_H
#define SELFTESTS_KCORE_H

#include <stddef.h>
#include <stdint.h>

struct text_range {
	uint64_t addr;
	size_t size;
	uint8_t *bytes;
};

struct text {
	struct text_range *ranges;
	size_t count;
};

/* -EFAULT if no segment of /proc/kcore holds all of the range. */
int kcore_read(uint64_t addr, void *bytes, size_t size);

/* Lists what is executable, without its bytes. -ENOENT unless ktext_pages is loaded. */
int text_list(struct text *text);
/* Lists it and reads it. */
int text_copy(struct text *text);
/* The copy of @size bytes at @addr, or NULL if no range holds them all. */
uint8_t *text_at(const struct text *text, uint64_t addr, size_t size);
void text_free(struct text *text);

#endif
