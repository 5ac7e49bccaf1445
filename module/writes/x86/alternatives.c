// SPDX-License-Identifier: GPL-2.0
/*
 * What x86 patches for the sake of the CPU that it finds itself on, mostly as a module
 * loads: lock prefixes, the thunks of call depth tracking, and the pages of thunks that
 * mitigate Indirect Target Selection (ITS).
 */

#include "cause/cause.h"

static struct ktext_mark in_lock_prefixes = {
	{ "alternatives_enable_smp", "alternatives_smp_module_add" },
	"why lock prefixes change",
	KTEXT_PATCHES_LOCKS,
};
static struct ktext_mark in_call_thunks = {
	{ "callthunks_patch_module_calls", "callthunks_translate_call_dest" },
	"why call thunks are written",
	IS_ENABLED(CONFIG_CALL_THUNKS),
};
static struct ktext_mark in_its_thunks = {
	{ "apply_retpolines", "its_allocate_thunk", "its_pages_protect", "its_fini_mod",
	  "its_free_mod" },
	"the pages of ITS thunks",
	IS_ENABLED(CONFIG_MITIGATION_ITS),
};

static struct ktext_op *prepare(enum ktext_subject_kind kind, const char *what,
				enum ktext_action action, const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_ALTERNATIVE, action, NULL, stack);

	ktext_subject_set(op, kind, what);
	return op;
}

/* The kernel holds text_mutex for a whole run of these writes, which is one operation. */
static struct ktext_op *alternative_writes(unsigned long addr, size_t len,
					   const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_ALTERNATIVE);
	const char *what;

	if (ktext_stack_has(stack, &in_lock_prefixes))
		what = "lock_prefixes";
	else if (ktext_stack_has(stack, &in_call_thunks))
		what = "call_thunks";
	else
		return NULL;
	if (op && !strcmp(op->subject.name, what))
		return op;
	return prepare(KTEXT_SUBJECT_CODE, what, KTEXT_ACTION_UPDATE, stack);
}

/*
 * 6.1 and 6.12 make the page executable again after each thunk of three bytes, all under
 * text_mutex. Nothing can run the page until its_fini_mod() has dropped that and made it
 * executable once more, so that is its birth, as on later kernels.
 */
static bool its_page_is_filling(const struct ktext_stack *stack)
{
	return ktext_stack_has(stack, &in_its_thunks) && ktext_holds(ktext_kernel.text_mutex);
}

static struct ktext_op *its_page_born(struct ktext_region *region, const struct ktext_stack *stack)
{
	if (!ktext_stack_has(stack, &in_its_thunks))
		return NULL;
	strscpy(region->name, "its_thunks", sizeof(region->name));
	return prepare(KTEXT_SUBJECT_UPKEEP, region->name, KTEXT_ACTION_CREATE, stack);
}

static struct ktext_op *its_page_dies(const struct ktext_region *region,
				      const struct ktext_stack *stack)
{
	if (!ktext_stack_has(stack, &in_its_thunks))
		return NULL;
	return prepare(KTEXT_SUBJECT_UPKEEP, "its_thunks", KTEXT_ACTION_DESTROY, stack);
}

static struct ktext_mark *const marks[] = { &in_lock_prefixes, &in_call_thunks, &in_its_thunks,
					    NULL };

DEFINE_KTEXT_MECHANISM(arch_alternatives) = {
	.marks = marks,
	.write = alternative_writes,
	.birth = its_page_born,
	.death = its_page_dies,
	.is_filling = its_page_is_filling,
};
