/* SPDX-License-Identifier: GPL-2.0 */
/* The views as SQLite's virtual tables, in a database that holds nothing else. */
#ifndef KTEXT_SQL_VTAB_H
#define KTEXT_SQL_VTAB_H

#include "sql/view.h"

/* Declared types that say how a column's values read as JSON. */
#define TYPE_JSON "JSON TEXT"
#define TYPE_BOOLEAN "BOOLEAN"

/* Returns an SQLite result code. @source must outlast @db. */
int views_create(sqlite3 *db, struct view_source *source);

#endif
