// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "arch/arch.h"

static const struct arch x86_64 = { .name = "x86_64", .fill = { 0xcc, 0xcc, 0xcc, 0xcc } };

const struct arch *arch_named(const char *name)
{
	return !name || !*name || !strcmp(name, x86_64.name) ? &x86_64 : NULL;
}

void arch_fill(const struct arch *arch, uint64_t addr, uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = arch->fill[(addr + i) % ARCH_FILL_SIZE];
}
