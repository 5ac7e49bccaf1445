/* SPDX-License-Identifier: GPL-2.0 */
/* Text for people: names that cannot act on a terminal, colour, times. */
#ifndef KTEXT_BASE_TEXT_H
#define KTEXT_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/wall.h"

#define ELLIPSIS "\u2026"

/*
 * Prints a name from the kernel or a file, with each byte of a control character
 * or of invalid UTF-8 as \xNN, and NULL as "-". Returns the characters printed,
 * or only counts them if @out is NULL.
 */
int text_put(FILE *out, const char *string);
/* Does the same, and then adds spaces up to @width. */
int text_pad(FILE *out, const char *string, int width);
/* Prints @nr spaces, or none if @nr is negative, and returns how many it printed. */
int text_spaces(FILE *out, int nr);
/* Formats a line and prints it with text_put(). Only a newline that ends @format is kept. */
int text_printf(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* What text_put() would return. */
int text_width(const char *string);

/*
 * A copy, to be freed, with each byte of invalid UTF-8 as \xNN: the value that
 * a reader of our JSON gets. NULL gives NULL.
 */
char *text_utf8(const char *string);
/* The length of the UTF-8 character that starts @string, or 0 if it is invalid. */
int text_utf8_len(const char *string);

/* Writes the low @digits hex digits of @value, with no terminator, and returns their end. */
char *text_hex_digits(char *at, uint64_t value, int digits);
/* Prints two hex digits a byte, with nothing between. */
void text_hex(FILE *out, const void *bytes, size_t len);

/*
 * Writes @value in decimal, with at least @digits digits, and returns the place of
 * the terminator. snprintf() would take most of the time of a long listing.
 */
char *text_digits(char *at, uint64_t value, int digits);

/* These fill and return @buf. UNKNOWN gives "?". */
#define TEXT_NUMBER_MAX 32
char *text_number(char buf[TEXT_NUMBER_MAX], uint64_t value);
char *text_time(char buf[TEXT_NUMBER_MAX], uint64_t ns); /* 812.304112 */
char *text_duration(char buf[TEXT_NUMBER_MAX], uint64_t ns); /* 410us, 1.5ms, 88ms */
char *text_size(char buf[TEXT_NUMBER_MAX], uint64_t bytes); /* 131 B, 8.0 MiB */

/* After both of these, text_time() gives local dates. The clock is that of the history. */
void text_use_dates(void);
void text_set_wall_clock(const struct wall_clock *clock);
/* Call this before @clock goes. */
void text_drop_wall_clock(const struct wall_clock *clock);
/* The width of a column of times. */
int text_time_width(void);

/* Like text_put(), but if @string is wider than @width, an ellipsis replaces its middle. */
int text_put_within(FILE *out, const char *string, int width);

/* Keeps in @best the candidate that @word is most likely a mistake for. Start with a zeroed one. */
struct suggestion {
	const char *text; /* NULL if none is close */
	size_t distance;
};

void text_suggest(struct suggestion *best, const char *word, size_t len, const char *candidate);

/* The ending of a plural noun. */
const char *text_plural(uint64_t count);

enum color {
	COLOR_RESET,
	COLOR_BOLD,
	COLOR_DIM,
	COLOR_RED,
	COLOR_GREEN,
	COLOR_YELLOW,
	COLOR_MAGENTA,
	COLOR_CYAN,
};

void color_enable(bool enable);
/* The escape sequence, or "" if standard output is not coloured. */
const char *color(enum color which);
/* Prints that to stdout. */
void color_set(enum color which);

/* Returns what follows @prefix in @text, or NULL if it does not start with that. */
static inline const char *text_after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* Whether the @len bytes at @word are, in either case, in a @list such as " one two ". */
static inline bool word_is_listed(const char *list, const char *word, size_t len)
{
	for (; list[1]; list = strchr(list + 1, ' '))
		if (!strncasecmp(list + 1, word, len) && list[len + 1] == ' ')
			return true;
	return false;
}

#endif
