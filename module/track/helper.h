/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_HELPER_H
#define KTEXT_TRACK_HELPER_H

#include "track/types.h"

struct subprocess_info;

/* These two need ktext_lock. The second is called in the helper's own process. */
void ktext_helper_asked(const struct subprocess_info *info, struct ktext_who asker);
void ktext_helper_started(const struct subprocess_info *info);

/* The process on whose behalf the kernel has started the current one, or nobody. */
struct ktext_who ktext_helper_asker(void);

#endif
