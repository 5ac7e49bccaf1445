// SPDX-License-Identifier: GPL-2.0
/* Says what an operation is about. */

#include "log/ring.h"
#include "track/mechanism.h"
#include "track/subject.h"

void ktext_subject_from_site(struct ktext_op *op, unsigned long site)
{
	const struct ktext_mechanism *mechanism;

	ktext_for_each_mechanism(mechanism)
		if (mechanism->name_site && mechanism->via == op->via)
			mechanism->name_site(op, site);
}

/* Finding a name is slow, and one in vmlinux never changes. */
void ktext_name_of(char *buf, unsigned long addr)
{
	static struct known_name {
		unsigned long addr;
		size_t size;
		char name[KSYM_SYMBOL_LEN];
	} names[32];
	struct known_name *known = &names[hash_long(addr, ilog2(ARRAY_SIZE(names)))];

	lockdep_assert_held(&ktext_lock);
	if (known->addr != addr || !ktext_range_has(ktext_kernel.image, addr)) {
		known->addr = addr;
		ktext_kallsyms_name(known->name, addr);
		known->size = strlen(known->name) + 1;
	}
	memcpy(buf, known->name, known->size);
}

void ktext_function_name(char *buf, unsigned long addr)
{
	ktext_name_of(buf, addr);
	*strchrnul(buf, '+') = '\0';
}

void ktext_subject_set(struct ktext_op *op, enum ktext_subject_kind kind, const char *name)
{
	ktext_subject_clear(op, kind);
	strscpy(op->subject.name, name, sizeof(op->subject.name));
}

void ktext_subject_set_symbol(struct ktext_op *op, enum ktext_subject_kind kind, unsigned long addr)
{
	ktext_subject_clear(op, kind);
	ktext_name_of(op->subject.name, addr);
}

void ktext_subject_set_attached(struct ktext_op *op, enum ktext_subject_kind kind, const char *name,
				unsigned long site)
{
	ktext_subject_set(op, *name ? kind : KTEXT_SUBJECT_PLACE, name);
	ktext_function_name(*name ? op->subject.function : op->subject.name, site);
}

bool ktext_subject_strip(struct ktext_op *op, const char *prefix, enum ktext_subject_kind kind)
{
	char *name = op->subject.name;
	size_t len = str_has_prefix(name, prefix);

	if (!len)
		return false;
	op->subject.kind = kind;
	/* Not memmove(), whose fortified form holds a static call: see kernel/memory.h. */
	while ((*name = name[len]))
		name++;
	return true;
}

/* There may be a million regions, so the two strings share one buffer, one after the other. */
void ktext_region_set_subject(struct ktext_region *region, enum ktext_subject_kind kind,
			      const char *name, const char *function)
{
	ssize_t len = strscpy(region->subject, name, sizeof(region->subject) - 1);
	size_t size = len < 0 ? sizeof(region->subject) - 1 : len + 1;

	region->subject_kind = kind;
	strscpy(region->subject + size, function, sizeof(region->subject) - size);
}

void ktext_subject_from_region(struct ktext_op *op, const struct ktext_region *region)
{
	const char *name = region->subject;

	if (region->origin) {
		ktext_subject_set_symbol(op, KTEXT_SUBJECT_PLACE, region->origin);
	} else if (region->kind == KTEXT_REGION_MODULE) {
		ktext_subject_set(op, KTEXT_SUBJECT_MODULE, region->name);
	} else if (region->flags & KTEXT_REGION_CONTAINER) {
		ktext_subject_set(op, KTEXT_SUBJECT_UPKEEP, region->name);
	} else if (region->subject_kind) {
		ktext_subject_set(op, region->subject_kind, *name ? name : region->name);
		strscpy(op->subject.function, name + strlen(name) + 1,
			sizeof(op->subject.function));
	} else if (*region->name) {
		ktext_subject_set(op, KTEXT_SUBJECT_CODE, region->name);
	}
}

void ktext_subject_from_module(struct ktext_op *op, unsigned long addr)
{
	const struct module *mod = ktext_module_at(addr);

	if (mod)
		ktext_subject_set(op, KTEXT_SUBJECT_MODULE, mod->name);
}
