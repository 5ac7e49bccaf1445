/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_CHANGE_H
#define KTEXT_TRACK_CHANGE_H

#include <linux/ktext.h>

/* With preemption disabled. These fill in the event's size. */
void ktext_notify_text_poke(struct ktext_text_poke_event *event);
void ktext_notify_static_call(struct ktext_static_call_event *event);

#endif
