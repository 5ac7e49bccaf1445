/* SPDX-License-Identifier: GPL-2.0 */
/* Suspects of a crash among the attachments, the patched instructions and the operations in flight. */
#ifndef KTEXT_CHECK_PATCHES_H
#define KTEXT_CHECK_PATCHES_H

#include "check/examination.h"

int suspect_attachments(struct examination *e);
int suspect_operations(struct examination *e);

#endif
