/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the time among the fields of a line: the cells of a table, words, or name=value pairs. */
#ifndef KTEXT_SYMBOLS_ROW_H
#define KTEXT_SYMBOLS_ROW_H

#include "base/when.h"

/* Later columns are read as if they had no heading. */
#define ROW_COLUMNS_MAX 64

/* What the name of a field says about its value. */
struct column {
	enum {
		COLUMN_UNNAMED,
		COLUMN_TIME,
		COLUMN_OTHER,
		COLUMN_UNKNOWN
	} kind;
	uint64_t unit_ns; /* of a time that has no unit of its own; 0 for seconds */
};

/* The heading of a table. A zeroed one stands for none. */
struct row_heading {
	char separator;
	bool has_time;
	struct column columns[ROW_COLUMNS_MAX];
};

/* If @line is the heading of a table, fills in @heading and returns true. */
bool row_read_heading(const char *line, struct row_heading *heading);

/* Whether @line starts with the name of a time, as "time: 812.304" does. */
bool row_names_time(const char *line);

/*
 * Finds the time in @text, whose address is the @len bytes at @addr, and sets @found if there is
 * one. Writes to @text. Returns NULL, or a phrase that says why the time cannot be told.
 */
const char *row_find_time(char *text, char *addr, size_t len, const struct row_heading *heading,
			  struct when *when, bool *found);

#endif
