// SPDX-License-Identifier: GPL-2.0
/* Implements SQLite's virtual tables on top of the views, and turns fields into SQL values. */
#include <string.h>

#include <lzma.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sql/address.h"
#include "sql/view.h"

/*
 * A plan tells start_rows() which constraints best_index() has passed on. Each has two
 * characters: 'o' or 't' for the operation or the time, and then '<', '=' or '>'. Or else the
 * plan is 'k' and a column's number, counted from 'A', which is to equal the one value.
 */
#define PLAN_MAX 16

struct keyed {
	uint64_t key;
	size_t order;
	uint64_t handle;
};

struct view_table {
	sqlite3_vtab base;
	const struct view *view;
	struct view_source *source;
};

static const char *const declared_types[] = {
	[FIELD_NUMBER] = "INTEGER",
	[FIELD_BOOLEAN] = TYPE_BOOLEAN,
	[FIELD_ADDR] = ("TEXT COLLATE " ADDRESS_COLLATION),
	[FIELD_TEXT] = "TEXT",
	[FIELD_HEX] = "TEXT",
	[FIELD_TASK] = TYPE_JSON,
	[FIELD_CPUS] = TYPE_JSON,
};

static int declare(sqlite3 *db, const struct fields *columns)
{
	sqlite3_str *text = sqlite3_str_new(db);
	char *sql;
	int ret;

	sqlite3_str_appendall(text, "CREATE TABLE columns(");
	for (size_t i = 0; i < columns->nr; i++)
		sqlite3_str_appendf(text, "\"%w\" %s%c", columns->items[i].name,
				    declared_types[columns->items[i].type],
				    i + 1 < columns->nr ? ',' : ')');
	sql = sqlite3_str_finish(text);
	ret = sql ? sqlite3_declare_vtab(db, sql) : SQLITE_NOMEM;
	sqlite3_free(sql);
	return ret;
}

static int open_table(sqlite3 *db, void *source, int argc, const char *const *argv,
		      sqlite3_vtab **vtab, char **error)
{
	const struct view *view = views;
	struct view_table *table;
	int ret;

	/* The third argument is the table's name. */
	while (view->name && strcmp(view->name, argv[2]) != 0)
		view++;
	if (!view->name)
		return SQLITE_ERROR;
	ret = declare(db, view->columns);
	if (ret)
		return ret;
	table = xcalloc(1, sizeof(*table));
	table->view = view;
	table->source = source;
	*vtab = &table->base;
	return SQLITE_OK;
}

static int close_table(sqlite3_vtab *vtab)
{
	free(vtab);
	return SQLITE_OK;
}

static const char comparisons[UINT8_MAX + 1] = {
	[SQLITE_INDEX_CONSTRAINT_EQ] = '=', [SQLITE_INDEX_CONSTRAINT_GT] = '>',
	[SQLITE_INDEX_CONSTRAINT_GE] = '>', [SQLITE_INDEX_CONSTRAINT_LT] = '<',
	[SQLITE_INDEX_CONSTRAINT_LE] = '<',
};

/* The first constraint that an index of a column's values can serve, or -1. */
static int find_key(const struct view *view, sqlite3_index_info *index)
{
	for (int i = 0; view->has_handles && i < index->nConstraint; i++) {
		const struct sqlite3_index_constraint *constraint = &index->aConstraint[i];
		enum field_type type;

		if (!constraint->usable || constraint->op != SQLITE_INDEX_CONSTRAINT_EQ ||
		    constraint->iColumn < 0)
			continue;
		type = view->columns->items[constraint->iColumn].type;
		if ((type == FIELD_NUMBER || type == FIELD_TEXT || type == FIELD_ADDR) &&
		    !strcasecmp(sqlite3_vtab_collation(index, i),
				type == FIELD_ADDR ? ADDRESS_COLLATION : "BINARY"))
			return i;
	}
	return -1;
}

/* SQLite still checks each constraint, so the filter may be wider than they are. */
static int best_index(sqlite3_vtab *vtab, sqlite3_index_info *index)
{
	const struct view *view = ((const struct view_table *)vtab)->view;
	char plan[PLAN_MAX + 1] = {};
	int len = 0, key;

	index->estimatedCost = view->op_column < 0 ? 1e6 : 1e7;
	for (int i = 0; i < index->nConstraint && len < PLAN_MAX; i++) {
		const struct sqlite3_index_constraint *constraint = &index->aConstraint[i];
		int column = constraint->iColumn;
		char how = comparisons[constraint->op];

		if (!constraint->usable || !how || column < 0 ||
		    (column != view->op_column && column != view->time_column))
			continue;
		plan[len++] = column == view->op_column ? 'o' : 't';
		plan[len++] = how;
		index->aConstraintUsage[i].argvIndex = len / 2;
		index->estimatedCost /= how == '=' ? 1e6 : 4;
	}
	key = len ? -1 : find_key(view, index);
	if (key >= 0) {
		plan[0] = 'k';
		plan[1] = (char)('A' + index->aConstraint[key].iColumn);
		index->aConstraintUsage[key].argvIndex = 1;
		index->estimatedCost /= 1e4;
	}
	index->estimatedRows = (sqlite3_int64)index->estimatedCost + 1;
	index->idxNum = (int)(index->colUsed & INT32_MAX);
	index->idxStr = sqlite3_mprintf("%s", plan);
	index->needToFreeIdxStr = 1;
	return index->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_rows(sqlite3_vtab *vtab, sqlite3_vtab_cursor **cursor)
{
	struct rows *rows = xcalloc(1, sizeof(*rows));

	rows->view = ((struct view_table *)vtab)->view;
	rows->source = ((struct view_table *)vtab)->source;
	*cursor = &rows->base;
	return SQLITE_OK;
}

static int close_rows(sqlite3_vtab_cursor *cursor)
{
	struct rows *rows = (struct rows *)cursor;

	bytes_free(&rows->page);
	bytes_free(&rows->pool);
	free(rows->keyed);
	free(rows);
	return SQLITE_OK;
}

static int result_of(struct rows *rows, int ret)
{
	if (ret >= 0)
		return SQLITE_OK;
	rows->source->error = ret;
	return SQLITE_ABORT;
}

static int next_page(struct rows *rows)
{
	rows->source->reader = NULL;
	rows->at = 0;
	rows->nr = 0;
	rows->more = false;
	rows->page.size = 0;
	rows->pool.size = 0;
	return result_of(rows, rows->view->fill(rows));
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
	struct rows *rows = (struct rows *)cursor;

	rows->source->reader = NULL;
	return ++rows->at == rows->nr && rows->more ? next_page(rows) : SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *cursor)
{
	const struct rows *rows = (const struct rows *)cursor;

	return rows->at >= rows->nr;
}

/* Scans share one row, as the store lends only one operation at a time. */
static int read_row(struct rows *rows)
{
	struct view_source *source = rows->source;

	if (source->reader == rows)
		return SQLITE_OK;
	source->reader = rows;
	return result_of(rows, rows->view->read(rows, &source->row));
}

/* Returns the value of a field that is neither null nor an integer, as text to be freed. */
static char *field_text(const struct field *field)
{
	char *text;
	struct json json;
	size_t size;

	switch (field->type) {
	case FIELD_TEXT:
		return text_utf8(field->data);
	case FIELD_ADDR:
		return xasprintf(ADDRESS_FORMAT, field->number);
	case FIELD_HEX:
		text = xcalloc(2 * field->number + 1, 1);
		for (size_t i = 0; i < field->number; i++)
			text_hex_digits(text + 2 * i, ((const uint8_t *)field->data)[i], 2);
		return text;
	default:
		json = (struct json){ .out = xcheck(open_memstream(&text, &size)) };
		field_json(&json, NULL, field);
		json_flush(&json);
		return xcheck(fclose(json.out) ? NULL : text);
	}
}

static uint64_t hash_text(const char *text)
{
	return lzma_crc64((const uint8_t *)text, strlen(text), 0);
}

static int by_key(const void *left, const void *right)
{
	const struct keyed *a = left, *b = right;

	return compare_u64(a->key, b->key) ?: compare_u64(a->order, b->order);
}

static int make_index(struct rows *rows, int number)
{
	const struct field *field = &rows->source->row.fields.items[number];
	int ret;

	rows->nr_keyed = 0;
	rows->keyed_column = number + 1;
	for (ret = next_page(rows); !ret && !at_end(&rows->base); ret = next_row(&rows->base)) {
		struct keyed keyed = { .order = rows->nr_keyed };
		char *text;

		ret = read_row(rows);
		if (ret)
			break;
		if (field_is_null(field))
			continue;
		text = field->type == FIELD_TEXT ? field_text(field) : NULL;
		keyed.key = text ? hash_text(text) : field->number;
		keyed.handle = ((const uint64_t *)rows->page.data)[rows->at];
		*array_push(rows->keyed, rows->nr_keyed) = keyed;
		free(text);
	}
	array_sort(rows->keyed, rows->nr_keyed, by_key);
	return ret;
}

/* Makes the page those rows whose column @number may equal @value. */
static int look_up(struct rows *rows, int number, sqlite3_value *value)
{
	int ret, type = sqlite3_value_type(value);
	enum field_type wanted = rows->view->columns->items[number].type;
	uint64_t key;
	size_t at;

	/* SQLite has rules of its own for values of different types. */
	if (type != (wanted == FIELD_NUMBER ? SQLITE_INTEGER : SQLITE_TEXT))
		return next_page(rows);
	if (wanted == FIELD_NUMBER)
		key = sqlite3_value_int64(value);
	else if (wanted == FIELD_TEXT)
		key = hash_text((const char *)sqlite3_value_text(value));
	else
		key = address_key((const char *)sqlite3_value_text(value),
				  sqlite3_value_bytes(value));

	ret = rows->keyed_column == number + 1 ? SQLITE_OK : make_index(rows, number);
	rows->source->reader = NULL;
	rows->at = rows->nr = rows->page.size = 0;
	rows->more = false;
	at = bisect(i, rows->nr_keyed, rows->keyed[i].key < key);
	for (; at < rows->nr_keyed && rows->keyed[at].key == key; at++, rows->nr++)
		put_raw(&rows->page, &rows->keyed[at].handle, sizeof(uint64_t));
	return ret;
}

static int start_rows(sqlite3_vtab_cursor *cursor, int columns, const char *plan, int argc,
		      sqlite3_value **argv)
{
	struct rows *rows = (struct rows *)cursor;

	rows->columns = columns;
	rows->filter = STORE_FILTER_ALL;
	for (int i = 0; i < argc; i++) {
		/* Nothing compares with NULL. */
		if (sqlite3_value_type(argv[i]) == SQLITE_NULL) {
			rows->at = rows->nr = 0;
			return SQLITE_OK;
		}
	}
	/* One scan costs less than making an index. */
	if (*plan == 'k')
		return rows->starts++ ? look_up(rows, plan[1] - 'A', argv[0]) : next_page(rows);
	for (int i = 0; i < argc; i++, plan += 2) {
		struct span *span = plan[0] == 'o' ? &rows->filter.op : &rows->filter.time;
		uint64_t value;

		if (sqlite3_value_type(argv[i]) != SQLITE_INTEGER)
			continue;
		value = sqlite3_value_int64(argv[i]);
		if (value > INT64_MAX)
			continue;
		if (plan[1] != '<' && value > span->first)
			span->first = value;
		if (plan[1] != '>' && value < span->last)
			span->last = value;
	}
	return next_page(rows);
}

static int column(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int number)
{
	struct rows *rows = (struct rows *)cursor;
	const struct field *field = &rows->source->row.fields.items[number];
	int ret = read_row(rows);

	if (ret || field_is_null(field))
		return ret;
	if (field->type == FIELD_NUMBER || field->type == FIELD_BOOLEAN)
		sqlite3_result_int64(result, (sqlite3_int64)field->number);
	else
		sqlite3_result_text(result, field_text(field), -1, free);
	return SQLITE_OK;
}

/* SQLite uses the row id to drop duplicates when it joins the scans of an OR. */
static int rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
	struct rows *rows = (struct rows *)cursor;
	int ret = read_row(rows);

	*id = (sqlite3_int64)rows->source->row.id;
	return ret;
}

static const sqlite3_module module = {
	.xCreate = open_table,
	.xConnect = open_table,
	.xBestIndex = best_index,
	.xDisconnect = close_table,
	.xDestroy = close_table,
	.xOpen = open_rows,
	.xClose = close_rows,
	.xFilter = start_rows,
	.xNext = next_row,
	.xEof = at_end,
	.xColumn = column,
	.xRowid = rowid,
};

bool view_column_has_type(const char *name, const char *column, enum field_type type)
{
	for (const struct view *view = views; view->name; view++) {
		if (strcmp(view->name, name) != 0)
			continue;
		for (size_t i = 0; i < view->columns->nr; i++)
			if (!strcmp(view->columns->items[i].name, column))
				return view->columns->items[i].type == type;
	}
	return false;
}

int views_create(sqlite3 *db, struct view_source *source)
{
	int ret = address_register(db);

	views_describe();
	if (!ret)
		ret = sqlite3_create_module(db, "ktext", &module, source);
	for (const struct view *view = views; view->name && !ret; view++) {
		char *sql = xasprintf("CREATE VIRTUAL TABLE %s USING ktext", view->name);

		ret = sqlite3_exec(db, sql, NULL, NULL, NULL);
		free(sql);
	}
	return ret;
}
