/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_PRINT_EXPLANATION_H
#define KTEXT_PRINT_EXPLANATION_H

#include "check/verdict.h"
#include "symbols/debuginfo.h"

enum explanation_form {
	EXPLAIN_TEXT,
	EXPLAIN_ALL_FRAMES,
	EXPLAIN_JSON,
};

/* Prints what "explain" has found out about one report. */
int explanation_print(struct replay *replay, struct debuginfo *debuginfo, const struct crash *crash,
		      enum explanation_form form);

#endif
