/* SPDX-License-Identifier: GPL-2.0 */
/* Read-only SQL on the views of view.h. */
#ifndef KTEXT_SQL_SQL_H
#define KTEXT_SQL_SQL_H

#include "replay/replay.h"

/*
 * Runs the one statement @sql and prints its rows to stdout: as JSON objects of
 * type "row" with @json, and else as a table. Errors are as in store.h.
 */
int sql_run(struct replay *replay, const char *sql, bool json);

#endif
