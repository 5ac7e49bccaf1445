/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_RECORD_H
#define KTEXT_LOG_RECORD_H

#include <linux/ktext.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "log/ring.h"

/* The longest change. The kernel writes no more at once. */
#define KTEXT_CHANGE_MAX (2 * PAGE_SIZE)

/* The family has no pad attribute, so a reader must take a u64 that is not aligned. */
static inline int ktext_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put(skb, type, sizeof(value), &value);
}

int ktext_records_init(void);
void ktext_records_exit(void);

/* Counts events that cannot be recorded. It takes no lock: the count joins the ring later. */
void ktext_record_missed(unsigned int count);

/* Records a change. It needs text_mutex, and takes ktext_lock at the end of a batch. */
void ktext_record_change(const struct ktext_text_poke_event *change);

/* The rest need ktext_lock. */

/* Reads the clock of the records, which never runs backwards. */
u64 ktext_records_tick(void);

/*
 * Begins a record with the time of the last tick. An @op of 0 means none. The caller
 * adds its attributes, for which there is always room, and then commits it.
 */
struct sk_buff *ktext_record_start(enum ktext_record_type type, u64 op);
void ktext_record_commit(void);

/* Records the start of a shortfall that leaves all changes recorded. */
void ktext_record_missed_part(enum ktext_missed what);

/* Brings the ring up to date with what was missed, and returns its head. */
u64 ktext_records_sync(void);
u64 ktext_records_total_missed(void);

/* Forgets all records, but not the count of missed events. */
void ktext_records_restart(void);

#endif
