// SPDX-License-Identifier: GPL-2.0
/* Disassembles standard input from address 0: "offset: instruction" on each line. */
#include <stdio.h>

#include "arch/arch.h"

int main(void)
{
	static uint8_t code[32 << 20];
	size_t size = fread(code, 1, sizeof(code), stdin);
	const struct arch *arch = arch_named("x86_64");
	char text[INSN_TEXT_SIZE];

	for (size_t at = 0, len; at < size; at += len) {
		len = arch->format(text, at, code + at, size - at, NULL, NULL);
		if (len != arch->decode(at, code + at, size - at).len)
			return 1;
		printf("%zx: %s\n", at, text);
	}
	return 0;
}
