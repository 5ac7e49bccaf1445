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

#define FAULT(kind) "Unable to handle kernel " kind " at virtual address"

static const struct report_sign report_signs[] = {
	{ FAULT("paging request"), "page fault", SIGN_ADDRESS },
	{ FAULT("NULL pointer dereference"), "NULL pointer dereference", SIGN_ADDRESS },
	{ FAULT("execute from non-executable memory"), "page fault", SIGN_ADDRESS | SIGN_FETCH },
	{ FAULT("write to read-only memory"), "page fault", SIGN_ADDRESS },
	{ "Unable to handle kernel ", "page fault" },
	{ "EC = 0x21: IABT", NULL, SIGN_FETCH },
	{ "Internal error: Oops - Undefined instruction", "invalid opcode" },
	{ "Internal error: Oops - BRK", "breakpoint", SIGN_TRAP },
	{ "Internal error: BRK handler", "breakpoint", SIGN_TRAP },
	{ "Internal error: Oops - BTI", "missing BTI" },
	{ "Internal error: Oops - FPAC", "pointer authentication failure" },
	{ "Internal error: ", "oops", SIGN_VAGUE },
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
	.tested = " 6.12 7.3 ",
	.fill = { 0x00, 0x20, 0x20, 0xd4 }, /* brk #0x100 */
	.skip_pc_label = skip_pc_label,
	.report_signs = report_signs,
	.dump_name = "aarch64",
	.dump_key = "NUMBER(kimage_voffset)=",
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
