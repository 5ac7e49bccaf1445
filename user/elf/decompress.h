/* SPDX-License-Identifier: GPL-2.0 */
/* The three formats in which the kernel's build compresses modules: xz, gzip and zstd. */
#ifndef KTEXT_ELF_DECOMPRESS_H
#define KTEXT_ELF_DECOMPRESS_H

#include <stddef.h>

/*
 * Returns 0 if @data is in none of them. Otherwise returns 1 with a buffer to
 * free in *@out, or says what is wrong with the file @name and returns -1.
 *
 * The result may be 64 MiB plus 100 times @size, and 2 GiB at most. Modules
 * shrink about 5 to 20 times, so only a file made to fill memory meets that.
 */
int decompress(const char *name, const void *data, size_t size, void **out, size_t *out_size);

#endif
