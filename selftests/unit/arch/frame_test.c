// SPDX-License-Identifier: GPL-2.0
/* Shapes of code that commands/frames_test.sh, which single-steps real code, does not meet. */
#include <stdio.h>
#include <string.h>

#include "arch/x86/ops.h"
#include "base/alloc.h"
#include "unit.h"

/* An instruction, and the state before it: "base+offset fp_offset phase", or "?". */
struct step {
	const char *hex;
	const char *state;
};

static size_t append_hex(uint8_t *code, size_t size, const char *hex)
{
	for (; *hex; hex += 2)
		code[size++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	return size;
}

static const char *describe(const void *map, size_t offset)
{
	static char text[64];
	struct frame frame;
	char fp[16] = "rbp";

	if (!x86_find_frame(map, offset, &frame))
		return "?";
	if (!frame.fp_register)
		snprintf(fp, sizeof(fp), "%d", frame.fp_offset);
	snprintf(text, sizeof(text), "%s+%d %s %s", frame_base_name(frame.base), frame.offset, fp,
		 frame_phase_name(frame.phase));
	return text;
}

static void check_steps(const struct step *steps)
{
	void *map;
	uint8_t code[256];
	size_t size = 0;

	for (const struct step *step = steps; step->hex; step++)
		size = append_hex(code, size, step->hex);
	map = x86_analyse_frames(code, size);
	assert_non_null(map);

	size = 0;
	for (const struct step *step = steps; step->hex; step++) {
		assert_string_equal(describe(map, size), step->state);
		for (size_t i = 1; i < strlen(step->hex) / 2; i++)
			assert_string_equal(describe(map, size + i), "?");
		size += strlen(step->hex) / 2;
	}
	assert_string_equal(describe(map, size), "?");
	free(map);
}

static void return_thunk_after_a_dropped_frame(void **state)
{
	check_steps((const struct step[]){ { "55", "sp+0 rbp prologue" }, /* push %rbp */
					   { "4889e5", "sp+8 0 prologue" }, /* mov %rsp,%rbp */
					   { "4883ec30", "fp+8 0 body" }, /* sub $0x30,%rsp */
					   { "c9", "fp+8 0 body" }, /* leave */
					   { "4883c408", "sp+0 rbp epilogue" }, /* add $8,%rsp */
					   { "e900001000", "sp+0 rbp epilogue" }, /* jmp thunk */
					   { "cc", "?" },
					   {} });
}

/* CONFIG_FRAME_POINTER: ftrace fakes two frames, and overwrites the first saved %rbp. */
static void ftrace_with_frame_pointers(void **state)
{
	check_steps(
		(const struct step[]){ { "55", "sp+0 rbp prologue" }, /* push %rbp */
				       { "ff742410", "sp+8 0 prologue" }, /* push 0x10(%rsp) */
				       { "55", "sp+16 8 prologue" }, /* push %rbp */
				       { "4889e5", "sp+24 16 prologue" }, /* mov %rsp,%rbp */
				       { "4883ec20", "sp+24 16 body" }, /* sub $0x20,%rsp */
				       { "488b542430", "sp+56 48 body" }, /* mov 0x30(%rsp),%rdx */
				       { "4889542408", "sp+56 48 body" }, /* mov %rdx,0x8(%rsp) */
				       { "e800001000", "sp+56 48 body" }, /* call */
				       { "4889442430", "sp+56 48 body" }, /* mov %rax,0x30(%rsp) */
				       { "488b6c2408", "sp+56 32 body" }, /* mov 0x8(%rsp),%rbp */
				       { "4883c438", "sp+56 rbp body" }, /* add $0x38,%rsp */
				       { "c3", "sp+0 rbp epilogue" },
				       {} });
}

/* A BPF exception callback takes over another frame, of which the code says nothing. */
static void a_foreign_stack_is_unknown(void **state)
{
	check_steps((const struct step[]){ { "4889f4", "sp+0 rbp prologue" }, /* mov %rsi,%rsp */
					   { "4889d5", "?" }, /* mov %rdx,%rbp */
					   { "c9", "?" },
					   { "c3", "?" },
					   {} });
}

static void paths_that_disagree_are_unknown(void **state)
{
	check_steps((const struct step[]){ { "7401", "sp+0 rbp prologue" }, /* je over the push */
					   { "50", "sp+0 rbp prologue" },
					   { "c3", "?" },
					   {} });
}

static void a_frame_pointer_outlasts_the_stack_pointer(void **state)
{
	check_steps((const struct step[]){ { "55", "sp+0 rbp prologue" },
					   { "4889e5", "sp+8 0 prologue" },
					   { "4883e4f0", "fp+8 0 body" }, /* and $-16,%rsp */
					   { "c9", "fp+8 0 body" },
					   { "c3", "sp+0 rbp epilogue" },
					   {} });
}

static void a_lost_frame_pointer_is_unknown(void **state)
{
	check_steps((const struct step[]){ { "31ed", "sp+0 rbp prologue" }, /* xor %ebp,%ebp */
					   { "c3", "?" },
					   {} });
}

/* The bytes come from files too. */
static void noise_ends(void **state)
{
	static const uint8_t likely[] = { 0x55, 0x5d, 0x48, 0x89, 0xe5, 0xc9, 0x74, 0xf8, 0x50 };
	unsigned int seed = 1, known = 0;
	struct frame frame;
	uint8_t code[512];

	for (int round = 0; round < 2000; round++) {
		void *map;

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = rand_r(&seed) % 4 ? likely[rand_r(&seed) % sizeof(likely)] :
						      rand_r(&seed);
		map = x86_analyse_frames(code, sizeof(code));
		for (size_t i = 0; i < sizeof(code); i++) {
			if (!x86_find_frame(map, i, &frame))
				continue;
			known++;
			/* Nothing below the stack pointer can be relied on. */
			if (frame.base == FRAME_BASE_SP)
				assert_true(frame.offset >= 0 && frame.fp_offset >= 0);
		}
		free(map);
	}
	assert_true(known > 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(return_thunk_after_a_dropped_frame),
		cmocka_unit_test(ftrace_with_frame_pointers),
		cmocka_unit_test(a_foreign_stack_is_unknown),
		cmocka_unit_test(paths_that_disagree_are_unknown),
		cmocka_unit_test(a_frame_pointer_outlasts_the_stack_pointer),
		cmocka_unit_test(a_lost_frame_pointer_is_unknown),
		cmocka_unit_test(noise_ends),
	};

	return run_unit_tests(tests);
}
