/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_CHANGE_H
#define KTEXT_TRACK_CHANGE_H

#include <linux/ktext.h>

#include "track/types.h"

/*
 * Both need preemption disabled, and fill in the event's size. The first also needs
 * text_mutex, and fills in the event's operation.
 */
void ktext_change_made(struct ktext_op *op, struct ktext_text_poke_event *event);
void ktext_notify_static_call(struct ktext_static_call_event *event);

#endif
