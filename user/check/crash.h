/* SPDX-License-Identifier: GPL-2.0 */
/* Holds the reports of a kernel's log against the history. Errors are as in store.h. */
#ifndef KTEXT_CHECK_CRASH_H
#define KTEXT_CHECK_CRASH_H

#include "check/examination.h"
#include "check/own_log.h"

/* Set the first three members, and zero the rest. */
struct examiner {
	struct replay *replay;
	struct originals originals;
	/* It is lent each verdict, and a negative result is passed on. */
	int (*judged)(struct examiner *examiner, const struct crash *crash);

	struct own_log log;
	bool has_died; /* an oops that was not cleared has killed this task */
	uint64_t dead_pid, died_ns;
};

void examiner_free(struct examiner *examiner);

/*
 * Judges a report that the user has given, unless it is a second piece of one that has been.
 * Returns -EDOM, having said why, if it is from another boot or another build.
 */
int examine_given(struct examiner *examiner, const struct log_report *report);

/* Judges those of the history's own reports that begin from time @since_ns on. */
int examine_own(struct examiner *examiner, uint64_t since_ns);

#endif
