/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_DISCOVER_H
#define KTEXT_CAUSE_DISCOVER_H

/* Puts the hooks on trial too. Needs ftrace_lock and ktext_patching_lock(). */
void ktext_discover(void);

#endif
