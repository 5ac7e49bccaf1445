// SPDX-License-Identifier: GPL-2.0
/* Decodes x86-64 instructions with Zydis, and prints them in AT&T syntax as objdump does. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <Zydis/Zydis.h>

#include "arch/x86/ops.h"

_Static_assert(ZYDIS_VERSION_MAJOR(ZYDIS_VERSION) == 4, "ktextctl needs version 4 of Zydis");

static ZydisDecoder decoder;
static ZydisFormatter formatter;

static void __attribute__((constructor)) insn_init(void)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL,
				  ZYAN_TRUE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
				  ZYDIS_PADDING_DISABLED);
}

static enum insn_kind kind_of(const ZydisDecodedInstruction *in)
{
	bool direct = in->raw.imm[0].is_relative;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return INSN_NOP;
	case ZYDIS_MNEMONIC_CALL:
		return direct ? INSN_CALL : INSN_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return direct ? INSN_JUMP : INSN_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return INSN_RETURN;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return INSN_TRAP;
	default:
		return direct ? INSN_BRANCH : INSN_OTHER;
	}
}

static uint64_t target_of(const ZydisDecodedInstruction *in, uint64_t addr)
{
	return in->raw.imm[0].is_relative ? addr + in->length + in->raw.imm[0].value.u : 0;
}

/* Nearly every change is between these, and Zydis would take most of the time of listing one. */
static const char *decode_site(uint64_t addr, const uint8_t *bytes, size_t size, struct insn *insn)
{
	if (size >= 5 && (bytes[0] == 0xe8 || bytes[0] == 0xe9)) {
		*insn = (struct insn){ bytes[0] == 0xe8 ? INSN_CALL : INSN_JUMP, 5,
				       addr + 5 + (int32_t)load32(bytes + 1) };
		return bytes[0] == 0xe8 ? "call " : "jmp ";
	}
	if (size >= 2 && bytes[0] == 0xeb) {
		*insn = (struct insn){ INSN_JUMP, 2, addr + 2 + (int8_t)bytes[1] };
		return "jmp ";
	}
	if (size >= 5 && load32(bytes) == 0x00441f0f && !bytes[4]) {
		*insn = (struct insn){ INSN_NOP, 5 };
		return "nopl 0x0(%rax,%rax,1)";
	}
	if (size >= 2 && bytes[0] == 0x66 && bytes[1] == 0x90) {
		*insn = (struct insn){ INSN_NOP, 2 };
		return "nop";
	}
	return NULL;
}

struct insn x86_decode(uint64_t addr, const uint8_t *bytes, size_t size)
{
	ZydisDecodedInstruction in;
	struct insn site;

	if (decode_site(addr, bytes, size, &site))
		return site;
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &in)))
		return (struct insn){ INSN_INVALID, 1, 0 };
	return (struct insn){ kind_of(&in), in.length, target_of(&in, addr) };
}

bool x86_layout(const uint8_t *bytes, size_t size, struct x86_layout *layout)
{
	ZydisDecodedInstruction in;
	bool plain, escaped;

	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &in)))
		return false;
	plain = in.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
	escaped = in.opcode_map == ZYDIS_OPCODE_MAP_0F &&
		  in.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
	*layout = (struct x86_layout){
		.len = in.length,
		.is_nop = (plain && in.opcode == 0x90 && bytes[0] != 0xf3) ||
			  (escaped && in.opcode == 0x1f),
	};
	if (in.raw.imm[0].is_relative) {
		layout->offset = in.raw.imm[0].offset;
		layout->size = in.raw.imm[0].size / 8;
		layout->distance = in.raw.imm[0].value.s;
	} else if (in.attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
		layout->offset = in.raw.disp.offset;
		layout->size = in.raw.disp.size / 8;
		layout->distance = in.raw.disp.value;
	}
	return true;
}

/* Appends as much of @more as fits. */
static void append(char *text, const char *more)
{
	strncat(text, more, INSN_TEXT_SIZE - strlen(text) - 1);
}

static void append_address(char *text, uint64_t addr, insn_namer namer, void *ctx)
{
	size_t len = strlen(text);

	if (!namer || !namer(ctx, addr, text + len, INSN_TEXT_SIZE - len))
		snprintf(text + len, INSN_TEXT_SIZE - len, "0x%" PRIx64, addr);
}

/* The mnemonics that objdump, and so the kernel's listings, spell in another way than Zydis. */
static const char *const spellings[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	[ZYDIS_MNEMONIC_CDQE] = "cltq",	    [ZYDIS_MNEMONIC_CWDE] = "cwtl",
	[ZYDIS_MNEMONIC_CDQ] = "cltd",	    [ZYDIS_MNEMONIC_CQO] = "cqto",
	[ZYDIS_MNEMONIC_JZ] = "je",	    [ZYDIS_MNEMONIC_JNZ] = "jne",
	[ZYDIS_MNEMONIC_JNB] = "jae",	    [ZYDIS_MNEMONIC_JNBE] = "ja",
	[ZYDIS_MNEMONIC_JNL] = "jge",	    [ZYDIS_MNEMONIC_JNLE] = "jg",
	[ZYDIS_MNEMONIC_SETZ] = "sete",	    [ZYDIS_MNEMONIC_SETNZ] = "setne",
	[ZYDIS_MNEMONIC_SETNB] = "setae",   [ZYDIS_MNEMONIC_SETNBE] = "seta",
	[ZYDIS_MNEMONIC_SETNL] = "setge",   [ZYDIS_MNEMONIC_SETNLE] = "setg",
	[ZYDIS_MNEMONIC_CMOVZ] = "cmove",   [ZYDIS_MNEMONIC_CMOVNZ] = "cmovne",
	[ZYDIS_MNEMONIC_CMOVNB] = "cmovae", [ZYDIS_MNEMONIC_CMOVNBE] = "cmova",
	[ZYDIS_MNEMONIC_CMOVNL] = "cmovge", [ZYDIS_MNEMONIC_CMOVNLE] = "cmovg",
};

static const char *size_suffix(unsigned int bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : "q";
}

/*
 * Writes the mnemonic as objdump spells it. Zydis's own AT&T suffixes are left
 * aside, as it omits some that the meaning depends on.
 */
static void append_operation(char *text, const ZydisDecodedInstruction *in,
			     const ZydisDecodedOperand *ops)
{
	const char *name = spellings[in->mnemonic] ?: ZydisMnemonicGetString(in->mnemonic);
	bool sized = false;

	if (in->mnemonic == ZYDIS_MNEMONIC_MOVZX || in->mnemonic == ZYDIS_MNEMONIC_MOVSX ||
	    in->mnemonic == ZYDIS_MNEMONIC_MOVSXD) {
		append(text, in->mnemonic == ZYDIS_MNEMONIC_MOVZX ? "movz" : "movs");
		append(text, size_suffix(ops[1].size));
		append(text, size_suffix(ops[0].size));
		return;
	}
	if (in->mnemonic == ZYDIS_MNEMONIC_MOV &&
	    (in->raw.imm[0].size == 64 || in->raw.disp.size == 64))
		name = "movabs";
	if (in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		append(text, "l");
	append(text, name);

	switch (in->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
		sized = in->operand_count_visible < 2 || ops[1].type != ZYDIS_OPERAND_TYPE_REGISTER;
		break;
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_SHIFT:
		sized = in->operand_count_visible < 3;
		break;
	case ZYDIS_CATEGORY_WIDENOP:
		sized = true;
		break;
	default:
		break;
	}
	if (sized && ops[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		append(text, size_suffix(ops[0].size));
}

static void append_prefixes(char *text, const ZydisDecodedInstruction *in)
{
	if (in->attributes & ZYDIS_ATTRIB_HAS_LOCK)
		append(text, "lock ");
	if (in->attributes & ZYDIS_ATTRIB_HAS_REP)
		append(text, "rep ");
	if (in->attributes & ZYDIS_ATTRIB_HAS_REPE)
		append(text, "repz ");
	if (in->attributes & ZYDIS_ATTRIB_HAS_REPNE)
		append(text, "repnz ");
	if (in->attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
		append(text, "notrack ");

	/* These prefixes do nothing, but the kernel writes them over "lock" and as padding. */
	for (unsigned int i = 0; i < in->raw.prefix_count; i++) {
		if (in->raw.prefixes[i].value == 0x2e)
			append(text, "cs ");
		if (in->raw.prefixes[i].value == 0x3e &&
		    !(in->attributes & ZYDIS_ATTRIB_HAS_NOTRACK))
			append(text, "ds ");
	}
}

static void append_operand(char *text, const ZydisDecodedInstruction *in,
			   const ZydisDecodedOperand *op, uint64_t addr)
{
	char buf[128];
	char *out = buf;

	/* An immediate has no sign, or kernel addresses would be negative numbers. */
	if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		uint64_t mask = op->imm.is_signed ? UINT64_MAX >> (64 - in->operand_width) :
						    UINT64_MAX;

		snprintf(buf, sizeof(buf), "$0x%" PRIx64, op->imm.value.u & mask);
		append(text, buf);
		return;
	}
	if (ZYAN_FAILED(ZydisFormatterFormatOperand(&formatter, in, op, buf, sizeof(buf), addr,
						    NULL))) {
		append(text, "?");
		return;
	}
	for (const char *c = buf; *c; c++) {
		if (*c != ' ' && *c != '*')
			*out++ = *c;
	}
	*out = '\0';

	/* A displacement of 0 is shown, since it tells NOPs of different lengths apart. */
	out = strchr(buf, '(');
	if (out && op->mem.disp.has_displacement && !op->mem.disp.value) {
		snprintf(text + strlen(text), INSN_TEXT_SIZE - strlen(text), "%.*s0x0%s",
			 (int)(out - buf), buf, out);
		return;
	}
	append(text, buf);
}

static unsigned int format_any(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes,
			       size_t size, insn_namer namer, void *ctx)
{
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT] = {};
	const ZydisDecodedOperand *rip_relative = NULL;
	const char *separator = " ";
	ZydisDecodedInstruction in;
	enum insn_kind kind;
	int count;

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &in, ops))) {
		snprintf(text, INSN_TEXT_SIZE, ".byte 0x%02x", bytes[0]);
		return 1;
	}
	kind = kind_of(&in);
	count = in.operand_count_visible;
	/* Zydis shows the unused register field of a long NOP. */
	if (kind == INSN_NOP && count > 1)
		count = 1;
	/* It also ignores REX.W in ud1, with which the kernel names the argument of a WARN. */
	if (in.mnemonic == ZYDIS_MNEMONIC_UD1 && in.raw.rex.W)
		ops[0].reg.value = ZydisRegisterGetLargestEnclosing(in.machine_mode,
								    ops[0].reg.value);
	if (kind == INSN_INDIRECT_CALL || kind == INSN_INDIRECT_JUMP)
		separator = " *";

	text[0] = '\0';
	append_prefixes(text, &in);
	append_operation(text, &in, ops);
	for (int i = count - 1; i >= 0; i--) {
		/* An AVX-512 mask follows the destination. */
		if (ops[i].encoding == ZYDIS_OPERAND_ENCODING_MASK)
			continue;
		append(text, separator);
		separator = ",";
		if (ops[i].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && ops[i].imm.is_relative)
			append_address(text, target_of(&in, addr), namer, ctx);
		else
			append_operand(text, &in, &ops[i], addr);
		if (ops[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    ops[i].mem.base == ZYDIS_REGISTER_RIP)
			rip_relative = &ops[i];
	}
	if (in.avx.mask.reg > ZYDIS_REGISTER_K0) {
		append(text, "{%");
		append(text, ZydisRegisterGetString(in.avx.mask.reg));
		append(text, in.raw.evex.z ? "}{z}" : "}");
	}
	if (rip_relative) {
		append(text, " # ");
		append_address(text, addr + in.length + rip_relative->mem.disp.value, namer, ctx);
	}
	return in.length;
}

unsigned int x86_format(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes, size_t size,
			insn_namer namer, void *ctx)
{
	struct insn site;
	const char *start = decode_site(addr, bytes, size, &site);

	if (!start)
		return format_any(text, addr, bytes, size, namer, ctx);
	stpcpy(text, start);
	if (site.kind != INSN_NOP)
		append_address(text, site.target, namer, ctx);
	return site.len;
}
