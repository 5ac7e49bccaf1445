/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_MAPPING_H
#define KTEXT_CAUSE_MAPPING_H

#include "track/hooks.h"

struct ktext_region;

/* Makes @region a chunk of the execmem cache. */
void ktext_mapping_describe_cache(struct ktext_region *region);

void ktext_hook_make_executable(struct ftrace_regs *regs);
void ktext_hook_execmem_free(struct ftrace_regs *regs);
void ktext_hook_vfree(struct ftrace_regs *regs);

/*
 * Whether setting all of @range to @fill is part of the wipe of a dying region, and so no
 * change of its own. Needs text_mutex, and takes ktext_lock.
 */
bool ktext_mapping_is_wiped_by(struct ktext_range range, u8 fill);

#endif
