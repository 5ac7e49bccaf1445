// SPDX-License-Identifier: GPL-2.0
/*
 * The anchor, by which a reader finds the history in a crash dump. A line in VMCOREINFO would not
 * do: one that a module adds never reaches a dump by QEMU, and is lost at the next "kexec -p".
 */

#include <linux/jiffies.h>
#include <linux/skbuff.h>
#include <linux/utsname.h>

#include "attach/attachment.h"
#include "log/record.h"
#include "serve/serve.h"
#include "track/region.h"
#include "writes/writes.h"

static struct ktext_anchor anchor __aligned(KTEXT_ANCHOR_ALIGN);
static struct sk_buff *status;

int __init ktext_anchor_init(void)
{
	status = ktext_netlink_status();
	if (!status)
		return -ENOMEM;
	anchor = (struct ktext_anchor){
		.magic = KTEXT_ANCHOR_MAGIC,
		.version = KTEXT_ANCHOR_VERSION,
		.size = sizeof(anchor),
		.status = (unsigned long)status->data,
		.status_size = status->len,
		.names = (unsigned long)init_utsname(),
		.jiffies = (unsigned long)&jiffies_64,
		.status_jiffies = get_jiffies_64(),
		.tick_ns = TICK_NSEC,
		.blind = (unsigned long)ktext_kernel.ftrace_disabled,
		.writing = ktext_mutex_word(ktext_kernel.text_mutex),
		.flipping = ktext_mutex_word(ktext_kernel.jump_label_mutex),
		.retargeting = KTEXT_HAVE_STATIC_CALLS ?
				       ktext_mutex_word(ktext_kernel.static_call_mutex) :
				       0,
		.tables = (unsigned long)ktext_tables_keep_all(),
	};
	ktext_records_describe(&anchor);
	ktext_images_describe(&anchor.images);
	ktext_regions_describe(&anchor.regions);
	ktext_attachments_describe(&anchor.attachments);
	ktext_arch_describe(&anchor);
	/* Only this makes it count. */
	barrier();
	WRITE_ONCE(anchor.self, (unsigned long)&anchor);
	return 0;
}

void ktext_anchor_exit(void)
{
	WRITE_ONCE(anchor.self, 0);
	consume_skb(status);
}
