// SPDX-License-Identifier: GPL-2.0
/*
 * The tables of vmlinux and of modules. Readers may ask for those of what is
 * loaded. A module's also go into the history as it comes and goes, since a
 * reader may be too late for one that lives a moment.
 */

#include <linux/slab.h>

#include "serve/sites.h"
#include "serve/table.h"
#include "track/encoding.h"
#include "track/hooks.h"
#include "track/region.h"

static int fill(struct module *mod, enum ktext_table table, struct ktext_window *window)
{
	switch (table) {
	case KTEXT_TABLE_SYMBOLS:
		ktext_symbols_fill(mod, window);
		return 0;
	case KTEXT_TABLE_LAYOUT:
		ktext_layout_fill(mod, window);
		return 0;
	case KTEXT_TABLE_SITES:
		return ktext_sites_fill(mod, window);
	}
	return -EINVAL;
}

static struct module *find_object(u64 object)
{
	struct module *mod, *found = NULL;

	lockdep_assert_held(ktext_kernel.module_mutex);
	raw_spin_lock_irq(&ktext_lock);
	ktext_for_each_module(mod)
		if (mod->state != MODULE_STATE_UNFORMED && ktext_module_object(mod) == object)
			found = mod;
	raw_spin_unlock_irq(&ktext_lock);
	return found;
}

/* Only the table of sites needs all patching to stand still. */
static void lock_table(enum ktext_table table)
{
	if (table == KTEXT_TABLE_SITES)
		ktext_patching_lock();
	else
		mutex_lock(ktext_kernel.module_mutex);
}

static void unlock_table(enum ktext_table table)
{
	if (table == KTEXT_TABLE_SITES)
		ktext_patching_unlock();
	else
		mutex_unlock(ktext_kernel.module_mutex);
}

/*
 * A module's sections are known, and its sites kept up, only while it is live.
 * A reader that asks sooner gets them from the records made when it goes live.
 */
static bool is_ready(const struct module *mod, enum ktext_table table)
{
	return !mod || mod->state == MODULE_STATE_LIVE || table == KTEXT_TABLE_SYMBOLS;
}

int ktext_table_read(u64 object, enum ktext_table table, struct ktext_window *window, u64 *head)
{
	struct module *mod = NULL;
	int err = 0;

	if (object == KTEXT_OBJECT_VMLINUX && table != KTEXT_TABLE_LAYOUT) {
		err = ktext_symbols_load();
		if (err)
			return err;
	}

	lock_table(table);
	if (object && object != KTEXT_OBJECT_VMLINUX)
		mod = find_object(object);
	if (!ktext_hooks_running())
		err = -EIDRM;
	else if (!mod && object != KTEXT_OBJECT_VMLINUX)
		err = -ENOENT;
	else if (is_ready(mod, table))
		err = fill(mod, table, window);

	raw_spin_lock_irq(&ktext_lock);
	*head = ktext_records_sync();
	raw_spin_unlock_irq(&ktext_lock);
	unlock_table(table);
	return err;
}

static struct ktext_image keep_table(struct module *mod, enum ktext_table table)
{
	struct ktext_window measure = { .size = U32_MAX }, window = {};
	struct ktext_image image = { .state = KTEXT_IMAGE_LOST };

	if (fill(mod, table, &measure))
		return image;
	if (!measure.used)
		return (struct ktext_image){ .state = KTEXT_IMAGE_KEPT };
	window.size = measure.used;
	window.buf = kvmalloc(window.size, GFP_KERNEL | __GFP_NOWARN);
	if (window.buf && !fill(mod, table, &window))
		image = ktext_image_keep((unsigned long)window.buf, window.used);
	kvfree(window.buf);
	return image;
}

static void record_table(struct module *mod, enum ktext_table table)
{
	struct ktext_image image;
	u64 object;

	lock_table(table);
	image = keep_table(mod, table);
	raw_spin_lock_irq(&ktext_lock);
	object = ktext_module_object(mod);
	if (object && ktext_hooks_running() && (image.size || image.state == KTEXT_IMAGE_LOST))
		ktext_record_table(object, &image);
	raw_spin_unlock_irq(&ktext_lock);
	unlock_table(table);
}

static int module_changed(struct notifier_block *nb, unsigned long state, void *mod)
{
	/* They are recorded as it goes too, since the ring may no longer hold its coming. */
	if (state != MODULE_STATE_LIVE)
		record_table(mod, KTEXT_TABLE_SYMBOLS);
	if (state != MODULE_STATE_COMING)
		record_table(mod, KTEXT_TABLE_LAYOUT);
	if (state == MODULE_STATE_LIVE)
		record_table(mod, KTEXT_TABLE_SITES);
	return NOTIFY_OK;
}

/* First, so that a module's symbols come before the patching of its keys and calls. */
static struct notifier_block module_nb = {
	.notifier_call = module_changed,
	.priority = INT_MAX,
};

int __init ktext_tables_init(void)
{
	return register_module_notifier(&module_nb);
}

void ktext_tables_exit(void)
{
	unregister_module_notifier(&module_nb);
	ktext_symbols_unload();
}
