// SPDX-License-Identifier: GPL-2.0
/*
 * usage: insn_tool [ARCH [frames]]
 * Disassembles standard input from address 0: "offset: instruction" on each line. With "frames",
 * each line says where the return address and the caller's frame pointer are instead.
 */
#include <stdio.h>
#include <stdlib.h>

#include "arch/arch.h"

static void print_frame(const struct arch *arch, const void *analysis, size_t at)
{
	struct frame frame;

	if (!arch->find_frame(analysis, at, &frame)) {
		puts("?");
		return;
	}
	if (frame.ra_register)
		fputs(frame.ra_register, stdout);
	else
		printf("%s+%d", frame_base_name(frame.base), frame.offset);
	printf("%s ", frame.is_signed ? ",signed" : "");
	if (frame.fp_register)
		puts(frame.fp_register);
	else
		printf("%s+%d\n", frame_base_name(frame.base), frame.fp_offset);
}

int main(int argc, char **argv)
{
	static uint8_t code[32 << 20];
	size_t size = fread(code, 1, sizeof(code), stdin);
	const struct arch *arch = arch_named(argv[1]);
	void *analysis = argc > 2 ? arch->analyse_frames(code, size) : NULL;
	char text[INSN_TEXT_SIZE];

	for (size_t at = 0, len; at < size; at += len) {
		len = arch->format(text, at, code + at, size - at, NULL, NULL);
		if (len != arch->decode(at, code + at, size - at).len)
			return 1;
		if (analysis)
			print_frame(arch, analysis, at);
		else
			printf("%zx: %s\n", at, text);
	}
	free(analysis);
	return 0;
}
