/* SPDX-License-Identifier: GPL-2.0 */
/* Suspects of a crash among the earlier owners of the addresses in its report. */
#ifndef KTEXT_CHECK_STALE_H
#define KTEXT_CHECK_STALE_H

#include "check/examination.h"

/* For a spot where no code is, finds the code that was meant. Returns 1, or 0 if there was none. */
int stale_find_code(const struct examination *e, const struct spot *spot, struct location *was);

int suspect_stale_pointers(struct examination *e);

#endif
