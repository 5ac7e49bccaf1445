/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_DISCOVER_H
#define KTEXT_DISCOVER_H

/* Starts the hooks too. Needs ftrace_lock and ktext_patching_lock(). */
void ktext_discover(void);

#endif
