/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_SUBJECT_H
#define KTEXT_TRACK_SUBJECT_H

#include "track/types.h"

/* All of these need ktext_lock. */

/* Lets the mechanism that @op came via describe it, at its start and at its first @site. */
void ktext_subject_from_site(struct ktext_op *op, unsigned long site);

/* Sets the subject to what @region is called, or to the name of the module at @addr. */
void ktext_subject_from_region(struct ktext_op *op, const struct ktext_region *region);
void ktext_subject_from_module(struct ktext_op *op, unsigned long addr);

/* Sets the subject to "owner@function", or to the one of the two that is known. */
void ktext_subject_join(struct ktext_op *op, const char *owner, unsigned long function);

/* Cuts @prefix off the start of the subject, and says whether it was there. */
bool ktext_subject_strip(struct ktext_op *op, const char *prefix);

#endif
