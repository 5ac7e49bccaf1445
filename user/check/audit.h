/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers all that "check" reports. Errors are as in store.h. */
#ifndef KTEXT_CHECK_AUDIT_H
#define KTEXT_CHECK_AUDIT_H

#include "check/finding.h"
#include "replay/replay.h"

#define AUDIT_NEEDS (STORE_ALL | STORE_ATTACHMENTS | STORE_LOG)

struct audit {
	struct replay *replay;
	const struct when *since; /* the start of a run, or NULL if there has been none */
	const char *const *paths; /* as for finder_new() */
	size_t nr_paths;
	const char *const *allowed; /* patterns of what is no problem */
	size_t nr_allowed;
	const char *log; /* the path of a copy of the kernel's log, or NULL */
	bool is_listed; /* all attachments were listed at the start of the run */
};

/* Adds the findings at the end of the history, by kind. A running kernel is brought up to now. */
int audit_run(const struct audit *audit, struct findings *findings);

#endif
