// SPDX-License-Identifier: GPL-2.0
/*
 * Livepatches. They replace functions through ftrace, so for that they only lend a name.
 * What they write for themselves is the late relocations of a module that they patch.
 */

#include <linux/livepatch.h>

#include "track/attachment.h"
#include "track/cause.h"

static struct mutex *klp_mutex __ro_after_init; /* NULL without CONFIG_LIVEPATCH */
static struct list_head *patches __ro_after_init;

/* The name of the patch that the task is applying or removing. */
static struct ktext_notes patch_name = { MODULE_NAME_LEN };

static struct ktext_mark in_relocation = { { "apply_relocate_add", "clear_relocate_add",
					     "write_relocate_add", "__write_relocate_add" } };

/* klp_patch_object(obj) and __klp_unpatch_object(obj, nops_only), under klp_mutex. */
static void object_patching(struct ftrace_regs *regs)
{
#ifdef CONFIG_LIVEPATCH
	const struct klp_object *object = (void *)ktext_arg(regs, 0);
	const struct kobject *patch = object->kobj.parent;

	strscpy(ktext_task_notes(&patch_name), patch ? kobject_name(patch) : "", MODULE_NAME_LEN);
	ktext_claim(KTEXT_CLUE(PATCH_OBJECT, object));
#endif
}

static bool in_livepatch(const struct ktext_stack *stack)
{
	return ktext_holds(klp_mutex);
}

/* A patch that replaces others takes their functions off, but it is their attachments that end. */
static void name_patched_site(struct ktext_op *op, unsigned long site)
{
	const char *patch = ktext_task_notes(&patch_name);

	if (site && op->intent == KTEXT_ACTION_DISABLE) {
		ktext_subject_join(op, patch, site);
		strscpy(op->alias, op->subject, sizeof(op->alias));
		patch = ktext_attachment_patch_at(site, patch);
	}
	ktext_subject_join(op, patch, site);
	if (site && op->intent != KTEXT_ACTION_UPDATE)
		ktext_claim_await(ktext_claim(KTEXT_CLUE(PATCH_SITE, site)), KTEXT_VIA_LIVEPATCH);
}

#ifdef CONFIG_LIVEPATCH
static void function_found(const struct klp_object *object, const struct klp_func *func)
{
	const void *old = ktext_peek(func->old_func), *new = ktext_peek(func->new_func);
	struct ktext_identity identity = { (unsigned long)func, (unsigned long)new,
					   (unsigned long)old };
	struct ktext_attachment *attachment = ktext_attachment_found(KTEXT_ATTACHMENT_LIVEPATCH,
								     identity, 1);

	if (!attachment)
		return;
	attachment->via = KTEXT_VIA_LIVEPATCH;
	attachment->addrs[0] = ktext_arch_entry_site((unsigned long)old);
	ktext_attachment_add_clue(attachment, KTEXT_CLUE(PATCH_SITE, attachment->addrs[0]));
	ktext_attachment_set_home(attachment, KTEXT_CLUE(PATCH_OBJECT, object));
	ktext_attachment_set_function(attachment, new);
	ktext_attachment_add(attachment);
}

/* A "nop" function only gives back the original, while a patch replaces others. */
static void scan_object(const struct klp_object *object)
{
	const struct klp_func *func;

	ktext_walk_list(func, KTEXT_LIST_LIVEPATCHES, &object->func_list, node)
		if (ktext_peek(func->patched) && !ktext_peek(func->nop))
			function_found(object, func);
}
#endif

static void scan_patches(const struct ktext_clue *clue)
{
#ifdef CONFIG_LIVEPATCH
	const struct klp_object *object;
	const struct klp_patch *patch;

	mutex_lock(klp_mutex);
	ktext_walk_list(patch, KTEXT_LIST_LIVEPATCHES, patches, list)
		ktext_walk_list(object, KTEXT_LIST_LIVEPATCHES, &patch->obj_list, node)
			if (!clue || clue->object == (unsigned long)object)
				scan_object(object);
	mutex_unlock(klp_mutex);
#endif
}

/* One section's relocations are written in a row, and end with a sync round. */
static struct ktext_op *relocation_writes(unsigned long addr, size_t len,
					  const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_LIVEPATCH);

	if (!ktext_stack_has(stack, &in_relocation))
		return NULL;
	if (op && !op->rounds)
		return op;
	op = ktext_op_prepare(KTEXT_CAUSE_LIVEPATCH, KTEXT_ACTION_UPDATE, NULL, stack);
	ktext_subject_from_module(op, addr);
	return op;
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_IF_THERE("klp_mutex", klp_mutex),
	KTEXT_IMPORT_IF_THERE("klp_patches", patches),
	{},
};

#define NAMES (KTEXT_HOOK_OPTIONAL | KTEXT_HOOK_IF(IS_ENABLED(CONFIG_LIVEPATCH)))

static struct ktext_hook hooks[] = {
	KTEXT_HOOK("klp_patch_object", object_patching, "applied livepatches", NAMES),
	KTEXT_HOOK("__klp_unpatch_object", object_patching, "removed livepatches", NAMES),
	{}
};

static struct ktext_mark *const marks[] = { &in_relocation, NULL };

DEFINE_KTEXT_MECHANISM(livepatch) = {
	.imports = imports,
	.hooks = hooks,
	.marks = marks,
	.notes = &patch_name,
	.write = relocation_writes,
	.via = KTEXT_VIA_LIVEPATCH,
	.cause = KTEXT_CAUSE_LIVEPATCH,
	.is_inside = in_livepatch,
	.name_site = name_patched_site,
	.clues = BIT(KTEXT_CLUE_PATCH_OBJECT),
	.scan = scan_patches,
};
