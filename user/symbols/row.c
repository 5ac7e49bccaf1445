// SPDX-License-Identifier: GPL-2.0
/*
 * A row has no time only if nothing in it could be one. A field whose name says that it is the
 * time must be readable, and then the other fields do not matter. Without such a name, each field
 * that starts like a number counts, and there must be at most one.
 */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "symbols/row.h"

#define BLANKS " \t"
#define QUOTES "\"'`"
#define WORD_ENDS BLANKS QUOTES ",(){}<>="
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* This takes the place of the address, so that its digits are not looked at. */
#define ADDRESS_MARK '\1'

#define TIME_NAMES " time timestamp stamp ts t when at date datetime uptime monotonic "
#define OTHER_NAMES \
	" pid tid tgid cpu id count samples period size len line addr address ip rip pc "

/* The fields that could be the time, and what the last of them reads as. */
struct candidates {
	unsigned int nr;
	struct when when;
	const char *problem;
};

struct row {
	char separator; /* 0 if only blanks divide it */
	struct candidates named, unnamed;
};

/* Reads a name such as "pid", "time_ns" or "Time (ms)", word by word. */
static struct column column_named(const char *name, const char *end)
{
	struct column column = { COLUMN_UNNAMED };

	while (name < end) {
		size_t len = strspn(name, LETTERS "\xc2\xb5");
		uint64_t unit;

		if (!len) {
			name++;
			continue;
		}
		/* A minute or a day is more likely one part of a date than a time since boot. */
		if (when_take_unit(name, &unit) && unit <= NSEC_PER_SEC)
			column = (struct column){ COLUMN_TIME, unit };
		else if (word_is_listed(TIME_NAMES, name, len))
			column.kind = COLUMN_TIME;
		else if (column.kind != COLUMN_TIME && word_is_listed(OTHER_NAMES, name, len))
			column.kind = COLUMN_OTHER;
		else if (column.kind == COLUMN_UNNAMED)
			column.kind = COLUMN_UNKNOWN;
		name += len;
	}
	return column;
}

static char separator_of(const char *line)
{
	for (const char *separator = ";\t|,"; *separator; separator++)
		if (strchr(line, *separator))
			return *separator;
	return 0;
}

static char *cell_end(const char *cell, char separator)
{
	for (bool quoted = false; *cell && (quoted || *cell != separator); cell++)
		quoted ^= *cell == '"';
	return (char *)cell;
}

static bool ends_word(char c)
{
	return !c || strchr(WORD_ENDS, c);
}

/* Reads the time that starts at @text, which may have several words. Returns its end, or NULL. */
static const char *take_time(const char *text, uint64_t unit_ns, struct when *when)
{
	const char *end = when_take_date(text, when);
	char word[64];

	if (end && ends_word(*end))
		return end;
	*when = (struct when){ WHEN_MONOTONIC };
	end = when_take_amount(text, unit_ns ?: NSEC_PER_SEC, &when->value);
	if (end && ends_word(*end)) {
		if (strncasecmp(end, " ago", strlen(" ago")) != 0)
			return end;
		when->kind = WHEN_BEFORE_END;
		return end + strlen(" ago");
	}
	end = text + strcspn(text, WORD_ENDS);
	if ((size_t)(end - text) >= sizeof(word))
		return NULL;
	*(char *)mempcpy(word, text, end - text) = '\0';
	return when_parse(word, when) ? end : NULL;
}

bool row_read_heading(const char *line, struct row_heading *heading)
{
	struct row_heading found = { separator_of(line) };
	const char *rest;
	struct when when;

	if (!found.separator || strpbrk(line, "=:+"))
		return false;
	/* "end,schedule" is WHEN and ADDR. */
	rest = take_time(line, 0, &when);
	if (rest && *rest == found.separator && !strchr(rest + 1, found.separator))
		return false;
	for (size_t i = 0; *line; i++) {
		const char *end = cell_end(line, found.separator);

		if (isdigit((unsigned char)line[strspn(line, " -@[" QUOTES)]))
			return false;
		if (i < ROW_COLUMNS_MAX) {
			found.columns[i] = column_named(line, end);
			found.has_time |= found.columns[i].kind == COLUMN_TIME;
		}
		line = end + !!*end;
	}
	*heading = found;
	return true;
}

/* Returns the value in "name=value" or "name": value, or NULL if @word starts no such pair. */
static const char *take_name(const char *word, struct column *column)
{
	const char *end = word + strspn(word, LETTERS DIGITS "_");
	const char *sign = end + strspn(end, BLANKS QUOTES);

	if (!isalpha((unsigned char)*word) || (*sign != '=' && *sign != ':') ||
	    !strncasecmp(word, "op:", strlen("op:")))
		return NULL;
	*column = column_named(word, end);
	return sign + 1 + strspn(sign + 1, BLANKS QUOTES);
}

bool row_names_time(const char *line)
{
	struct column column;

	return take_name(line, &column) && column.kind == COLUMN_TIME;
}

static bool is_whole_number(const char *word)
{
	size_t len = strspn(word, DIGITS);

	return len && ends_word(word[len]);
}

static const char *why_unreadable(const char *word)
{
	const char *end = word + strspn(word, DIGITS ".");

	if (!*word)
		return "its time is empty";
	if (end > word && tolower((unsigned char)*end) == 'e' && strspn(end + 1, "+-" DIGITS))
		return "its time has an exponent, and may have lost digits: write it out in full";
	if (*word == ',')
		return "the comma in its time may divide thousands: write a decimal point";
	if (is_whole_number(word))
		return "its time is too large for seconds: add the unit, as in 812304112000ns";
	return "its time cannot be read: give " WHEN_FORMS;
}

/* An address, a percentage or a label is no time, even if it has digits. */
static bool could_be_time(const char *word)
{
	size_t len = strcspn(word, WORD_ENDS);
	const char *start = word + strspn(word, "+-~@.[");
	struct when when;

	if (!strncasecmp(word, "op:", strlen("op:")) || when_take_date(word, &when))
		return true;
	return isdigit((unsigned char)*start) && strncasecmp(start, "0x", 2) != 0 &&
	       !(len == 16 && *word == '0') && word[len - 1] != '%';
}

/* Counts the field at @word as a candidate, and returns its end. */
static const char *add_candidate(struct row *row, const char *word, struct column column)
{
	struct candidates *list = column.kind == COLUMN_TIME ? &row->named : &row->unnamed;
	const char *end = take_time(word, column.unit_ns, &list->when);

	list->nr++;
	if (!end) {
		list->problem = why_unreadable(word);
		return word + strcspn(word, WORD_ENDS);
	}
	if (column.kind == COLUMN_UNKNOWN && is_whole_number(word))
		list->problem = "a number in it may be the time: call that field 'time', or cut it";
	return end;
}

/* Among words, a whole number is the time only where the form "WHEN ADDR" puts it. */
static const char *read_word(struct row *row, const char *cell, const char *word)
{
	bool first = word == cell;
	const char *end = word + strcspn(word, WORD_ENDS), *value;
	bool after_address = !*end && word - cell > 1 && word[-2] == ADDRESS_MARK;
	struct column column = { COLUMN_UNNAMED };
	struct when when;

	/* A module's name, and perhaps its build ID. */
	if (*word == '[' && isalpha((unsigned char)word[1]) && strchr(word, ']'))
		return strchr(word, ']') + 1;
	value = take_name(word, &column);
	if (value && *value != ADDRESS_MARK &&
	    (column.kind == COLUMN_TIME || (column.kind == COLUMN_UNKNOWN && could_be_time(value))))
		return add_candidate(row, value, column);
	if (value)
		return value + strcspn(value, WORD_ENDS);
	/* "start" and "end" are also names of functions, so they count only where a WHEN would be. */
	if (!could_be_time(word) && !((first || after_address) && take_time(word, 0, &when)))
		return end;
	value = add_candidate(row, word, column);
	if (is_whole_number(word) && value == end && !row->unnamed.problem &&
	    !(first && end[strspn(end, BLANKS)] == ADDRESS_MARK))
		row->unnamed.problem =
			"a number in it may be the time: write the line as WHEN ADDR";
	return value;
}

/* Makes a decimal comma a point, unless it may as well divide thousands. */
static void mend_comma(const struct row *row, char *cell)
{
	char *comma = cell + strspn(cell, DIGITS);

	if (comma > cell && *comma == ',' &&
	    (row->separator == ';' || strspn(comma + 1, DIGITS) != 3))
		*comma = '.';
}

static void read_cell(struct row *row, char *cell, struct column column)
{
	struct when when;
	const char *end;

	cell += strspn(cell, BLANKS QUOTES);
	if (*cell == ADDRESS_MARK && !cell[strspn(cell, (char[]){ ADDRESS_MARK, '\0' })])
		return;
	mend_comma(row, cell);
	end = take_time(cell, column.unit_ns, &when);
	if (end && !end[strspn(end, BLANKS QUOTES)]) {
		if (column.kind != COLUMN_OTHER)
			add_candidate(row, cell, column);
	} else if (column.kind == COLUMN_TIME) {
		row->named.nr++;
		row->named.problem = why_unreadable(end ? end : cell);
	} else if (column.kind != COLUMN_OTHER) {
		for (end = cell + strspn(cell, WORD_ENDS); *end; end += strspn(end, WORD_ENDS))
			end = read_word(row, cell, end);
	}
}

const char *row_find_time(char *text, char *addr, size_t len, const struct row_heading *heading,
			  struct when *when, bool *found)
{
	const struct candidates *best;
	struct row row = {};
	bool headed, hollow = false;

	memset(addr, ADDRESS_MARK, len);
	headed = heading->separator && strchr(text, heading->separator);
	row.separator = headed ? heading->separator : separator_of(text);
	for (size_t i = 0; text; i++) {
		char *end = cell_end(text, row.separator), *next = *end ? end + 1 : NULL;

		*end = '\0';
		hollow |= !text[strspn(text, BLANKS QUOTES)] && row.separator != '|';
		read_cell(&row, text,
			  headed && i < ROW_COLUMNS_MAX ? heading->columns[i] : (struct column){});
		text = next;
	}

	best = row.named.nr ? &row.named : &row.unnamed;
	*found = best->nr;
	*when = best->when;
	if (best->nr > 1)
		return "more than one of its fields could be the time, or a comma splits it: keep one, with a decimal point";
	if (!best->nr && (headed ? heading->has_time : hollow))
		return "its time is empty";
	return best->problem;
}
