/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_MAPPING_H
#define KTEXT_MAPPING_H

#include "hooks.h"

struct ktext_region;

/* Makes @region a chunk of the execmem cache. */
void ktext_mapping_describe_cache(struct ktext_region *region);

void ktext_hook_make_executable(struct ftrace_regs *regs);
void ktext_hook_execmem_free(struct ftrace_regs *regs);
void ktext_hook_cache_release(struct ftrace_regs *regs);

#endif
