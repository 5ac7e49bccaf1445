/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_ATTR_H
#define KTEXT_LOG_ATTR_H

#include <net/netlink.h>

/* x86 reads unaligned, so the family needs no pad attribute. */
static inline int ktext_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put(skb, type, sizeof(value), &value);
}

#endif
