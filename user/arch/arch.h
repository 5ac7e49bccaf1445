/* SPDX-License-Identifier: GPL-2.0 */
/* All that ktextctl knows of a CPU. A history or an ELF file says which one it is for. */
#ifndef KTEXT_ARCH_ARCH_H
#define KTEXT_ARCH_ARCH_H

#include <stddef.h>
#include <stdint.h>

#define ARCH_FILL_SIZE 4

struct arch {
	const char *name; /* as in the module's status and in recordings */
	/* The trap that the kernel repeats over unused code space, from an aligned address on. */
	uint8_t fill[ARCH_FILL_SIZE];
};

/* NULL if this ktextctl does not know it. A history that names none is from x86-64. */
const struct arch *arch_named(const char *name);

/* Writes to @bytes what @size bytes of unused code space at @addr hold. */
void arch_fill(const struct arch *arch, uint64_t addr, uint8_t *bytes, size_t size);

#endif
