/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_ENCODING_H
#define KTEXT_TRACK_ENCODING_H

#include "log/image.h"
#include "log/record.h"
#include "track/types.h"

/* These give "?" for a value that is out of range, as one from a torn record may be. */
const char *ktext_cause_name(u32 cause);
const char *ktext_action_name(u32 action);

/* These three need ktext_lock. A region's @op and @image may be NULL. */
void ktext_record_op(enum ktext_record_type type, const struct ktext_op *op);
void ktext_record_region(enum ktext_record_type type, const struct ktext_region *region,
			 const struct ktext_op *op, const struct ktext_image *image);
void ktext_record_table(u64 object, const struct ktext_image *image);

/* Puts a nest of that @type into @skb, and returns 0, or -EMSGSIZE with @skb spoilt. */
int ktext_put_region(struct sk_buff *skb, int type, const struct ktext_region *region);

/* Likewise for the CPUs that have @hits or, for NULL, those online. It needs ktext_lock. */
int ktext_put_cpus(struct sk_buff *skb, int type, const u32 *hits);

#endif
