/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_RECORD_H
#define KTEXT_LOG_RECORD_H

#include <linux/ktext.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>
#include <uapi/linux/ktext_changes.h>

#include "cpu/arch.h"
#include "log/ring.h"

/* The longest change, and the most sites in a batch or a run. */
#define KTEXT_CHANGE_MAX 8192
#define KTEXT_BATCH_MAX 256

/* As nla_reserve() and nla_put(), but for a fixed size these come down to a few stores. */
static __always_inline void *ktext_reserve(struct sk_buff *skb, int type, int len)
{
	struct nlattr *attr;

	if (unlikely(skb_tailroom(skb) < nla_total_size(len)))
		return NULL;
	attr = __skb_put(skb, nla_total_size(len));
	*attr = (struct nlattr){ nla_attr_size(len), type };
	return nla_data(attr);
}

static __always_inline int ktext_put(struct sk_buff *skb, int type, const void *data, int len)
{
	void *payload = ktext_reserve(skb, type, len);

	if (!payload)
		return -EMSGSIZE;
	if (len % NLA_ALIGNTO)
		*(u32 *)(skb_tail_pointer(skb) - sizeof(u32)) = 0;
	memcpy(payload, data, len);
	return 0;
}

static __always_inline int ktext_put_u32(struct sk_buff *skb, int type, u32 value)
{
	return ktext_put(skb, type, &value, sizeof(value));
}

/* The family has no pad attribute, so a reader must take a u64 that is not aligned. */
static __always_inline int ktext_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return ktext_put(skb, type, &value, sizeof(value));
}

int ktext_put_string(struct sk_buff *skb, int type, const char *text);

/* These two leave out what is unknown, which is zero or the empty string. */
static inline int ktext_put_known(struct sk_buff *skb, int type, u64 value)
{
	return value ? ktext_put_u64(skb, type, value) : 0;
}

static __always_inline int ktext_put_name(struct sk_buff *skb, int type, const char *name)
{
	return *name ? ktext_put_string(skb, type, name) : 0;
}

static __always_inline struct nlattr *ktext_nest_start(struct sk_buff *skb, int type)
{
	struct nlattr *nest = (struct nlattr *)skb_tail_pointer(skb);

	return ktext_put(skb, type | NLA_F_NESTED, "", 0) ? NULL : nest;
}

int ktext_records_init(void);
void ktext_records_exit(void);
void ktext_records_describe(struct ktext_anchor *anchor);

/* As ktext_ring_peek(), but a run that is not in the ring yet counts as the newest record. */
bool ktext_records_peek(u64 age, struct nlattr *record);

/* Counts events that cannot be recorded. It takes no lock: the count joins the ring later. */
void ktext_record_missed(unsigned int count);

/* As ktext_records_sync(), but takes ktext_lock. Interrupts must be on. */
u64 ktext_records_head(void);

/* Moves the time of the last site on to now, if that is still in a run. It needs text_mutex. */
bool ktext_record_site_lasted(u64 op);

/* The rest need ktext_lock. */

/* Records one change with these KTEXT_CHANGE_* @flags, and returns its time. */
u64 ktext_record_change(u64 op, enum ktext_lane lane, unsigned long addr, const u8 *old,
			const u8 *new, size_t len, unsigned int flags);

/*
 * Sites that the kernel patches one by one share a run, which is held back to grow. But no later
 * record, and no ktext_records_sync(), can overtake it. The time of its last site is known only
 * when it ends, and then goes to *@time.
 */
void ktext_record_run(u64 op, u64 *time, unsigned long addr);

/*
 * Adds a site with these @ticks to the run of @op, or returns false if it needs a new run. It is a
 * word if KTEXT_PATCHES_WORDS is set, and otherwise as long as a call.
 */
bool ktext_record_site(u64 op, unsigned long addr, u64 old, u64 new, unsigned int len, u64 ticks);

/* The sites of a batch are packed from the first's result on, up to @end. */
u8 *ktext_record_batch_start(void);
void ktext_record_batch_commit(u64 op, const u8 *end, struct ktext_range range, unsigned int count);

/* Reads the clock of the records, which never runs backwards. */
u64 ktext_records_tick(void);

/*
 * Begins a record with the time of the last tick. An @op of 0 means none. The caller
 * adds its attributes, for which there is always room, and then commits it.
 */
struct sk_buff *ktext_record_start(enum ktext_record_type type, u64 op, enum ktext_lane lane);
void ktext_record_commit(void);

/* Records the start of a shortfall that leaves all changes recorded. */
void ktext_record_missed_part(enum ktext_missed what);

/* Brings the ring up to date with what was missed, and returns its head. */
u64 ktext_records_sync(void);
u64 ktext_records_total_missed(void);

/*
 * Between these, a write that the taps do not see counts as missed. The first forgets all records,
 * but not the count of missed events. Both need text_mutex too.
 */
void ktext_records_restart(void);
void ktext_records_stop(void);

#endif
