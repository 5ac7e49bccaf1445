/* SPDX-License-Identifier: GPL-2.0 */
/* A run's verdicts in KTAP, as the kernel's kunit_parser.py reads it. A run has one such report. */
#ifndef KTEXT_PRINT_KTAP_H
#define KTEXT_PRINT_KTAP_H

#include <stdio.h>

#include "base/status.h"

#define KTAP_VERSION_LINE "KTAP version 1"
/* The case that fails if there is no report to make. */
#define KTAP_TROUBLE_CASE "ktextctl can do its job"

struct ktap_case {
	char *name;
	enum status status;
	char *why; /* NULL if it has passed */
};

/*
 * Prints a piece of CMD's output on standard output, as comments of the report that follows. The
 * last piece is empty.
 */
void ktap_comment(const char *bytes, size_t size);

/* Prints the report, with the lines of @text as comments. */
void ktap_print(FILE *out, const char *text, const struct ktap_case *cases, size_t nr);

/* Prints a report whose one case fails for the reason @why, unless standard output has one. */
void ktap_print_trouble(const char *why);

#endif
