/* SPDX-License-Identifier: GPL-2.0 */
/* The operations that x86.c collects. struct arch says what each of them does. */
#ifndef KTEXT_ARCH_X86_OPS_H
#define KTEXT_ARCH_X86_OPS_H

#include "arch/arch.h"

#define INT3 0xcc

/* The addresses in vmlinux that decide what a static call's site may hold. */
struct x86_landmarks {
	uint64_t inlined[3]; /* of the functions that the kernel inlines into a site */
	uint64_t returns[16]; /* of code that only returns */
	size_t nr_returns;
	bool call_thunks;
	uint64_t thunk_start, thunk_end; /* of the template for call thunks, if it has symbols */
};

struct insn x86_decode(uint64_t addr, const uint8_t *bytes, size_t size);
unsigned int x86_format(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes, size_t size,
			insn_namer namer, void *ctx);

void *x86_analyse_frames(const uint8_t *bytes, size_t size);
bool x86_find_frame(const void *analysis, size_t offset, struct frame *frame);

void x86_note_landmark(void *landmarks, const char *name, uint64_t addr, bool maybe_code);
bool x86_site_is_right(const void *landmarks, const struct site_code *site,
		       struct site_form *expected);

#endif
