/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a kernel's log as people save and paste it. */
#ifndef KTEXT_CHECK_LOG_FILE_H
#define KTEXT_CHECK_LOG_FILE_H

#include "source/log/reports.h"

/* Set up @splitter, and zero the rest. */
struct log_file {
	struct splitter splitter;

	/* The lines that wait for a pause, as later ones may continue them or come before them. */
	struct held_line *lines;
	size_t nr_lines;
	bool quoted; /* the last one began with a mail's '>' */
	bool is_binary; /* log_file_read() has found that many of its lines are no text */
};

/* These return 0, or an error of the splitter's function. This one writes to @line. */
int log_file_add(struct log_file *file, char *text, unsigned long number);
/* At a pause, passes on the reports whose end has come. At the end, passes on @all. */
int log_file_flush(struct log_file *file, bool all);

/*
 * Does both for all that comes from @fd, whose dates are in the time @zone, or for NULL in UTC.
 * Returns 1 if that had any line.
 */
int log_file_read(struct log_file *file, int fd, const char *name, const char *zone);
/* Whether @fd has input, or its end, before a log counts as silent. */
bool log_comes_soon(int fd);

#endif
