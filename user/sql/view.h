/* SPDX-License-Identifier: GPL-2.0 */
/* The SQL views, which are virtual tables in a database that holds nothing else. */
#ifndef KTEXT_SQL_VIEW_H
#define KTEXT_SQL_VIEW_H

#include <sqlite3.h>

#include "replay/replay.h"
#include "store/codec.h"
#include "symbols/location.h"

/* Declared types that say how a column's values read as JSON. */
#define TYPE_JSON "JSON TEXT"
#define TYPE_BOOLEAN "BOOLEAN"

/* A number that is UNKNOWN, or data that is NULL, is NULL. */
struct field {
	const char *name;
	enum {
		FIELD_NUMBER,
		FIELD_BOOLEAN,
		FIELD_ADDR,
		FIELD_TEXT,
		FIELD_HEX, /* number bytes of data */
		FIELD_TASK, /* its pid and its comm */
		FIELD_CPUS, /* those with flags number, of the struct op in data */
	} type;
	uint64_t number;
	const void *data;
};

/* Lasts until the store is next used. */
struct row {
	uint64_t id; /* the same in any scan */
	struct field fields[32]; /* the last has no name */
	struct op op;
	char symbol[LOCATION_TEXT_MAX];
};

/* The SQL type of @field's column. */
const char *field_declaration(const struct field *field);
void field_give(const struct field *field, sqlite3_context *result);

/* What the views of one database read. */
struct view_source {
	struct store *store;
	struct replay *replay;
	int error; /* the store's, which has been reported */
	const struct rows *reader; /* whose row is in row, or NULL */
	struct row row;
};

/* A scan, which takes its rows from the store a page at a time. */
struct rows {
	sqlite3_vtab_cursor base;
	struct view_source *source;
	struct store_filter filter; /* of the rows that are still to come */
	size_t at, nr;
	bool more;
	struct bytes page, pool;
	const void *array; /* in place of a page, for rows that the store holds whole */
	unsigned int columns; /* a bit for each that the statement uses */
};

struct view {
	const char *name;
	/* The columns that the filter's op and time can narrow, or -1. */
	int op_column, time_column;
	/* Sets nr, and more if there may be another page. Errors are as in store.h. */
	int (*fill)(struct rows *rows);
	/* Fills in the row at hand; with NULL @rows, only its fields' names and types count. */
	int (*read)(struct rows *rows, struct row *row);
};

/* The last one has no name. */
extern const struct view views[];

/* Returns an SQLite result code. @source must outlast @db. */
int views_create(sqlite3 *db, struct view_source *source);

#endif
