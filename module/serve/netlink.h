/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_NETLINK_H
#define KTEXT_SERVE_NETLINK_H

#include <linux/types.h>

/* @since is when the history began. */
int ktext_netlink_init(u64 since);

/* Tells the listeners that the history has ended, and lets them read the rest. */
void ktext_netlink_exit(void);

/* Tells the listeners that the ring has reached @head. Sleeps. 0 or -ENOMEM. */
int ktext_netlink_notify(u64 head, bool closing);

#endif
