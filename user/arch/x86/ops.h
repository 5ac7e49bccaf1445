/* SPDX-License-Identifier: GPL-2.0 */
/* The operations that x86.c collects. struct arch says what each of them does. */
#ifndef KTEXT_ARCH_X86_OPS_H
#define KTEXT_ARCH_X86_OPS_H

#include "arch/arch.h"

struct insn x86_decode(uint64_t addr, const uint8_t *bytes, size_t size);
unsigned int x86_format(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes, size_t size,
			insn_namer namer, void *ctx);

void *x86_analyse_frames(const uint8_t *bytes, size_t size);
bool x86_find_frame(const void *analysis, size_t offset, struct frame *frame);

#endif
