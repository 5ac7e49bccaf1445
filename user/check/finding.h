/* SPDX-License-Identifier: GPL-2.0 */
/* What "check" finds, and what it has not looked at. */
#ifndef KTEXT_CHECK_FINDING_H
#define KTEXT_CHECK_FINDING_H

#include "model/event.h"

enum finding_kind {
	FINDING_DANGLING,
	FINDING_FOREIGN,
	FINDING_STUCK,
	FINDING_CRASH,
	FINDING_LEFT_ON,
	NR_FINDING_KINDS,
};

/* Strings are NULL, and numbers UNKNOWN, where they do not apply. */
struct finding {
	enum finding_kind kind;
	bool problem; /* or else it is a note */
	const char *subject, *symbol, *module;
	uint64_t op, time_ns;
	struct task task;
	const char *text;
	bool allowed; /* the user has said that it is no problem */
};

/* Start with a zeroed one. It owns all of its strings but the doubt. */
struct findings {
	struct finding *items;
	size_t nr, nr_problems;
	char **unseen; /* each is a phrase for something that was not looked at */
	size_t nr_unseen;
	const char *doubt; /* why there may be more problems, or NULL */
};

/* Adds a copy of @finding with that text. If it has a task, "by" and that task end the text. */
void findings_add(struct findings *findings, struct finding finding, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Takes over @phrase. */
void findings_add_unseen(struct findings *findings, char *phrase);
void findings_free(struct findings *findings);

/* "symbol [module]", or as much as is known. Free it. */
char *code_name(const char *symbol, const char *module);

#endif
