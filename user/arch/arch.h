/* SPDX-License-Identifier: GPL-2.0 */
/* All that ktextctl knows of a CPU. A history or an ELF file says which one it is for. */
#ifndef KTEXT_ARCH_ARCH_H
#define KTEXT_ARCH_ARCH_H

struct arch {
	const char *name; /* as in the module's status and in recordings */
};

/* NULL if this ktextctl does not know it. A history that names none is from x86-64. */
const struct arch *arch_named(const char *name);

#endif
