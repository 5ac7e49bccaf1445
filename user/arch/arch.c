// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "arch/arch.h"

static const struct arch x86_64 = { .name = "x86_64" };

const struct arch *arch_named(const char *name)
{
	return !name || !*name || !strcmp(name, x86_64.name) ? &x86_64 : NULL;
}
