// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a user's SQL and prints its rows. The statement never meets the recording's own
 * database: it runs in an empty one that holds only the views.
 */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "replay/doubt.h"
#include "sql/rewrite.h"
#include "sql/sql.h"
#include "sql/view.h"

/* Rows are printed this many at a time, once their widths are known. */
#define MEASURED_ROWS 1000

struct query {
	struct view_source source;
	sqlite3 *db;
	sqlite3_stmt *given; /* never run, but it has the names and the types of the columns */
	sqlite3_stmt *statement;
	struct statement_uses uses;
	sqlite3_stmt *minify;
	int nr_columns;
};

/* Lets a statement only read, and notes what it uses. */
static int authorize(void *arg, int action, const char *table, const char *name, const char *db,
		     const char *view)
{
	struct statement_uses *uses = arg;

	switch (action) {
	case SQLITE_READ:
		uses->addresses |= view_column_has_type(table, name, FIELD_ADDR);
		uses->bytes |= view_column_has_type(table, name, FIELD_HEX);
		return SQLITE_OK;
	case SQLITE_FUNCTION:
		*array_push(uses->functions, uses->nr_functions) = xstrdup(name);
		return SQLITE_OK;
	case SQLITE_SELECT:
	case SQLITE_RECURSIVE:
		return SQLITE_OK;
	default:
		return SQLITE_DENY;
	}
}

static int refuse_write(void)
{
	return msg_fail(
		-EINVAL,
		"--sql only reads: give a SELECT on ops, changes, regions, attachments or gaps");
}

static int failed(const struct query *query)
{
	const char *why = sqlite3_errmsg(query->db);

	if (query->source.error)
		return query->source.error;
	if (sqlite3_errcode(query->db) == SQLITE_AUTH || strstr(why, "may not be modified"))
		return refuse_write();
	return msg_fail(-EINVAL, "--sql: %s%s", why,
			strstr(why, "no such table") ?
				" (there are ops, changes, regions, attachments and gaps)" :
			strstr(why, "no such column") ? " ('SELECT * ... LIMIT 1' shows them all)" :
							"");
}

/*
 * SQLite takes a "name" that it cannot find for a string. Rewriting may rename a subquery's column,
 * so that is switched off, unless the statement needs it.
 */
static void insist_on_names(const struct query *query)
{
	sqlite3_stmt *strict = NULL;

	sqlite3_db_config(query->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	if (sqlite3_prepare_v2(query->db, sqlite3_sql(query->given), -1, &strict, NULL))
		sqlite3_db_config(query->db, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
	sqlite3_finalize(strict);
}

static int prepare_to_run(struct query *query)
{
	const char *given = sqlite3_sql(query->given);
	char *sql = query->uses.addresses ? rewrite_for_addresses(given, &query->uses) :
					    xstrdup(given);
	int ret;

	insist_on_names(query);
	ret = sqlite3_prepare_v2(query->db, sql, -1, &query->statement, NULL);
	free(sql);
	if (ret || !query->statement)
		return msg_fail(
			-EINVAL,
			"--sql: cannot tell how this statement uses addresses (%s): put each operand in parentheses, and name each column with AS",
			sqlite3_errmsg(query->db));
	return 0;
}

static int prepare(struct query *query, const char *sql)
{
	/* Table-valued functions declare their columns on first use, which counts as a write. */
	static const char *const setup = "SELECT 1 FROM json_each('1'), json_tree('1')";
	sqlite3_stmt *second = NULL;
	bool alone;

	if (sqlite3_open(":memory:", &query->db) || views_create(query->db, &query->source) ||
	    sqlite3_exec(query->db, setup, NULL, NULL, NULL) ||
	    sqlite3_prepare_v2(query->db, "SELECT json(?)", -1, &query->minify, NULL))
		return failed(query);
	sqlite3_db_config(query->db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
	sqlite3_db_config(query->db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
	sqlite3_set_authorizer(query->db, authorize, &query->uses);

	if (sqlite3_prepare_v2(query->db, sql, -1, &query->given, &sql))
		return failed(query);
	if (!query->given || !sqlite3_stmt_readonly(query->given))
		return refuse_write();
	alone = !sqlite3_prepare_v2(query->db, sql, -1, &second, NULL) && !second;
	sqlite3_finalize(second);
	if (!alone)
		return msg_fail(-EINVAL, "--sql takes one statement: remove what follows the ';'");
	query->nr_columns = sqlite3_column_count(query->given);
	return prepare_to_run(query);
}

/* Returns 1, or 0 after the last row. */
static int step(const struct query *query)
{
	int ret = sqlite3_step(query->statement);

	return ret == SQLITE_ROW ? 1 : ret == SQLITE_DONE ? 0 : failed(query);
}

static bool is_declared(const struct query *query, int column, const char *type)
{
	const char *declared = sqlite3_column_decltype(query->given, column);

	return declared && !strcmp(declared, type);
}

/* A UNION can put any text under a JSON column's name, so the declaration is no proof. */
static void put_nested(const struct query *query, struct json *json, const char *text)
{
	sqlite3_bind_text(query->minify, 1, text_utf8(text), -1, free);
	if (sqlite3_step(query->minify) == SQLITE_ROW)
		json_raw(json, NULL, (const char *)sqlite3_column_text(query->minify, 0));
	else
		json_string(json, NULL, text);
	sqlite3_reset(query->minify);
}

static void put_member(const struct query *query, struct json *json, int column)
{
	sqlite3_stmt *row = query->statement;
	int type = sqlite3_column_type(row, column);
	const char *text;

	json_key(json, sqlite3_column_name(query->given, column));
	if (type == SQLITE_INTEGER) {
		int64_t value = sqlite3_column_int64(row, column);

		if (is_declared(query, column, TYPE_BOOLEAN) && (value == 0 || value == 1))
			json_bool(json, NULL, value);
		else
			json_int(json, NULL, value);
		return;
	}
	text = (const char *)sqlite3_column_text(row, column);
	if (type == SQLITE_BLOB)
		json_hex(json, NULL, text, sqlite3_column_bytes(row, column));
	else if (type == SQLITE_FLOAT && text)
		json_raw(json, NULL, strstr(text, "Inf") ? "null" : text);
	else if (text && is_declared(query, column, TYPE_JSON))
		put_nested(query, json, text);
	else
		json_string(json, NULL, text);
}

/* A reader of JSON would keep only one of two members with the same key. */
static int check_keys(const struct query *query)
{
	for (int i = 0; i < query->nr_columns; i++) {
		const char *name = sqlite3_column_name(query->given, i);
		bool taken = !strcmp(name, "type");

		for (int j = 0; j < i; j++)
			taken |= !strcmp(name, sqlite3_column_name(query->given, j));
		if (taken)
			return msg_fail(-EINVAL, "JSON would have '%s' twice: rename one with AS",
					name);
	}
	return 0;
}

static int print_json(const struct query *query)
{
	int ret = check_keys(query);

	while (!ret) {
		struct json json;

		ret = step(query);
		if (ret <= 0)
			break;
		json_begin(&json, "row");
		for (int i = 0; i < query->nr_columns; i++)
			put_member(query, &json, i);
		ret = json_end(&json);
	}
	return ret;
}

static int print_line(const struct query *query, char **cells, const int *widths)
{
	for (int i = 0; i < query->nr_columns; i++) {
		bool last = i == query->nr_columns - 1;

		text_pad(stdout, cells[i], last ? 0 : widths[i]);
		fputs(last ? "\n" : "  ", stdout);
	}
	return stdout_check();
}

/* Copies the headings or the row at hand to @cells, and returns the end of those. */
static char **measure_line(const struct query *query, bool headings, char **cells, int *widths)
{
	for (int i = 0; i < query->nr_columns; i++) {
		cells[i] = xstrdup(headings ?
					   sqlite3_column_name(query->given, i) :
					   (const char *)sqlite3_column_text(query->statement, i));
		if (widths[i] < text_width(cells[i]))
			widths[i] = text_width(cells[i]);
	}
	return cells + query->nr_columns;
}

static int print_table(const struct query *query)
{
	int *widths = xcalloc(query->nr_columns, sizeof(*widths));
	char **cells = xcalloc(query->nr_columns, (1 + MEASURED_ROWS) * sizeof(*cells));
	char **end = measure_line(query, true, cells, widths);
	int more = 1, ret = 0;

	while (more > 0 && !ret) {
		for (int i = 0; i < MEASURED_ROWS && more > 0; i++) {
			more = step(query);
			if (more > 0)
				end = measure_line(query, false, end, widths);
		}
		for (char **line = cells; line < end && more >= 0; line += query->nr_columns)
			ret = print_line(query, line, widths);
		while (end > cells)
			free(*--end);
	}
	free(cells);
	free(widths);
	return ret ? ret : more;
}

int sql_run(struct replay *replay, const char *sql, bool json)
{
	struct query query = { .source.replay = replay };
	struct question question = QUESTION(ASKS_ALL & ~ASKS_IMAGES);
	int ret = prepare(&query, sql);
	size_t nr_gaps;

	if (!ret)
		ret = json ? print_json(&query) : print_table(&query);
	question.asks |= query.source.read_attachments ? ASKS_ATTACHMENTS : 0;
	if (!ret)
		doubt_report(replay, question);
	store_gaps(replay->store, &nr_gaps);
	if (!ret && nr_gaps)
		msg_warn("rows may be missing: the history has %zu gap%s ('SELECT * FROM gaps')",
			 nr_gaps, text_plural(nr_gaps));
	if (query.source.lacks_symbols)
		msg_warn(NO_SYMBOLS);
	while (query.uses.nr_functions)
		free(query.uses.functions[--query.uses.nr_functions]);
	free(query.uses.functions);
	sqlite3_finalize(query.given);
	sqlite3_finalize(query.statement);
	sqlite3_finalize(query.minify);
	sqlite3_close(query.db);
	return ret;
}
