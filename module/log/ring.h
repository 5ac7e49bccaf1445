/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_RING_H
#define KTEXT_LOG_RING_H

#include <linux/spinlock.h>
#include <uapi/linux/ktext_anchor.h>

#include "log/buffer.h"

struct nlattr;

/*
 * Guards the ring and all that decides what goes into it: tasks, operations and
 * regions. It nests inside every mutex of the patching code. It is raw because all
 * taps run with preemption disabled, and one with interrupts disabled.
 */
extern raw_spinlock_t ktext_lock;

/* The longest record, as an attribute with its header. */
#define KTEXT_RECORD_MAX (20 * 1024)

/* What needs no privilege has a ring of its own, so that a flood of it pushes out nothing else. */
enum ktext_lane {
	KTEXT_LANE_MAIN,
	KTEXT_LANE_FILTER, /* classic BPF */
	KTEXT_LANE_PROGRAM, /* eBPF that was loaded without privilege; in the filters' ring */
};

int ktext_ring_init(void);
void ktext_ring_exit(void);

/*
 * Has the worker call @wake shortly after new records, and again for as long as that
 * returns true. NULL stops the worker, and waits for it.
 */
typedef bool (*ktext_waker_t)(void);
void ktext_ring_set_waker(ktext_waker_t wake);

/*
 * This is for a crash, so it takes no lock and the copy may be torn. An @age of 0 is the
 * newest record. Returns false if there is none that old, or it is overwritten.
 */
bool ktext_ring_peek(u64 age, struct nlattr *record);

/* The number that the next record will get. */
u64 ktext_ring_head(void);

/*
 * Grows for a write of @len bytes, if the worker is behind: a task may copy or wipe megabytes of
 * programs without giving that a turn. No raw spinlock may be held.
 */
void ktext_ring_make_room(size_t len);

/* The rest need ktext_lock. */
/* Unless it is pending, has @work run after @ms, away from isolated CPUs. */
void ktext_queue_work(struct delayed_work *work, unsigned int ms);

void ktext_ring_append(const struct nlattr *record, enum ktext_lane lane);
void ktext_ring_clear(void);
void ktext_ring_describe(struct ktext_anchor_ring *ring);

/* From this number on, only records of filters can be overwritten. */
u64 ktext_ring_tail(void);
u64 ktext_ring_filters_overwritten(void);
struct ktext_usage ktext_ring_usage(enum ktext_lane lane);

/*
 * Copies the records from *@seq on that fit in @room, moves past them, and returns their size. An
 * attribute with their count stands for those that are overwritten. *@seq is not before the tail.
 */
size_t ktext_ring_read(u64 *seq, void *dst, size_t room);

#endif
