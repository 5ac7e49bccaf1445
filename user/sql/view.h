/* SPDX-License-Identifier: GPL-2.0 */
/* The SQL views ops, changes, regions, attachments and gaps, and the scans that read their rows. */
#ifndef KTEXT_SQL_VIEW_H
#define KTEXT_SQL_VIEW_H

#include <sqlite3.h>

#include "format/codec.h"
#include "model/fields.h"
#include "replay/replay.h"
#include "symbols/location.h"

/* A row lasts until the store is next used. */
struct row {
	uint64_t id; /* the same in any scan */
	struct fields fields;
	struct op op;
	char symbol[LOCATION_TEXT_MAX];
};

/* What the views of one database read. */
struct view_source {
	struct replay *replay;
	int error; /* the store's, which has been reported */
	bool read_attachments; /* the query has asked for them */
	bool lacks_symbols; /* a change is in code whose symbols were lost */
	const struct rows *reader; /* whose row is in row, or NULL */
	struct row row;
};

/* A scan, which takes its rows from the store a page at a time. */
struct rows {
	sqlite3_vtab_cursor base;
	const struct view *view;
	struct view_source *source;
	struct store_filter filter; /* of the rows that are still to come */
	size_t at, nr;
	bool more;
	struct bytes page, pool;
	unsigned int columns; /* a bit for each that the statement uses */
	/* For a scan that is repeated, as in a join: its rows by the hash of one column. */
	unsigned int starts;
	int keyed_column; /* counted from 1 */
	struct keyed *keyed;
	size_t nr_keyed;
};

struct view {
	const char *name;
	const struct fields *columns; /* only their names and types, after views_describe() */
	/* The columns that the filter's op and time can narrow, or -1. */
	int op_column, time_column;
	/* Sets nr, and more if there may be another page. Errors are as in store.h. */
	int (*fill)(struct rows *rows);
	/* Fills in the current row. */
	int (*read)(struct rows *rows, struct row *row);
	bool has_handles; /* a page is 8 bytes for each row, which last and are all that it needs */
};

/* The last one has no name. */
extern const struct view views[];
void views_describe(void);

/* Declared types that say how a column's values read as JSON. */
#define TYPE_JSON "JSON TEXT"
#define TYPE_BOOLEAN "BOOLEAN"

/* False, too, if there is no such view or column. */
bool view_column_has_type(const char *name, const char *column, enum field_type type);

/* Makes them virtual tables of @db, and returns an SQLite result code. @source must outlast @db. */
int views_create(sqlite3 *db, struct view_source *source);

#endif
