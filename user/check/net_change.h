/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between two positions of a history. */
#ifndef KTEXT_CHECK_NET_CHANGE_H
#define KTEXT_CHECK_NET_CHANGE_H

#include "check/difference.h"
#include "replay/replay.h"

/* A callback returns 0 to go on. */
struct net_change {
	struct replay *replay;
	uint64_t since, until;

	/* First come the regions that live at only one of the positions. */
	int (*region)(struct net_change *net, const struct region *region, bool added);
	/*
	 * Then, by address, the code of those that live at both. @op wrote it last,
	 * and is UNKNOWN if no change between the positions accounts for it.
	 */
	int (*edit)(struct net_change *net, const struct difference *difference, uint64_t op);
	/* Bytes that may differ, and are not known at both positions. */
	int (*unknown)(struct net_change *net, uint64_t addr, size_t size);
};

/* Errors are as in store.h. */
int net_change_each(struct net_change *net);

#endif
