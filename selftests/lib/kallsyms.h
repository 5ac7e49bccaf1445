/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_KALLSYMS_H
#define SELFTESTS_KALLSYMS_H

#include <stdint.h>

/* The address of the first @name in /proc/kallsyms, or 0 if it is absent or hidden. */
uint64_t kallsyms_address(const char *name);

#endif
