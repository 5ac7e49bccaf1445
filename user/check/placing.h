/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CHECK_PLACING_H
#define KTEXT_CHECK_PLACING_H

#include "check/examination.h"

/* Whether the report names a kernel, and that is not the history's. */
bool names_other_kernel(const struct oops *oops, const struct store_info *info);

/* Finds the report's moment, and whether it is of this boot. Returns -EDOM if it is not. */
int place_report(struct examination *e);

#endif
