// SPDX-License-Identifier: GPL-2.0
/*
 * Modules, and what is patched into their text as they load: thunks, lock
 * prefixes and a livepatch's late relocations.
 */

#include <linux/module.h>

#include "cause/cause.h"
#include "kernel/imports.h"
#include "log/ring.h"
#include "serve/text.h"
#include "track/region.h"

static u64 last_object = KTEXT_OBJECT_VMLINUX;

/* A module leaves the list a grace period before it is freed, and ktext_lock holds that off. */
struct module *ktext_module_at(unsigned long addr)
{
	struct module *mod;

	lockdep_assert_held(&ktext_lock);
	if (addr < MODULES_VADDR)
		return NULL;
	ktext_for_each_module(mod)
		if (within_module(addr, mod))
			return mod;
	return NULL;
}

static u64 object_at(struct ktext_range text)
{
	struct ktext_region *region = text.start != text.end ? ktext_mapping_at(text.start) : NULL;

	return region && !region->dying ? region->object : 0;
}

u64 ktext_module_object(const struct module *mod)
{
	return object_at(ktext_module_text(mod, false)) ?: object_at(ktext_module_text(mod, true));
}

/* Core text comes before init text, and both share an object. */
static void describe_text(struct ktext_region *region, const struct module *mod, bool init)
{
	region->kind = KTEXT_REGION_MODULE;
	region->flags = init ? KTEXT_REGION_INIT : 0;
	region->object = (init ? object_at(ktext_module_text(mod, false)) : 0) ?: ++last_object;
	strscpy(region->name, mod->name, sizeof(region->name));
}

/* These hold text_mutex for a whole run of writes. A page of thunks stands alone. */
static struct ktext_op *alternative_op(const char *what, enum ktext_action action,
				       const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_ALTERNATIVE);

	if (op && op->object == (unsigned long)what && ktext_holds(ktext_kernel.text_mutex))
		return op;
	op = ktext_op_prepare(KTEXT_CAUSE_ALTERNATIVE, action, NULL, stack);
	op->object = (unsigned long)what;
	strscpy(op->subject, what, sizeof(op->subject));
	return op;
}

/* One section's relocations are written in a row, and end with a sync round. */
static struct ktext_op *relocation_op(unsigned long addr, const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_LIVEPATCH);
	struct module *mod;

	if (op && !op->rounds)
		return op;
	op = ktext_op_prepare(KTEXT_CAUSE_LIVEPATCH, KTEXT_ACTION_UPDATE, NULL, stack);
	mod = ktext_module_at(addr);
	if (mod)
		strscpy(op->subject, mod->name, sizeof(op->subject));
	return op;
}

struct ktext_op *ktext_module_write(unsigned long addr, const struct ktext_stack *stack)
{
	if (stack->marks & KTEXT_IN_RELOCATION)
		return relocation_op(addr, stack);
	if (stack->marks & KTEXT_IN_LOCK_PREFIXES)
		return alternative_op("lock_prefixes", KTEXT_ACTION_UPDATE, stack);
	if (stack->marks & KTEXT_IN_CALL_THUNKS)
		return alternative_op("call_thunks", KTEXT_ACTION_UPDATE, stack);
	return NULL;
}

struct ktext_op *ktext_module_birth(struct ktext_region *region, const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_MODULE);
	unsigned long start = region->extent.start;
	struct module *mod;

	if (stack->marks & KTEXT_IN_ITS_THUNKS) {
		strscpy(region->name, "its_thunks", sizeof(region->name));
		return alternative_op("its_thunks", KTEXT_ACTION_CREATE, stack);
	}
	if (!(stack->marks & KTEXT_IN_MODULE))
		return NULL;

	/* The execmem cache takes back the text of a failed load as executable. */
	region->kind = KTEXT_REGION_MODULE;
	mod = ktext_module_at(start);
	if (mod)
		describe_text(region, mod, ktext_range_has(ktext_module_text(mod, true), start));
	/* A worker frees init text, for the task that loaded it. */
	if (region->flags & KTEXT_REGION_INIT)
		region->asker = ktext_who_asks();

	if (op && op->action == KTEXT_ACTION_CREATE && mod && op->object == region->object)
		return op;
	op = ktext_op_prepare(KTEXT_CAUSE_MODULE, KTEXT_ACTION_CREATE, ktext_kernel.module_mutex,
			      stack);
	op->object = region->object;
	strscpy(op->subject, region->name, sizeof(op->subject));
	return op;
}

struct ktext_op *ktext_module_death(const struct ktext_region *region,
				    const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (stack->marks & KTEXT_IN_ITS_THUNKS)
		return alternative_op("its_thunks", KTEXT_ACTION_DESTROY, stack);
	if (region->kind != KTEXT_REGION_MODULE && !(stack->marks & KTEXT_IN_MODULE))
		return NULL;

	/* The module stays when its init text goes, so that is no destruction. */
	op = ktext_op_prepare(KTEXT_CAUSE_MODULE,
			      region->flags & KTEXT_REGION_INIT ? KTEXT_ACTION_UPDATE :
								  KTEXT_ACTION_DESTROY,
			      NULL, stack);
	if (region->object == ktext_module_object(THIS_MODULE))
		op->via = KTEXT_VIA_KTEXT;
	return op;
}

static void __init discover_text(const struct module *mod, bool init)
{
	struct ktext_region region = { .extent = ktext_module_text(mod, init), .mapped = true };

	if (region.extent.start == region.extent.end)
		return;
	describe_text(&region, mod, init);
	if (mod == THIS_MODULE)
		region.asker = ktext_who_asks();
	ktext_region_add(&region, NULL, NULL);
}

void __init ktext_modules_discover(void)
{
	struct module *mod;

	ktext_for_each_module(mod) {
		/* One that is being formed will be born; one that is leaving is still there. */
		if (mod->state == MODULE_STATE_UNFORMED &&
		    !ktext_text_is_executable(ktext_module_text(mod, false).start))
			continue;
		discover_text(mod, false);
		discover_text(mod, true);
	}
}
