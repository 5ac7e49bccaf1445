/* SPDX-License-Identifier: GPL-2.0 */
/* The operations that x86.c collects. struct arch says what each of them does. */
#ifndef KTEXT_ARCH_X86_OPS_H
#define KTEXT_ARCH_X86_OPS_H

#include "arch/arch.h"

#define INT3 0xcc
#define CALL32 0xe8
#define JMP32 0xe9
#define JMP8 0xeb

/* Functions whose static call the kernel replaces with an instruction that does the same. */
#define X86_NR_INLINED 3
extern const struct x86_inlined {
	const char *function;
	struct site_form form;
} x86_inlined[X86_NR_INLINED];

/* What it takes to move an instruction. */
struct x86_layout {
	unsigned int len;
	bool is_nop; /* as the kernel judges that */
	/* The distance of a branch or of a memory operand, from the instruction's end. */
	unsigned int offset, size;
	int64_t distance;
};

bool x86_layout(const uint8_t *bytes, size_t size, struct x86_layout *layout);

extern const struct boot_rules x86_boot_rules;
int x86_relocate(uint32_t type, uint8_t *place, size_t room, uint64_t addr, uint64_t value);

struct insn x86_decode(uint64_t addr, const uint8_t *bytes, size_t size);
unsigned int x86_format(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes, size_t size,
			insn_namer namer, void *ctx);

void *x86_analyse_frames(const uint8_t *bytes, size_t size);
bool x86_find_frame(const void *analysis, size_t offset, struct frame *frame);

#endif
