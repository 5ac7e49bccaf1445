// SPDX-License-Identifier: GPL-2.0
/* Somebody else's module, built against the installed header. */
#include <linux/ktext.h>
#include <linux/module.h>

static bool notified;
module_param(notified, bool, 0400);

static int subscriber_notify(struct notifier_block *block, unsigned long action, void *event)
{
	WRITE_ONCE(notified, true);
	return NOTIFY_OK;
}

static struct notifier_block subscriber = { .notifier_call = subscriber_notify };

static int __init subscriber_init(void)
{
	return ktext_register_text_poke_notifier(&subscriber);
}
module_init(subscriber_init);

static void __exit subscriber_exit(void)
{
	ktext_unregister_text_poke_notifier(&subscriber);
}
module_exit(subscriber_exit);

MODULE_DESCRIPTION("Notes that kernel text changed");
MODULE_LICENSE("GPL");
