/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_MAPPING_H
#define KTEXT_CAUSE_MAPPING_H

/* Adds the regions that are older than ktext. Needs ftrace_lock, the patching locks and ktext_lock. */
void ktext_discover(void);

#endif
