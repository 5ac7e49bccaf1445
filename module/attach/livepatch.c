// SPDX-License-Identifier: GPL-2.0
/* The functions that livepatches have replaced. cause/livepatch.c makes the claims. */

#include <linux/livepatch.h>

#include "attach/attachment.h"

static struct list_head *patches __ro_after_init; /* NULL without CONFIG_LIVEPATCH */

#ifdef CONFIG_LIVEPATCH
static void function_found(const struct klp_object *object, const struct klp_func *func)
{
	const void *old = ktext_peek(func->old_func), *new = ktext_peek(func->new_func);
	struct ktext_identity identity = { (unsigned long)func, (unsigned long)new,
					   (unsigned long)old };
	struct ktext_attachment *attachment = ktext_attachment_found(KTEXT_ATTACHMENT_LIVEPATCH,
								     identity, 1);

	if (!attachment) {
		ktext_attachment_set_transition(identity, ktext_peek(func->transition));
		return;
	}
	attachment->settled = ktext_peek(func->transition) ? U64_MAX : 0;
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

	mutex_lock(ktext_kernel.klp_mutex);
	ktext_walk_list(patch, KTEXT_LIST_LIVEPATCHES, patches, list)
		ktext_walk_list(object, KTEXT_LIST_LIVEPATCHES, &patch->obj_list, node)
			if (!clue || !clue->object || clue->object == (unsigned long)object)
				scan_object(object);
	mutex_unlock(ktext_kernel.klp_mutex);
#endif
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_IF_THERE("klp_patches", patches),
	{},
};

DEFINE_KTEXT_MECHANISM(patch_list) = {
	.imports = imports,
	.clues = BIT(KTEXT_CLUE_PATCH_OBJECT) | BIT(KTEXT_CLUE_TRANSITION),
	.scan = scan_patches,
};
