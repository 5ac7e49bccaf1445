/* SPDX-License-Identifier: GPL-2.0 */
/* Suspects of a crash among the writes that no mechanism made. */
#ifndef KTEXT_CHECK_CORRUPTION_H
#define KTEXT_CHECK_CORRUPTION_H

#include "check/examination.h"

/* @pc is the address that the log's bytes lie around, or UNKNOWN. */
int suspect_corruption(struct examination *e, uint64_t pc);

#endif
