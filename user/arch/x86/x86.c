// SPDX-License-Identifier: GPL-2.0
/* The table of operations for x86-64, with its relocations and the label in its oops. */
#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <string.h>

#include "arch/x86/ops.h"

/* The label is "RIP: 0010:", where the number is the code segment. Either half may be missing. */
static const char *skip_pc_label(const char *text)
{
	if (!strncasecmp(text, "RIP:", strlen("RIP:"))) {
		text += strlen("RIP:");
		while (isspace((unsigned char)*text))
			text++;
	}
	return strspn(text, "0123456789abcdefABCDEF") == 4 && text[4] == ':' ? text + 5 : text;
}

/* The types are those of the kernel's apply_relocate_add(). */
static int relocate(uint32_t type, uint8_t *place, size_t room, uint64_t addr, uint64_t value)
{
	size_t size = type == R_X86_64_64 || type == R_X86_64_PC64 ? 8 : 4;

	if (room < size)
		return -ERANGE;
	if (type == R_X86_64_PC32 || type == R_X86_64_PLT32 || type == R_X86_64_PC64)
		value -= addr;
	else if (type != R_X86_64_64 && type != R_X86_64_32 && type != R_X86_64_32S)
		return -EINVAL;
	memcpy(place, &value, size);
	return 0;
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.fill = { INT3, INT3, INT3, INT3 },
	.skip_pc_label = skip_pc_label,
	.insn_align = 1,
	.decode = x86_decode,
	.format = x86_format,
	.analyse_frames = x86_analyse_frames,
	.find_frame = x86_find_frame,
	.landmarks_size = sizeof(struct x86_landmarks),
	.note_landmark = x86_note_landmark,
	.site_is_right = x86_site_is_right,
	.elf_machine = EM_X86_64,
	.link_text = 0xffffffff81000000, /* unless CONFIG_PHYSICAL_START was changed */
	.boot_magic = "HdrS", /* see the kernel's Documentation/arch/x86/boot.rst */
	.boot_magic_offset = 0x202,
	.relocate = relocate,
};
