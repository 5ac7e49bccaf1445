/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CHECK_DANGLING_H
#define KTEXT_CHECK_DANGLING_H

#include "check/finding.h"
#include "replay/replay.h"

/* Adds what leads into freed code at the end of the history. Errors are as in store.h. */
int find_dangling(struct replay *replay, struct findings *findings);

#endif
