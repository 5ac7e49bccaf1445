// SPDX-License-Identifier: GPL-2.0
/*
 * Livepatches. They replace functions through ftrace, so for that they only lend a name.
 * What they write for themselves is the late relocations of a module that they patch.
 */

#include <linux/livepatch.h>

#include "attach/attachment.h"
#include "cause/cause.h"

/* The name of the patch that the task is applying or removing. */
static struct ktext_notes patch_name = { MODULE_NAME_LEN };

static struct ktext_mark in_relocation = {
	{ "apply_relocate_add", "clear_relocate_add", "write_relocate_add",
	  "__write_relocate_add" },
	"a livepatch's relocations",
	IS_ENABLED(CONFIG_LIVEPATCH),
};

/* klp_patch_object(obj) and klp_unpatch_object(obj), under klp_mutex. */
static void object_patching(struct ftrace_regs *regs)
{
#ifdef CONFIG_LIVEPATCH
	const struct klp_object *object = (void *)ktext_arg(regs, 0);
	const struct kobject *patch = object->kobj.parent;

	strscpy(ktext_task_notes(&patch_name), patch ? kobject_name(patch) : "", MODULE_NAME_LEN);
	ktext_claim(KTEXT_CLUE(PATCH_OBJECT, object));
#endif
}

/* klp_unpatch_objects(patch) and its like. What they call for each object may be inlined. */
static void objects_unpatching(struct ftrace_regs *regs)
{
#ifdef CONFIG_LIVEPATCH
	const struct klp_patch *patch = (void *)ktext_arg(regs, 0);
	const struct klp_object *object;

	strscpy(ktext_task_notes(&patch_name), kobject_name(&patch->kobj), MODULE_NAME_LEN);
	klp_for_each_object(patch, object)
		if (object->patched)
			ktext_claim(KTEXT_CLUE(PATCH_OBJECT, object));
#endif
}

/* klp_try_complete_transition(), which follows the start of one, and is repeated until its end. */
static void transition_trying(struct ftrace_regs *regs)
{
	ktext_claim(KTEXT_CLUE(TRANSITION, NULL));
}

static bool in_livepatch(const struct ktext_stack *stack)
{
	return ktext_holds(ktext_kernel.klp_mutex);
}

/* A patch that replaces others takes their functions off, but it is their attachments that end. */
static void name_patched_site(struct ktext_op *op, unsigned long site)
{
	const char *patch = ktext_task_notes(&patch_name);

	if (site && op->intent == KTEXT_ACTION_DISABLE)
		patch = ktext_attachment_patch_at(site, patch);
	ktext_subject_set_attached(op, KTEXT_SUBJECT_LIVEPATCH, patch, site);
	if (site && op->intent != KTEXT_ACTION_UPDATE)
		ktext_claim_await(ktext_claim(KTEXT_CLUE(PATCH_SITE, site)), KTEXT_VIA_LIVEPATCH);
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

#define NAMES (KTEXT_TAP_OPTIONAL | KTEXT_TAP_IF(IS_ENABLED(CONFIG_LIVEPATCH)))

static struct ktext_tap taps[] = {
	KTEXT_TAP("klp_patch_object", object_patching, "applied livepatches", NAMES),
	KTEXT_TAP("klp_unpatch_object", object_patching, "removed livepatches", NAMES),
	KTEXT_TAP("klp_unpatch_objects", objects_unpatching, "removed livepatches", NAMES),
	KTEXT_TAP("klp_unpatch_objects_dynamic", objects_unpatching, "removed livepatches", NAMES),
	KTEXT_TAP("klp_try_complete_transition", transition_trying, "transitions of livepatches",
		  NAMES),
	{}
};

static struct ktext_mark *const marks[] = { &in_relocation, NULL };

DEFINE_KTEXT_MECHANISM(livepatch) = {
	.taps = taps,
	.marks = marks,
	.notes = &patch_name,
	.write = relocation_writes,
	.via = KTEXT_VIA_LIVEPATCH,
	.cause = KTEXT_CAUSE_LIVEPATCH,
	.is_inside = in_livepatch,
	.name_site = name_patched_site,
};
