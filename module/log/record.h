/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_RECORD_H
#define KTEXT_LOG_RECORD_H

#include <linux/ktext.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "log/ring.h"

/* The longest change. */
#define KTEXT_CHANGE_MAX 8192

/*
 * As nla_put(). An operation has some fifty attributes, and for their fixed sizes this
 * comes down to a few stores each.
 */
static __always_inline int ktext_put(struct sk_buff *skb, int type, const void *data, int len)
{
	struct nlattr *attr;

	if (unlikely(skb_tailroom(skb) < nla_total_size(len)))
		return -EMSGSIZE;
	attr = __skb_put(skb, nla_total_size(len));
	if (len % NLA_ALIGNTO)
		*(u32 *)(skb_tail_pointer(skb) - sizeof(u32)) = 0;
	*attr = (struct nlattr){ nla_attr_size(len), type };
	memcpy(nla_data(attr), data, len);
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
void ktext_records_describe(struct ktext_anchor_ring *ring);

/* Counts events that cannot be recorded. It takes no lock: the count joins the ring later. */
void ktext_record_missed(unsigned int count);

/* As ktext_records_sync(), but takes ktext_lock. Interrupts must be on. */
u64 ktext_records_head(void);

/* These record changes. They need text_mutex, and take ktext_lock to commit. */
void ktext_record_change(u64 op, enum ktext_lane lane, void *addr, const u8 *old, const u8 *new,
			 size_t len, unsigned long flags);

/* A batch of up to KTEXT_SITES_MAX is laid out at the first's result, and ends at @end. */
void *ktext_record_sites_start(void);
void ktext_record_sites_commit(u64 op, void *end);
#define KTEXT_SITES_MAX 512

/* Lays out the change of a site of less than eight bytes at @at, and returns its end. */
static __always_inline void *ktext_put_site(void *at, unsigned long addr, u64 old, u64 new,
					    unsigned int len)
{
	struct ktext_change *change = at;

	change->addr = addr;
	change->len = len;
	change->flags = 0;
	/* Both architectures are little-endian. The high bytes of @new become the padding. */
	new &= ~(U64_MAX << len * BITS_PER_BYTE);
	unsafe_memcpy(change->bytes, &old, sizeof(old), "the batch has room to spare");
	unsafe_memcpy(change->bytes + len, &new, sizeof(new), "likewise");
	return at + KTEXT_CHANGE_SIZE(len);
}

/* The rest need ktext_lock. */

/*
 * Records a change where text_mutex does not guard them, and returns its time. With
 * KTEXT_POKE_MORE it is held back, to share a record with what follows, but no later record or
 * ktext_records_sync() can overtake it.
 */
u64 ktext_record_lone_change(u64 op, enum ktext_lane lane, void *addr, const u8 *old, const u8 *new,
			     size_t len, unsigned long flags);

/* How many changes are held back. A crash may read it without the lock. */
extern unsigned int ktext_changes_held;
#define KTEXT_HELD_MAX 512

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
