/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_RECORD_H
#define KTEXT_LOG_RECORD_H

#include <linux/netlink.h>
#include <linux/types.h>
#include <uapi/linux/ktext.h>

#include "arch/x86/poke.h"

struct ktext_image;
struct ktext_op;
struct ktext_region;
struct sk_buff;

/*
 * A CHANGES record as the ring holds it. A static call makes one for each of its
 * sites, so its maker fills it in place, and it is copied only once.
 */
struct ktext_changes_record {
	struct nlattr record_attr;
	struct nlattr type_attr;
	u32 type;
	struct nlattr time_attr;
	u64 time;
	struct nlattr op_attr;
	u64 op;
	struct nlattr changes_attr;
	u8 changes[KTEXT_CHANGE_SIZE(KTEXT_POKE_MAX)];
} __packed __aligned(4);

void ktext_changes_record_init(struct ktext_changes_record *record);

int ktext_records_init(void);
void ktext_records_exit(void);

/* Counts events that cannot be recorded. Takes no lock; the count joins the ring later. */
void ktext_record_missed(unsigned int count);

/* The rest need ktext_lock. @op may be NULL, and so may a region's @image. */

/* Reads the records' clock. A BEGIN or BIRTH record has the time of the last reading. */
u64 ktext_records_tick(void);

void ktext_record_op(enum ktext_record_type type, const struct ktext_op *op);
/* The caller has set @op and @size bytes of @changes. */
void ktext_record_changes(struct ktext_changes_record *record, size_t size);
void ktext_record_region(enum ktext_record_type type, const struct ktext_region *region,
			 const struct ktext_op *op, const struct ktext_image *image);
void ktext_record_table(u64 object, const struct ktext_image *image);

/* Forgets all records, but not what was missed: a region that found no room is still there. */
void ktext_records_restart(void);

/* Brings the ring up to date with what was missed, and returns its head. */
u64 ktext_records_sync(void);
u64 ktext_records_total_missed(void);

/* As the nest @type. */
int ktext_put_region(struct sk_buff *skb, int type, const struct ktext_region *region);

#endif
