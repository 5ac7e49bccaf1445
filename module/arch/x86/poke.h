/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_ARCH_X86_POKE_H
#define KTEXT_ARCH_X86_POKE_H

#include <asm/page.h>

#include "track/hooks.h"

/* __text_poke() writes no more at once. */
#define KTEXT_POKE_MAX (2 * PAGE_SIZE)

void ktext_hook_text_poke(struct ftrace_regs *regs);
/* Whether __text_poke() has the arguments that its handler takes it to have. */
bool ktext_poke_is_plausible(struct ftrace_regs *regs);
void ktext_hook_perf_text_poke(struct ftrace_regs *regs);
void ktext_hook_sync_core(struct ftrace_regs *regs);

/**
 * struct ktext_batch - the live patch that is under way, for a crash report
 * @sites: how many have an int3 so far; 0 if there is no batch
 * @first: the address of the first
 * @last: the address of the last
 * @step: what is being written
 * @op: the operation of the last
 */
struct ktext_batch {
	unsigned int sites;
	unsigned long first;
	unsigned long last;
	const char *step;
	u64 op;
};

/* Takes no lock. */
void ktext_poke_peek(struct ktext_batch *batch);

#endif
