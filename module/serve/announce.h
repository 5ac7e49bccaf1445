/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_ANNOUNCE_H
#define KTEXT_SERVE_ANNOUNCE_H

/* Both work only between ktext_hooks_init() and ktext_hooks_exit(). */
void ktext_trampolines_announce(void);
void ktext_trampolines_withdraw(void);

#endif
