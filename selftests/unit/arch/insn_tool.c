// SPDX-License-Identifier: GPL-2.0
/* Disassembles standard input from address 0: "offset: instruction" on each line. */
#include <stdio.h>

#include "arch/x86/insn.h"

int main(void)
{
	static uint8_t code[32 << 20];
	size_t size = fread(code, 1, sizeof(code), stdin);
	char text[INSN_TEXT_SIZE];

	for (size_t at = 0, len; at < size; at += len) {
		len = insn_format(text, at, code + at, size - at, NULL, NULL);
		if (len != insn_decode(at, code + at, size - at).len)
			return 1;
		printf("%zx: %s\n", at, text);
	}
	return 0;
}
