/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_SUBSCRIBERS_H
#define KTEXT_TRACK_SUBSCRIBERS_H

#include <linux/ktext.h>
#include <linux/list.h>

#include "track/trace.h"

int ktext_subscribers_init(void);
void ktext_subscribers_exit(void);

/* It is public only for the test below, which is on the path of every change. */
extern struct list_head ktext_text_poke_chain;

static inline bool ktext_text_poke_is_wanted(void)
{
	return !list_empty(&ktext_text_poke_chain) || trace_change_enabled();
}

/* These fill in the event's size, and call each subscriber. They need preemption disabled. */
void ktext_notify_text_poke(u64 op, void *addr, const u8 *old, const u8 *new, size_t len,
			    unsigned long flags);
void ktext_notify_static_call(struct ktext_static_call_event *event);

#endif
