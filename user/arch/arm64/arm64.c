// SPDX-License-Identifier: GPL-2.0
/* The table of operations for arm64, with the forms of its sites, its reports and its images. */
#include <ctype.h>
#include <elf.h>

#include "arch/arm64/ops.h"

#define MODULE_REACH (2ULL << 30)

/* Only static keys have sites. */
static bool site_is_right(const void *landmarks, const struct site_code *site,
			  struct site_form *expected)
{
	uint32_t insn = site->taken ? a64_branch(A64_B, site->addr, site->target) : A64_NOP;

	if (!expected->len) {
		expected->len = A64_SIZE;
		memcpy(expected->bytes, &insn, A64_SIZE);
	}
	return site->role == SITE_BRANCH && site->len >= A64_SIZE && load32(site->bytes) == insn &&
	       (!site->taken || a64_reaches(site->addr, site->target, 28));
}

static const char *skip_pc_label(const char *text)
{
	if (strncmp(text, "pc :", strlen("pc :")) != 0)
		return text;
	for (text += strlen("pc :"); isspace((unsigned char)*text);)
		text++;
	return text;
}

#define UNABLE(kind) "Unable to handle kernel " kind " at virtual address"
#define FAULT (SIGN_FAULT | SIGN_HAS_PC)
#define ABORT (FAULT | SIGN_ADDRESS | SIGN_HAS_ADDRESS)

static const struct report_sign report_signs[] = {
	{ "Insufficient stack space to handle exception!", LINE_HEADING, "stack overflow", FAULT },
	{ "SError Interrupt on CPU", LINE_HEADING, "SError", SIGN_HAS_PC },
	{ "Unhandled %s exception on CPU", LINE_HEADING, "unhandled exception", FAULT },
	{ UNABLE("NULL pointer dereference"), LINE_HEADING, "NULL pointer dereference", ABORT },
	{ UNABLE("execute from non-executable memory"), LINE_HEADING, "page fault",
	  ABORT | SIGN_FETCH },
	{ UNABLE("%s"), LINE_HEADING, "page fault", ABORT },
	{ "EC = 0x21: IABT", LINE_DETAIL, NULL, SIGN_FETCH },
	{ "WnR = 1", LINE_DETAIL, NULL, SIGN_WRITE },
	{ "PHYS_OFFSET: ", LINE_DETAIL },
	{ "Internal error: Oops - Undefined instruction", LINE_DIE, "invalid opcode",
	  FAULT | SIGN_BAD_INSN },
	{ "Internal error: Oops - BRK", LINE_DIE, "breakpoint", FAULT | SIGN_BAD_INSN | SIGN_TRAP },
	{ "Internal error: BRK handler", LINE_DIE, "breakpoint",
	  FAULT | SIGN_BAD_INSN | SIGN_TRAP },
	{ "Internal error: Oops - BTI", LINE_DIE, "missing BTI", FAULT | SIGN_BAD_INSN },
	{ "Internal error: Oops - FPAC", LINE_DIE, "pointer authentication failure", FAULT },
	{ "Internal error: Oops - BUG", LINE_DIE, "BUG", FAULT | SIGN_MEANT },
	{ "Internal error: Oops: ", LINE_DIE, "page fault", FAULT | SIGN_HAS_ADDRESS },
	{ "Internal error: %s [#", LINE_DIE, "oops", FAULT },
	{ "pc : ", LINE_PC },
	{ "lr : ", LINE_LINK },
	{ "x%d: ", LINE_REGISTERS },
	{ "x%d : ", LINE_REGISTERS },
	{},
};

/* Each module can reach all of the kernel with a 32-bit distance. */
static struct span module_area(uint64_t text)
{
	text &= ~0xffffULL;
	return (struct span){ text - MODULE_REACH, text + MIN(MODULE_REACH, ~text) };
}

/* See the kernel's Documentation/arch/arm64/booting.rst, and its zboot-header.S for EFI's. */
static bool is_boot_image(const uint8_t *data, size_t size, struct span *payload)
{
	*payload = SPAN_EMPTY;
	if (size < 64)
		return false;
	if (memcmp(data, "MZ\0\0zimg", 8) != 0)
		return !memcmp(data + 56, "ARM\x64", 4);
	*payload = (struct span){ load32(data + 8),
				  load32(data + 8) + (uint64_t)MAX(load32(data + 12), 1) - 1 };
	return true;
}

/* A call goes through one of these if its target is more than 128 MiB away. */
static bool holds_stubs(const char *section)
{
	return !strcmp(section, ".plt") || !strcmp(section, ".init.plt") ||
	       strstr(section, ".text.ftrace_trampoline");
}

const struct arch arch_arm64 = {
	.name = "arm64",
	.tested = " 6.12 6.18 7.3 ",
	.fill = { 0x00, 0x20, 0x20, 0xd4 }, /* brk #0x100 */
	.skip_pc_label = skip_pc_label,
	.report_signs = report_signs,
	.nr_registers = 30,
	.call_len = 4,
	.stack_bottoms =
		" el0t_64_sync el0t_32_sync ret_from_fork __primary_switched __secondary_switched ",
	.shadow_offset = 0xdfff800000000000,
	.dump_name = "aarch64",
	.dump_key = "NUMBER(kimage_voffset)=",
	.tag_bits = 0xffULL << 56,
	.module_area = module_area,
	.insn_align = A64_SIZE,
	.decode = arm64_decode,
	.format = arm64_format,
	.analyse_frames = arm64_analyse_frames,
	.find_frame = arm64_find_frame,
	.site_is_right = site_is_right,
	.elf_machine = EM_AARCH64,
	.link_text = 0xffff800080000000,
	.prefix_size = sizeof(uint64_t),
	.holds_stubs = holds_stubs,
	.is_boot_image = is_boot_image,
	.boot = &arm64_boot_rules,
	.relocate = arm64_relocate,
};
