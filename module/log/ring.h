/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_RING_H
#define KTEXT_LOG_RING_H

#include <linux/spinlock.h>
#include <linux/types.h>

struct nlattr;
struct sk_buff;

/*
 * Guards the ring and all that decides what goes into it: tasks, operations and
 * regions. It nests inside every mutex of the patching code, and is raw because
 * hooks run with preemption, and one with interrupts, disabled.
 */
extern raw_spinlock_t ktext_lock;

/* The longest record, as an attribute with its header. */
#define KTEXT_RECORD_MAX (20 * 1024)

int ktext_ring_init(void);
void ktext_ring_exit(void);

/* These need ktext_lock. */
void ktext_ring_append(const struct nlattr *record);
void ktext_ring_clear(void);
u64 ktext_ring_head(void);

/* The body of a READ reply. -ERANGE if @seq has not come yet. */
int ktext_ring_put_records(struct sk_buff *skb, u64 seq);
int ktext_ring_put_status(struct sk_buff *skb);

/*
 * For a crash: takes no lock, so the copy may be torn. @age 0 is the newest
 * record. False if there is none that old.
 */
bool ktext_ring_peek(u64 age, struct nlattr *record);

#endif
