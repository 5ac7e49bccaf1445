/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_CRASH_H
#define KTEXT_SERVE_CRASH_H

void ktext_crash_init(void);
void ktext_crash_exit(void);

#endif
