/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CPU_X86_CODE_H
#define KTEXT_CPU_X86_CODE_H

#include <linux/mm_types.h>

/* Unexported symbols of arch/x86. The table in poke.c has them filled in at load. */
struct ktext_x86_imports {
	struct mm_struct **poking_mm;
	void *text_poke_memset;
	void **return_thunk; /* may be NULL */
	void *template, *template_end; /* of a kprobe's detour */
};

extern struct ktext_x86_imports ktext_x86;
/* The calls of __text_poke() that its tap has seen. */
extern u64 ktext_writes_seen;

#endif
