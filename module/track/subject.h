/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_SUBJECT_H
#define KTEXT_TRACK_SUBJECT_H

#include "track/types.h"

/* All of these need ktext_lock. */

/* Lets the mechanism that @op came via describe it, at its start and at its first @site. */
void ktext_subject_from_site(struct ktext_op *op, unsigned long site);

void ktext_subject_set(struct ktext_op *op, enum ktext_subject_kind kind, const char *name);
/* The name is the symbol at @addr, with any offset. */
void ktext_subject_set_symbol(struct ktext_op *op, enum ktext_subject_kind kind,
			      unsigned long addr);
/* @name is attached to the function at @site, which may be 0. Without a name, it is that place. */
void ktext_subject_set_attached(struct ktext_op *op, enum ktext_subject_kind kind, const char *name,
				unsigned long site);

/* If the name starts with @prefix, cuts that off and makes it a subject of that @kind. */
bool ktext_subject_strip(struct ktext_op *op, const char *prefix, enum ktext_subject_kind kind);

/* Sets the subject to that of @region, or to the module at @addr. */
void ktext_subject_from_region(struct ktext_op *op, const struct ktext_region *region);
void ktext_subject_from_module(struct ktext_op *op, unsigned long addr);

/* Gives @region a subject for life. An empty @name stands for that of the region. */
void ktext_region_set_subject(struct ktext_region *region, enum ktext_subject_kind kind,
			      const char *name, const char *function);

/* Writes the name of the function that holds @addr, or "". @buf has KSYM_SYMBOL_LEN bytes. */
void ktext_function_name(char *buf, unsigned long addr);

/* As ktext_kallsyms_name(), but quick for an address that it has named lately. */
void ktext_name_of(char *buf, unsigned long addr);

/* Gives @op a subject of that @kind, with no name yet. */
static inline void ktext_subject_clear(struct ktext_op *op, enum ktext_subject_kind kind)
{
	op->subject.kind = kind;
	op->subject.name[0] = '\0';
	op->subject.function[0] = '\0';
}

#endif
