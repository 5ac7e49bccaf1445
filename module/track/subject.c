// SPDX-License-Identifier: GPL-2.0
/* Says what an operation is about. */

#include "track/mechanism.h"
#include "track/subject.h"

void ktext_subject_from_site(struct ktext_op *op, unsigned long site)
{
	const struct ktext_mechanism *mechanism;

	ktext_for_each_mechanism(mechanism)
		if (mechanism->name_site && mechanism->via == op->via)
			mechanism->name_site(op, site);
}

void ktext_subject_from_region(struct ktext_op *op, const struct ktext_region *region)
{
	if (region->origin)
		ktext_kallsyms_name(op->subject, region->origin);
	else
		strscpy(op->subject, *region->subject ? region->subject : region->name,
			sizeof(op->subject));
	/* A trampoline also goes by its symbol. */
	if (strchr(region->subject, '@'))
		strscpy(op->alias, region->name, sizeof(op->alias));
}

void ktext_subject_from_module(struct ktext_op *op, unsigned long addr)
{
	const struct module *mod = ktext_module_at(addr);

	if (mod)
		strscpy(op->subject, mod->name, sizeof(op->subject));
}

void ktext_subject_join(struct ktext_op *op, const char *owner, unsigned long function)
{
	size_t len = *owner ? scnprintf(op->subject, KTEXT_NAME_LEN + 1, "%s@", owner) : 0;

	if (ktext_kallsyms_name(op->subject + len, function))
		*strchrnul(op->subject + len, '+') = '\0';
	else if (len)
		op->subject[len - 1] = '\0';
}

bool ktext_subject_strip(struct ktext_op *op, const char *prefix)
{
	size_t len = str_has_prefix(op->subject, prefix);

	memmove(op->subject, op->subject + len, strlen(op->subject + len) + 1);
	return len;
}
