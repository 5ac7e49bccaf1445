/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_BPF_H
#define KTEXT_CAUSE_BPF_H

#include "track/types.h"

/* All of these need ktext_lock. */

/* The task is about to copy @len bytes to @start from @bytes, or to wipe them if that is 0. */
void ktext_bpf_expect_writes(unsigned long start, size_t len, unsigned long bytes);

/* The flags of KTEXT_REGION_LANE for a container that the task with this @stack is making. */
u32 ktext_bpf_lane_flags(const struct ktext_stack *stack);

/* bpf_old.c finds the code that is older than ktext with the help of these. */
bool ktext_bpf_needs_privilege(const struct bpf_prog *prog);
void ktext_bpf_describe_pack(struct ktext_region *region);
/* @bytes are those of the whole allocation of @region. */
void ktext_bpf_describe_program(struct ktext_region *region, unsigned long bytes);
void ktext_bpf_give_symbol(struct ktext_region *region, const struct bpf_ksym *ksym);

#endif
