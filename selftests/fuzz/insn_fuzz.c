// SPDX-License-Identifier: GPL-2.0
/* Any bytes as instructions, as "dis" and "--changes" decode and print them. */
#include "arch/arch.h"
#include "fuzz.h"

#define ADDR 0xffffffff81000000

/* Gives some targets no name, and the others one of any length that fits. */
static bool name_target(void *ctx, uint64_t addr, char *buf, size_t size)
{
	size_t len = addr % size;

	memset(buf, 'f', len);
	buf[len] = '\0';
	return len;
}

static void disassemble(const struct arch *arch, const uint8_t *data, size_t size)
{
	char text[INSN_TEXT_SIZE];
	struct insn insn;

	for (size_t at = 0; at < size; at += insn.len) {
		unsigned int len;

		insn = arch->decode(ADDR + at, data + at, size - at);
		assert(insn.len && insn.len <= size - at && insn.len <= INSN_MAX_LEN);
		len = arch->format(text, ADDR + at, data + at, size - at, name_target, NULL);
		assert(len == insn.len);
		touch_string(text);
	}
	arch_format_all(arch, text, ADDR, data, size, name_target, NULL);
	touch_string(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	disassemble(arch_named("x86_64"), data, size);
	disassemble(arch_named("arm64"), data, size);
	return 0;
}
