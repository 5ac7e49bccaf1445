/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_MAPPING_H
#define KTEXT_MAPPING_H

#include "hooks.h"

struct ktext_region;

/* Makes @region a chunk of the execmem cache. */
void ktext_mapping_describe_cache(struct ktext_region *region);

void ktext_hook_make_executable(const struct ktext_call *call);
void ktext_hook_execmem_free(const struct ktext_call *call);
void ktext_hook_cache_release(const struct ktext_call *call);

#endif
