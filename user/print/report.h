/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the report of stat or check goes, and in what form. Between report_begin() and report_end(), all that is
 * printed to standard output is part of it. Errors are as in message.h.
 */
#ifndef KTEXT_PRINT_REPORT_H
#define KTEXT_PRINT_REPORT_H

#include <stdio.h>

#include "base/status.h"
#include "capture/follow.h"

/* The case that fails if there is no report to make. */
#define KTAP_TROUBLE_CASE "ktextctl can do its job"

enum report_format {
	REPORT_TEXT,
	REPORT_JSON,
	REPORT_KTAP,
	REPORT_PROMETHEUS
};

/* Their names, ended by NULL. */
extern const char *const report_format_names[];

/* Set the first three members, and zero the rest. */
struct report {
	enum report_format format;
	const char *path; /* NULL for standard output */
	bool force;

	FILE *saved, *cases;
	char *text, *cases_text;
	size_t size, cases_size, nr_cases;
};

/* Fails if the file could not be written, so that this is known before any work is done. */
int report_check(const struct report *report);

/* Completes @report from the options, of which @format may be -1. Returns a usage error or NULL. */
const char *report_configure(struct report *report, int format, bool json);

/* Keeps the output of CMD from spoiling a report that a program is to read. */
void report_route_cmd(const struct report *report, struct follow *follow);

void report_begin(struct report *report);
int report_end(struct report *report);

/* Adds a case once CMD has ended. @why is NULL if it has passed. Only KTAP shows cases. */
void report_case(struct report *report, const char *name, enum status status, const char *why);

/* Adds the case of CMD, if @follow has had one. @trouble says why it has not passed, or is NULL. */
void report_cmd(struct report *report, const struct follow *follow, const char *trouble);

/* Prints a report whose one case fails for the reason @why, unless standard output has one. */
void ktap_print_trouble(const char *why);

#endif
