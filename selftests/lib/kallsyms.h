/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_KALLSYMS_H
#define SELFTESTS_KALLSYMS_H

#include <stddef.h>
#include <stdint.h>

/*
 * Looks up @count names in one pass over /proc/kallsyms, which is slow to read.
 * Returns how many are absent or hidden; their addresses are 0.
 */
size_t kallsyms_lookup(const char *const names[], uint64_t addrs[], size_t count);
uint64_t kallsyms_address(const char *name);
/* From a module's first function to its last. Returns 0 or -ENOENT. */
int kallsyms_module_text(const char *module, uint64_t *first, uint64_t *last);
/* From a function of vmlinux to the next symbol. Returns 0 or -ENOENT. */
int kallsyms_function(const char *name, uint64_t *start, uint64_t *end);

#endif
