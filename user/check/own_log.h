/* SPDX-License-Identifier: GPL-2.0 */
/* The reports that a history has kept of the kernel's log. Errors are as in store.h. */
#ifndef KTEXT_CHECK_OWN_LOG_H
#define KTEXT_CHECK_OWN_LOG_H

#include "check/oops.h"
#include "store/store.h"

struct own_report {
	struct log_report report;
	uint64_t digest; /* of its task and its registers, or 0 if it has neither */
	bool is_whole;
	bool marked; /* for the caller */
};

/* Set the first two members, and zero the rest. */
struct own_log {
	struct store *store;
	const struct arch *arch;
	struct own_report *reports;
	size_t nr;

	struct log_place place;
};

/* Adds the reports that the store has gained. */
int own_log_update(struct own_log *log);
void own_log_free(struct own_log *log);

/* The one that @pasted is a copy of, or of a part of; or NULL. */
struct own_report *own_log_find(const struct own_log *log, const struct oops *pasted);

#endif
