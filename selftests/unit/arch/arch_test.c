// SPDX-License-Identifier: GPL-2.0
/* How an architecture is chosen, and the shared code with one whose instructions are words. */
#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "arch/arch.h"
#include "unit.h"

static unsigned int format_word(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes,
				size_t size, insn_namer namer, void *ctx)
{
	snprintf(text, INSN_TEXT_SIZE, "word %u", bytes[0]);
	return 4;
}

static const struct arch words = { .fill = { 1, 2, 3, 4 }, .format = format_word };

static void test_choice(void **state)
{
	const struct arch *x86 = arch_named("x86_64");

	assert_non_null(x86);
	assert_ptr_equal(arch_named(NULL), x86);
	assert_ptr_equal(arch_named(""), x86);
	assert_ptr_equal(arch_of_elf(EM_X86_64), x86);
	assert_null(arch_named("vax"));
	assert_null(arch_of_elf(EM_VAX));
}

static void test_fill_follows_the_address(void **state)
{
	uint8_t bytes[6];

	arch_fill(&words, 0x1002, bytes, sizeof(bytes));
	assert_memory_equal(bytes, "\3\4\1\2\3\4", sizeof(bytes));
}

static void test_format_all(void **state)
{
	const uint8_t code[4096] = { 7, [4] = 9 };
	char text[INSN_TEXT_SIZE];

	arch_format_all(&words, text, 0, code, 8, NULL, NULL);
	assert_string_equal(text, "word 7; word 9");
	arch_format_all(&words, text, 0, code, sizeof(code), NULL, NULL);
	assert_string_equal(strrchr(text, ';'), "; ...");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_choice),
		cmocka_unit_test(test_fill_follows_the_address),
		cmocka_unit_test(test_format_all),
	};

	return run_unit_tests(tests);
}
