// SPDX-License-Identifier: GPL-2.0
/*
 * Modules. Their core text and their init text are each a region, which is born whole as
 * its pages turn executable. Each load of a module is an object, which ties those two to
 * the module's tables.
 */

#include "kernel/memory.h"
#include "track/cause.h"

static struct ktext_mark in_loader = { { "load_module", "do_init_module", "do_free_init",
					 "free_module", "__do_sys_delete_module",
					 "__x64_sys_delete_module" } };

static u64 last_object = KTEXT_OBJECT_VMLINUX;

static bool in_module_loader(const struct ktext_stack *stack)
{
	return ktext_stack_has(stack, &in_loader);
}

/* When ftrace patches a module's sites for no user in particular, the module is the subject. */
static void name_module_site(struct ktext_op *op, unsigned long site)
{
	if (!*op->subject)
		ktext_subject_from_module(op, site);
}

/* Core text is described first, and init text shares its object. */
static void describe_text(struct ktext_region *region, const struct module *mod, bool init)
{
	region->kind = KTEXT_REGION_MODULE;
	region->flags = init ? KTEXT_REGION_INIT : 0;
	region->object = init ? ktext_module_object(mod) : 0;
	if (!region->object)
		region->object = ++last_object;
	strscpy(region->name, mod->name, sizeof(region->name));
}

static struct ktext_op *module_born(struct ktext_region *region, const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_MODULE);
	unsigned long start = region->extent.start;
	struct module *mod;

	if (!in_module_loader(stack))
		return NULL;

	/* There is no module when the execmem cache takes back the text of a failed load. */
	region->kind = KTEXT_REGION_MODULE;
	mod = ktext_module_at(start);
	if (mod)
		describe_text(region, mod, ktext_range_has(ktext_module_text(mod, true), start));
	/* A worker will free the init text, for the task that loaded it. */
	if (region->flags & KTEXT_REGION_INIT)
		region->asker = ktext_who_asks();

	if (op && op->action == KTEXT_ACTION_CREATE && mod && op->object == region->object)
		return op;
	op = ktext_op_prepare(KTEXT_CAUSE_MODULE, KTEXT_ACTION_CREATE, ktext_kernel.module_mutex,
			      stack);
	op->object = region->object;
	ktext_subject_from_region(op, region);
	return op;
}

static struct ktext_op *module_dies(const struct ktext_region *region,
				    const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (region->kind != KTEXT_REGION_MODULE && !in_module_loader(stack))
		return NULL;

	op = ktext_op_for_death(KTEXT_CAUSE_MODULE, region, stack);
	/* The module stays when its init text goes, so that is no destruction. */
	if (region->flags & KTEXT_REGION_INIT)
		op->action = KTEXT_ACTION_UPDATE;
	if (region->object == ktext_module_object(THIS_MODULE))
		op->via = KTEXT_VIA_KTEXT;
	return op;
}

static void __init discover_text(const struct module *mod, bool init)
{
	struct ktext_region region = { .extent = ktext_module_text(mod, init), .mapped = true };

	if (ktext_range_is_empty(region.extent))
		return;
	describe_text(&region, mod, init);
	if (mod == THIS_MODULE)
		region.asker = ktext_who_asks();
	ktext_region_add(&region, NULL, NULL);
}

static void __init discover_modules(void)
{
	struct module *mod;

	ktext_for_each_module(mod) {
		/* An unformed module is either yet to be born, or is leaving and still there. */
		if (mod->state == MODULE_STATE_UNFORMED &&
		    !ktext_memory_is_executable(ktext_module_text(mod, false).start))
			continue;
		discover_text(mod, false);
		discover_text(mod, true);
	}
}

static struct ktext_mark *const marks[] = { &in_loader, NULL };

DEFINE_KTEXT_MECHANISM(module) = {
	.marks = marks,
	.birth = module_born,
	.death = module_dies,
	.discover_mappings = discover_modules,
	.via = KTEXT_VIA_MODULE,
	.cause = KTEXT_CAUSE_MODULE,
	.is_inside = in_module_loader,
	.name_site = name_module_site,
};
