/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_NETLINK_H
#define KTEXT_SERVE_NETLINK_H

#include <linux/types.h>

/* @since is when the history began. */
int ktext_netlink_init(u64 since);

/* Tells the listeners that the history has ended, and lets them read the rest. */
void ktext_netlink_exit(void);

/*
 * Ends the operations that are over, and tells the listeners of any new records. This is
 * the ring's waker, and returns whether it needs to run again.
 */
bool ktext_netlink_wake(void);

#endif
