/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_ANNOUNCE_H
#define KTEXT_SERVE_ANNOUNCE_H

struct ftrace_ops;
struct sk_buff;

/* Between ktext_hooks_init() and ktext_hooks_exit(). */
void ktext_trampolines_announce(void);
void ktext_trampolines_withdraw(void);

/* The name of the trampoline of any ftrace_ops. */
const char *ktext_trampoline_name(const struct ftrace_ops *ops);

int ktext_trampolines_put_status(struct sk_buff *skb);

#endif
