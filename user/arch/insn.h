/* SPDX-License-Identifier: GPL-2.0 */
/* An instruction of any architecture: its length and its control flow. */
#ifndef KTEXT_ARCH_INSN_H
#define KTEXT_ARCH_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No architecture has a longer instruction. Callers read this far ahead to finish one. */
#define INSN_MAX_LEN 15

/* Holds one instruction that names the longest symbol the kernel allows. */
#define INSN_TEXT_SIZE 768

enum insn_kind {
	INSN_INVALID, /* bytes that start no instruction */
	INSN_OTHER,
	INSN_NOP,
	INSN_CALL, /* these three are direct, and have a target */
	INSN_JUMP,
	INSN_BRANCH,
	INSN_INDIRECT_CALL,
	INSN_INDIRECT_JUMP,
	INSN_RETURN,
	INSN_TRAP, /* a breakpoint, or an instruction that is meant to be undefined */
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

#endif
