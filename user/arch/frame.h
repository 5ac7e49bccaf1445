/* SPDX-License-Identifier: GPL-2.0 */
/* Where the return address is, at each instruction of generated code. */
#ifndef KTEXT_ARCH_FRAME_H
#define KTEXT_ARCH_FRAME_H

#include <stdbool.h>
#include <stdint.h>

enum frame_base {
	FRAME_BASE_SP,
	FRAME_BASE_FP,
};

enum frame_phase {
	FRAME_PROLOGUE,
	FRAME_BODY,
	FRAME_EPILOGUE,
};

/* The state before the instruction runs. */
struct frame {
	enum frame_base base;
	enum frame_phase phase;
	int32_t offset; /* the nearest return address is at base + offset */
	const char *fp_register; /* holds the caller's frame pointer, or NULL if that is saved */
	int32_t fp_offset; /* a saved frame pointer is at base + fp_offset */
};

/* The values of "base" and "method" in JSON. */
static inline const char *frame_base_name(enum frame_base base)
{
	return base == FRAME_BASE_FP ? "fp" : "sp";
}

static inline const char *frame_phase_name(enum frame_phase phase)
{
	return phase == FRAME_PROLOGUE ? "prologue" : phase == FRAME_BODY ? "body" : "epilogue";
}

#endif
