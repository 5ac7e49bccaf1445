/* SPDX-License-Identifier: GPL-2.0 */
/* x86-64 instructions: their length, their control flow and their text. */
#ifndef KTEXT_ARCH_X86_INSN_H
#define KTEXT_ARCH_X86_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INSN_MAX_LEN 15

/* Holds one instruction that names the longest symbol the kernel allows. */
#define INSN_TEXT_SIZE 768

enum insn_kind {
	INSN_INVALID, /* one byte that starts no instruction */
	INSN_OTHER,
	INSN_NOP,
	INSN_CALL, /* these three are direct, and have a target */
	INSN_JUMP,
	INSN_BRANCH,
	INSN_INDIRECT_CALL,
	INSN_INDIRECT_JUMP,
	INSN_RETURN,
	INSN_TRAP, /* int3, ud0, ud1, ud2 */
};

struct insn {
	enum insn_kind kind;
	unsigned int len;
	uint64_t target;
};

/*
 * Writes a name for @addr, such as "schedule+0x5", to @buf and returns true, or
 * returns false if there is none. The name is copied as it is: escaping is left
 * to whoever prints the instruction.
 */
typedef bool (*insn_namer)(void *ctx, uint64_t addr, char *buf, size_t size);

/*
 * Decodes the instruction at the start of @bytes, of which @size (at least 1)
 * are readable. Cannot fail: bytes that are invalid or cut short give
 * INSN_INVALID and a length of 1.
 */
struct insn insn_decode(uint64_t addr, const uint8_t *bytes, size_t size);

/*
 * Writes that instruction to @text in AT&T syntax and returns its length:
 * "call schedule", "mov 0x10(%rip),%rax # jiffies", ".byte 0xd6". Without a
 * @namer, or a name, a target is given in hex.
 */
unsigned int insn_format(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes,
			 size_t size, insn_namer namer, void *ctx);

/*
 * The same for all the instructions in @bytes, joined by "; ". What does not
 * fit is replaced by "...".
 */
void insn_format_all(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes, size_t size,
		     insn_namer namer, void *ctx);

#endif
