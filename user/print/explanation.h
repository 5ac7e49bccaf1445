/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_PRINT_EXPLANATION_H
#define KTEXT_PRINT_EXPLANATION_H

#include "check/crash.h"
#include "symbols/debuginfo.h"

/* Prints what "explain" has found out about one report. */
int explanation_print(struct replay *replay, struct debuginfo *debuginfo, const struct crash *crash,
		      bool json);

#endif
