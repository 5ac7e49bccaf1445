// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever decides anything is decoded here, by the masks of the Arm manual's part C4, as Capstone
 * lacks the newer instructions. Capstone only prints.
 */
#include <inttypes.h>
#include <stdio.h>

#include <capstone/capstone.h>

#include "arch/arm64/ops.h"
#include "base/alloc.h"
#include "base/features.h"

static const struct form {
	uint32_t mask, value;
	enum insn_kind kind;
	uint8_t shift, width; /* of the distance to its target, in instructions */
} forms[] = {
	{ 0xffffffff, A64_NOP, INSN_NOP },
	{ 0xfc000000, A64_BL, INSN_CALL, 0, 26 },
	{ 0xfc000000, A64_B, INSN_JUMP, 0, 26 },
	{ 0xff000000, 0x54000000, INSN_BRANCH, 5, 19 }, /* b.cond */
	{ 0x7e000000, 0x34000000, INSN_BRANCH, 5, 19 }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, INSN_BRANCH, 5, 14 }, /* tbz, tbnz */
	/* These three take in the forms that authenticate. */
	{ 0xfefff000, 0xd61f0000, INSN_INDIRECT_JUMP },
	{ 0xfefff000, 0xd63f0000, INSN_INDIRECT_CALL },
	{ 0xff7ff000, 0xd65f0000, INSN_RETURN },
	{ 0xffffffff, 0xd69f03e0, INSN_RETURN }, /* eret */
	{ 0xffe0001f, 0xd4200000, INSN_TRAP }, /* brk */
	{ 0xffff0000, 0x00000000, INSN_TRAP }, /* udf */
	{ 0, 0, INSN_OTHER },
};

/* What Capstone 4 prints as a number, or not at all. */
static const struct {
	uint32_t insn;
	const char *text;
} named[] = {
	{ A64_PACIASP, "paciasp" }, { A64_AUTIASP, "autiasp" }, { 0xd503237f, "pacibsp" },
	{ 0xd50323ff, "autibsp" },  { 0xd50320ff, "xpaclri" },	{ 0xd503229f, "csdb" },
	{ 0xd503221f, "esb" },	    { 0xd503241f, "bti" },	{ 0xd503245f, "bti c" },
	{ 0xd503249f, "bti j" },    { 0xd50324df, "bti jc" },	{ 0xd65f0bff, "retaa" },
	{ 0xd65f0fff, "retab" },    { 0xd50330ff, "sb" },	{ 0, "udf #0" },
};

static const struct form *form_of(uint32_t insn)
{
	const struct form *form = forms;

	while ((insn & form->mask) != form->value)
		form++;
	return form;
}

struct insn arm64_decode(uint64_t addr, const uint8_t *bytes, size_t size)
{
	const struct form *form;

	if (size < A64_SIZE || addr % A64_SIZE)
		return (struct insn){ INSN_INVALID, 1 };
	form = form_of(load32(bytes));
	return (struct insn){ form->kind, A64_SIZE,
			      form->width ?
				      addr + a64_signed(load32(bytes), form->shift, form->width) *
						      A64_SIZE :
				      0 };
}

uint32_t arm64_retarget(uint32_t insn, uint64_t addr, uint64_t target)
{
	const struct form *form = form_of(insn);

	return a64_with(insn, form->shift, form->width, (target - addr) / A64_SIZE);
}

static csh handle;

static bool disassemble(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes)
{
	static struct cs_insn *insn;
	size_t size = A64_SIZE;

	if (IS_STATIC) {
		static bool said;

		if (!said)
			msg_warn(LACKS("arm64-disassembly"));
		said = true;
		return false;
	}
	if (!insn)
		insn = xcheck(cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) ?
				      NULL :
				      cs_malloc(handle));
	if (!cs_disasm_iter(handle, &bytes, &size, &addr, insn))
		return false;
	snprintf(text, INSN_TEXT_SIZE, "%s%s%s", insn->mnemonic, *insn->op_str ? " " : "",
		 insn->op_str);
	return true;
}

unsigned int arm64_format(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes,
			  size_t size, insn_namer namer, void *ctx)
{
	struct insn insn = arm64_decode(addr, bytes, size);
	char *target;

	if (insn.kind == INSN_INVALID) {
		snprintf(text, INSN_TEXT_SIZE, ".byte 0x%02x", bytes[0]);
		return 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (load32(bytes) == named[i].insn) {
			stpcpy(text, named[i].text);
			return A64_SIZE;
		}
	}
	if (!disassemble(text, addr, bytes)) {
		snprintf(text, INSN_TEXT_SIZE, ".inst 0x%08" PRIx32, load32(bytes));
		return A64_SIZE;
	}
	/* A target is the last operand. */
	target = form_of(load32(bytes))->width ? strrchr(text, '#') : NULL;
	size = target ? INSN_TEXT_SIZE - (target - text) : 0;
	if (target && !(namer && namer(ctx, insn.target, target, size)))
		snprintf(target, size, "0x%" PRIx64, insn.target);
	return A64_SIZE;
}
