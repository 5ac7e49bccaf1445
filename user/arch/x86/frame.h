/* SPDX-License-Identifier: GPL-2.0 */
/* Where the return address is, at each instruction of generated code. */
#ifndef KTEXT_ARCH_X86_FRAME_H
#define KTEXT_ARCH_X86_FRAME_H

#include <stdbool.h>
#include <stddef.h>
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
	bool fp_saved; /* if not, the caller's frame pointer is still in %rbp */
	int32_t fp_offset; /* else it is at base + fp_offset */
};

struct frame_map;

/*
 * Analyses code that is called at its first byte: a BPF program, a BPF
 * trampoline or dispatcher, or an ftrace trampoline. A kprobe's slot is jumped
 * to, and is not such code. The map depends on @bytes alone, holds no pointer to
 * them, and takes about 15 bytes for each. Returns NULL if out of memory.
 */
struct frame_map *frame_map_new(const uint8_t *bytes, size_t size);
void frame_map_free(struct frame_map *map);

/*
 * Takes constant time. Returns false if the state at @offset is not known: no
 * instruction that can be reached starts there, or the paths to it disagree.
 */
bool frame_map_find(const struct frame_map *map, size_t offset, struct frame *frame);

/* The values of "base" and "method" in JSON. */
const char *frame_base_name(enum frame_base base);
const char *frame_phase_name(enum frame_phase phase);

#endif
