/* SPDX-License-Identifier: GPL-2.0 */
/* The operations that arm64.c collects, and the encodings that they share. */
#ifndef KTEXT_ARCH_ARM64_OPS_H
#define KTEXT_ARCH_ARM64_OPS_H

#include "arch/arch.h"

#define A64_SIZE 4
#define A64_NOP 0xd503201f
#define A64_PACIASP 0xd503233f
#define A64_AUTIASP 0xd50323bf
#define A64_MOV_X9_X30 0xaa1e03e9
#define A64_B 0x14000000
#define A64_BL 0x94000000
#define A64_ADR 0x10000000
#define A64_ADRP 0x90000000
#define A64_ADR_MASK 0x9f000000

static inline uint32_t a64_field(uint32_t insn, unsigned int shift, unsigned int width)
{
	return insn >> shift & ((1U << width) - 1);
}

static inline int64_t a64_signed(uint32_t insn, unsigned int shift, unsigned int width)
{
	return (int64_t)a64_field(insn, shift, width) -
	       ((int64_t)a64_field(insn, shift + width - 1, 1) << width);
}

static inline uint32_t a64_with(uint32_t insn, unsigned int shift, unsigned int width,
				uint64_t value)
{
	return insn ^ (a64_field(insn, shift, width) ^ a64_field(value, 0, width)) << shift;
}

/* The immediate of an adr or an adrp lies in two fields. */
static inline int64_t a64_adr_immediate(uint32_t insn)
{
	return a64_signed(insn, 5, 19) * 4 + a64_field(insn, 29, 2);
}

static inline uint32_t a64_with_adr_immediate(uint32_t insn, uint64_t value)
{
	return a64_with(a64_with(insn, 29, 2, value), 5, 19, value >> 2);
}

static inline bool a64_reaches(uint64_t addr, uint64_t target, unsigned int width)
{
	return target - addr + (1ULL << (width - 1)) < 1ULL << width;
}

static inline uint32_t a64_branch(uint32_t opcode, uint64_t addr, uint64_t target)
{
	return a64_with(opcode, 0, 26, (target - addr) / A64_SIZE);
}

struct insn arm64_decode(uint64_t addr, const uint8_t *bytes, size_t size);
unsigned int arm64_format(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes,
			  size_t size, insn_namer namer, void *ctx);
/* The direct branch @insn, as it must be at @addr to lead to @target. */
uint32_t arm64_retarget(uint32_t insn, uint64_t addr, uint64_t target);

void *arm64_analyse_frames(const uint8_t *bytes, size_t size);
bool arm64_find_frame(const void *analysis, size_t offset, struct frame *frame);

extern const struct boot_rules arm64_boot_rules;
int arm64_relocate(uint32_t type, uint8_t *place, size_t room, uint64_t addr, uint64_t value);

#endif
