// SPDX-License-Identifier: GPL-2.0
/* The relocations of the kernel's arch/arm64/kernel/module.c that a compiler makes for a module. */
#include <elf.h>
#include <errno.h>

#include "arch/arm64/ops.h"
#include "base/alloc.h"

enum base {
	ABSOLUTE,
	RELATIVE,
	PAGES
};

static const struct relocation {
	uint32_t type;
	enum base base;
	uint8_t size;
	/* For an instruction, so many bits of the value, from that one on, go to this place in it. */
	uint8_t width, first, shift;
} relocations[] = {
	{ R_AARCH64_ABS64, ABSOLUTE, 8 },
	{ R_AARCH64_ABS32, ABSOLUTE, 4 },
	{ R_AARCH64_ABS16, ABSOLUTE, 2 },
	{ R_AARCH64_PREL64, RELATIVE, 8 },
	{ R_AARCH64_PREL32, RELATIVE, 4 },
	{ R_AARCH64_PREL16, RELATIVE, 2 },
	{ R_AARCH64_CALL26, RELATIVE, 4, 26, 2, 0 },
	{ R_AARCH64_JUMP26, RELATIVE, 4, 26, 2, 0 },
	{ R_AARCH64_CONDBR19, RELATIVE, 4, 19, 2, 5 },
	{ R_AARCH64_LD_PREL_LO19, RELATIVE, 4, 19, 2, 5 },
	{ R_AARCH64_TSTBR14, RELATIVE, 4, 14, 2, 5 },
	{ R_AARCH64_ADR_PREL_LO21, RELATIVE, 4, 21, 0 },
	{ R_AARCH64_ADR_PREL_PG_HI21, PAGES, 4, 21, 0 },
	{ R_AARCH64_ADR_PREL_PG_HI21_NC, PAGES, 4, 21, 0 },
	{ R_AARCH64_ADD_ABS_LO12_NC, ABSOLUTE, 4, 12, 0, 10 },
	{ R_AARCH64_LDST8_ABS_LO12_NC, ABSOLUTE, 4, 12, 0, 10 },
	{ R_AARCH64_LDST16_ABS_LO12_NC, ABSOLUTE, 4, 11, 1, 10 },
	{ R_AARCH64_LDST32_ABS_LO12_NC, ABSOLUTE, 4, 10, 2, 10 },
	{ R_AARCH64_LDST64_ABS_LO12_NC, ABSOLUTE, 4, 9, 3, 10 },
	{ R_AARCH64_LDST128_ABS_LO12_NC, ABSOLUTE, 4, 8, 4, 10 },
	{ R_AARCH64_MOVW_UABS_G0, ABSOLUTE, 4, 16, 0, 5 },
	{ R_AARCH64_MOVW_UABS_G0_NC, ABSOLUTE, 4, 16, 0, 5 },
	{ R_AARCH64_MOVW_UABS_G1, ABSOLUTE, 4, 16, 16, 5 },
	{ R_AARCH64_MOVW_UABS_G1_NC, ABSOLUTE, 4, 16, 16, 5 },
	{ R_AARCH64_MOVW_UABS_G2, ABSOLUTE, 4, 16, 32, 5 },
	{ R_AARCH64_MOVW_UABS_G2_NC, ABSOLUTE, 4, 16, 32, 5 },
	{ R_AARCH64_MOVW_UABS_G3, ABSOLUTE, 4, 16, 48, 5 },
	{},
};

static const struct relocation *find(uint32_t type)
{
	const struct relocation *relocation = relocations;

	while (relocation->size && relocation->type != type)
		relocation++;
	return relocation;
}

size_t arm64_relocation_size(uint32_t type)
{
	return find(type)->size;
}

int arm64_relocate(uint32_t type, uint8_t *place, size_t room, uint64_t addr, uint64_t value)
{
	const struct relocation *how = find(type);

	if (!how->size)
		return -EINVAL;
	if (room < how->size)
		return -ERANGE;
	value = how->base == PAGES    ? (value >> 12) - (addr >> 12) :
		how->base == RELATIVE ? value - addr :
					value;
	/* Only adr and adrp have 21 bits. */
	if (how->width == 21)
		value = a64_with_adr_immediate(load32(place), value);
	else if (how->width)
		value = a64_with(load32(place), how->shift, how->width, value >> how->first);
	memcpy(place, &value, how->size);
	return 0;
}
