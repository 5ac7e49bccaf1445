// SPDX-License-Identifier: GPL-2.0
/* A statement that SQLite accepts, as it is rewritten for addresses. */
#include "fuzz.h"
#include "sql/address.h"
#include "sql/rewrite.h"

static struct sqlite3 *db;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct statement_uses uses = { true, size % 2, (char *[]){ "iif", "printf", "sum" }, 3 };
	char *text = input_string(data, size);
	sqlite3_stmt *statement = NULL;

	if (!db) {
		sqlite3_open(":memory:", &db);
		sqlite3_exec(db, "CREATE TABLE t(addr, size)", NULL, NULL, NULL);
	}
	/* Some pragmas take effect as they are prepared. */
	if (!strcasestr(text, "pragma") && !sqlite3_prepare_v2(db, text, -1, &statement, NULL) &&
	    statement)
		free(rewrite_for_addresses(sqlite3_sql(statement), &uses));
	sqlite3_finalize(statement);
	address_key(text, (int)strlen(text));
	free(text);
	return 0;
}
