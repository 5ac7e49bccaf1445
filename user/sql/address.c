// SPDX-License-Identifier: GPL-2.0
/* Comparison and arithmetic for addresses in SQL. */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/span.h"
#include "base/text.h"
#include "sql/address.h"

#define ADDRESS_DIGITS 16

static bool has_address_form(const char *text, int len)
{
	return len == strlen("0x") + ADDRESS_DIGITS && !strncasecmp(text, "0x", strlen("0x"));
}

/* A long double holds all 64 bits. As in ADDR, 16 digits are hex even without "0x". */
static bool read_number(const char *text, int len, long double *value)
{
	char copy[TEXT_NUMBER_MAX] = "0x", *start = copy + strlen("0x"), *end;

	if (!len || len >= (int)(sizeof(copy) - strlen("0x")))
		return false;
	memcpy(start, text, len);
	if (len == ADDRESS_DIGITS && strspn(start, "0123456789abcdefABCDEF") == ADDRESS_DIGITS)
		start = copy;
	*value = strtold(start, &end);
	return !*end && isfinite(*value);
}

uint64_t address_key(const char *text, int len)
{
	long double value;

	return read_number(text, len, &value) && value >= 0 && value <= UINT64_MAX ?
		       (uint64_t)value :
		       0;
}

/* A number that is compared with a column of addresses comes here as text. */
static int collate(void *unused, int len_a, const void *a, int len_b, const void *b)
{
	long double x = 0, y = 0;
	bool has_x, has_y;
	int order;

	/* This is all that a sort needs, and it is much quicker. */
	if (has_address_form(a, len_a) && has_address_form(b, len_b))
		return strncasecmp(a, b, len_a);
	has_x = read_number(a, len_a, &x);
	has_y = read_number(b, len_b, &y);
	if (has_x && has_y)
		return (x > y) - (x < y);
	if (has_x || has_y)
		return has_y - has_x;
	order = memcmp(a, b, MIN(len_a, len_b));
	return order ? order : len_a - len_b;
}

static bool read_address(sqlite3_value *value, uint64_t *addr)
{
	const char *text;
	char *end;

	if (sqlite3_value_type(value) != SQLITE_TEXT)
		return false;
	text = xcheck((char *)sqlite3_value_text(value));
	if (!has_address_form(text, sqlite3_value_bytes(value)))
		return false;
	*addr = strtoull(text, &end, 16);
	return !*end;
}

static void fail(sqlite3_context *result, char *message)
{
	sqlite3_result_error(result, message, -1);
	free(message);
}

static void no_address(sqlite3_context *result, int argc, sqlite3_value **argv)
{
	uint64_t addr;

	if (read_address(argv[1], &addr))
		fail(result,
		     xasprintf(
			     "%s cannot take an address, which is too large for SQLite's numbers: compare it, or subtract another",
			     sqlite3_value_text(argv[0])));
	else
		sqlite3_result_value(result, argv[1]);
}

/* Returns false if there is no exact result. A negative integer has all its high bits set. */
static bool operate(char sign, __int128_t a, __int128_t b, __int128_t *result)
{
	switch (sign) {
	case '+':
		return !__builtin_add_overflow(a, b, result);
	case '-':
		return !__builtin_sub_overflow(a, b, result);
	case '*':
		return !__builtin_mul_overflow(a, b, result);
	case '<':
		return b >= 0 && b < 64 && !__builtin_mul_overflow(a, (__int128_t)1 << b, result);
	case '>':
		if (b < 0 || b >= 64)
			return false;
		*result = a >> b;
		return true;
	case '&':
		*result = a & b;
		return true;
	case '|':
		/* The high bits of a negative mask must not make an address negative. */
		*result = MAX(a, b) > INT64_MAX ? (uint64_t)(a | b) : a | b;
		return true;
	case '~':
		*result = b > INT64_MAX ? (uint64_t)~b : ~b;
		return true;
	default:
		if (!b)
			return false;
		*result = sign == '/' ? a / b : a % b;
		return true;
	}
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

/* SQLite has its own rules for text, fractions and overflow, so it is asked for those results. */
static void ask_sqlite(sqlite3_context *result, const char *sign, sqlite3_value **operands)
{
	sqlite3_stmt *kept = sqlite3_get_auxdata(result, 0), *statement = kept;

	if (!kept) {
		char *sql = xasprintf("SELECT %s %s ?2", *sign == '~' ? "" : "?1", sign);

		sqlite3_prepare_v2(sqlite3_context_db_handle(result), sql, -1, &statement, NULL);
		free(sql);
	}
	if (statement && !sqlite3_bind_value(statement, 1, operands[0]) &&
	    !sqlite3_bind_value(statement, 2, operands[1]) && sqlite3_step(statement) == SQLITE_ROW)
		sqlite3_result_value(result, sqlite3_column_value(statement, 0));
	else
		fail(result, xasprintf("cannot compute '%s'", sign));
	sqlite3_reset(statement);
	if (!kept)
		sqlite3_set_auxdata(result, 0, statement, finalize);
}

static void compute(sqlite3_context *result, int argc, sqlite3_value **argv)
{
	const char *sign = (const char *)sqlite3_value_text(argv[0]);
	bool whole = true, has_address = false;
	__int128_t operands[2], value;

	for (int i = 0; i < 2; i++) {
		int type = sqlite3_value_type(argv[i + 1]);
		uint64_t addr;

		if (type == SQLITE_NULL || !sign)
			return;
		if (read_address(argv[i + 1], &addr)) {
			operands[i] = addr;
			has_address = true;
		} else {
			operands[i] = sqlite3_value_int64(argv[i + 1]);
			whole &= type == SQLITE_INTEGER;
		}
	}
	if (whole && operate(*sign, operands[0], operands[1], &value) && value >= INT64_MIN &&
	    value <= UINT64_MAX) {
		if (value <= INT64_MAX)
			sqlite3_result_int64(result, (sqlite3_int64)value);
		else
			sqlite3_result_text(result, xasprintf(ADDRESS_FORMAT, (uint64_t)value), -1,
					    free);
	} else if (!has_address) {
		ask_sqlite(result, sign, argv + 1);
	} else {
		fail(result, xasprintf("'%s' on an address %s", sign,
				       whole ? "has no result that fits in 64 bits" :
					       "needs a whole number, or another address"));
	}
}

int address_register(sqlite3 *db)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
	int ret = sqlite3_create_collation(db, ADDRESS_COLLATION, SQLITE_UTF8, NULL, collate);

	if (ret)
		return ret;
	ret = sqlite3_create_function(db, COMPUTE_FUNCTION, 3, flags, NULL, compute, NULL, NULL);
	if (ret)
		return ret;
	return sqlite3_create_function(db, NO_ADDRESS_FUNCTION, 2, flags, NULL, no_address, NULL,
				       NULL);
}
