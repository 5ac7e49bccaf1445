// SPDX-License-Identifier: GPL-2.0
/* Escapes names for a terminal, and formats numbers, times and sizes for people. */
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"

/* No command, option or choice is longer. */
#define WORD_MAX 32

static bool colored, dates;
static const struct wall_clock *wall;

/* RFC 3629 rules out surrogates, what lies beyond U+10FFFF, and any form but the shortest. */
int text_utf8_len(const char *string)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *s = (const unsigned char *)string;
	int len = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
	uint32_t code = s[0] & 0x7f >> len;

	if (s[0] < 0x80)
		return 1;
	if (s[0] < 0xc2 || s[0] > 0xf4)
		return 0;
	for (int i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	return code < least[len] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : len;
}

/* C0 and C1 controls, and the characters that break or reorder a line. */
static bool is_control(const unsigned char *s, int len)
{
	if (len == 1)
		return s[0] < 0x20 || s[0] == 0x7f;
	if (len == 2)
		return s[0] == 0xc2 && s[1] < 0xa0;
	if (s[0] != 0xe2)
		return false;
	return (s[1] == 0x80 && s[2] >= 0xa8 && s[2] <= 0xae) ||
	       (s[1] == 0x81 && s[2] >= 0xa6 && s[2] <= 0xa9);
}

int text_put(FILE *out, const char *string)
{
	const unsigned char *s = (const unsigned char *)(string ?: "-");
	int width = 0;

	/* Nearly every name is printable ASCII throughout. */
	while (s[width] >= ' ' && s[width] <= '~')
		width++;
	if (out)
		fwrite_unlocked(s, 1, width, out);
	for (s += width; *s;) {
		int len = *s < 0x80 ? 1 : text_utf8_len((const char *)s);

		if (!len || is_control(s, len)) {
			if (out)
				fprintf(out, "\\x%02x", *s);
			width += 4;
			s++;
			continue;
		}
		for (int i = 0; out && i < len; i++)
			putc_unlocked(s[i], out);
		width++;
		s += len;
	}
	return width;
}

int text_width(const char *string)
{
	return text_put(NULL, string);
}

int text_spaces(FILE *out, int nr)
{
	int printed = 0;

	for (; printed < nr; printed++)
		putc_unlocked(' ', out);
	return printed;
}

int text_pad(FILE *out, const char *string, int width)
{
	int printed = text_put(out, string);

	return printed + text_spaces(out, width - printed);
}

int text_printf(FILE *out, const char *format, ...)
{
	bool newline = *format && format[strlen(format) - 1] == '\n';
	va_list args;
	char *line;
	int len;

	va_start(args, format);
	len = vasprintf(&line, format, args);
	va_end(args);
	xcheck(len < 0 ? NULL : line);
	if (newline)
		line[len - 1] = '\0';
	len = text_put(out, line);
	if (newline)
		putc_unlocked('\n', out);
	free(line);
	return len;
}

char *text_utf8(const char *string)
{
	char *copy, *end;

	if (!string)
		return NULL;
	copy = xmalloc(4 * strlen(string) + 1);
	for (end = copy; *string;) {
		int len = text_utf8_len(string);

		if (len)
			end = mempcpy(end, string, len);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*string);
		string += len ?: 1;
	}
	*end = '\0';
	return xreallocarray(copy, end - copy + 1, 1);
}

static const char hex_digits[] = "0123456789abcdef";

char *text_hex_digits(char *at, uint64_t value, int digits)
{
	for (int i = digits; i--; value >>= 4)
		at[i] = hex_digits[value & 15];
	return at + digits;
}

void text_hex(FILE *out, const void *bytes, size_t len)
{
	const unsigned char *byte = bytes;

	for (size_t i = 0; i < len; i++) {
		putc_unlocked(hex_digits[byte[i] >> 4], out);
		putc_unlocked(hex_digits[byte[i] & 15], out);
	}
}

char *text_digits(char *at, uint64_t value, int digits)
{
	char buf[TEXT_NUMBER_MAX], *end = buf + sizeof(buf), *first = end;

	for (; value; value /= 10)
		*--first = (char)('0' + value % 10);
	while (end - first < digits)
		*--first = '0';
	at = mempcpy(at, first, end - first);
	*at = '\0';
	return at;
}

char *text_number(char buf[TEXT_NUMBER_MAX], uint64_t value)
{
	if (value == UNKNOWN)
		return memcpy(buf, "?", sizeof("?"));
	text_digits(buf, value, 1);
	return buf;
}

char *text_time(char buf[TEXT_NUMBER_MAX], uint64_t ns)
{
	uint64_t shown = dates && wall ? wall_date(wall, ns) : ns;
	time_t seconds = (time_t)(shown / 1000000000);
	struct tm tm;
	char *end;

	if (ns == UNKNOWN)
		return text_number(buf, ns);
	if (dates && localtime_r(&seconds, &tm))
		end = buf + strftime(buf, TEXT_NUMBER_MAX - sizeof(".123456"), "%F %T", &tm);
	else
		end = text_digits(buf, seconds, 1);
	text_digits(stpcpy(end, "."), shown % 1000000000 / 1000, 6);
	return buf;
}

void text_use_dates(void)
{
	dates = true;
}

void text_set_wall_clock(const struct wall_clock *clock)
{
	wall = clock;
}

void text_drop_wall_clock(const struct wall_clock *clock)
{
	if (wall == clock)
		wall = NULL;
}

int text_time_width(void)
{
	return dates ? sizeof("2026-01-31 14:05:00.123456") - 1 : 12;
}

static uint64_t divide_rounded(uint64_t value, uint64_t by)
{
	return value / by + (value % by >= by - by / 2);
}

char *text_duration(char buf[TEXT_NUMBER_MAX], uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	uint64_t scale = 1, tenths;
	size_t unit = 0;
	char *end;

	if (ns == UNKNOWN)
		return text_number(buf, ns);
	for (; divide_rounded(ns, scale) >= 1000 && unit < ARRAY_SIZE(units) - 1; unit++)
		scale *= 1000;
	tenths = unit ? divide_rounded(ns, scale / 10) : UINT64_MAX;
	if (tenths < 100)
		end = text_digits(stpcpy(text_digits(buf, tenths / 10, 1), "."), tenths % 10, 1);
	else
		end = text_digits(buf, divide_rounded(ns, scale), 1);
	stpcpy(end, units[unit]);
	return buf;
}

char *text_size(char buf[TEXT_NUMBER_MAX], uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1024 && unit < ARRAY_SIZE(units) - 1; unit++)
		value /= 1024;
	if (bytes == UNKNOWN)
		snprintf(buf, TEXT_NUMBER_MAX, "?");
	else
		snprintf(buf, TEXT_NUMBER_MAX, "%.*f %s", unit > 0, value, units[unit]);
	return buf;
}

int text_put_within(FILE *out, const char *string, int width)
{
	const char *head = string, *tail;
	char *cut;

	if (!string || text_width(string) <= width || width < 3)
		return text_put(out, string);
	/* Escapes are wider than their bytes, so such a name may still be too wide. */
	for (int i = 0; *head && i < width / 2; i++)
		head += text_utf8_len(head) ?: 1;
	for (tail = head; text_width(tail) > (width - 1) / 2;)
		tail += text_utf8_len(tail) ?: 1;
	cut = xasprintf("%.*s" ELLIPSIS "%s", (int)(head - string), string, tail);
	width = text_put(out, cut);
	free(cut);
	return width;
}

/* Counts the letters to add, drop, change or swap with a neighbour. */
static size_t edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	size_t cost[WORD_MAX + 1][WORD_MAX + 1];

	for (size_t i = 0; i <= a_len; i++) {
		for (size_t j = 0; j <= b_len; j++) {
			size_t least = i && j ? cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]) : i + j;

			if (i && j)
				least = MIN(least, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[a_len][b_len];
}

void text_suggest(struct suggestion *best, const char *word, size_t len, const char *candidate)
{
	size_t distance;

	if (len > WORD_MAX || strlen(candidate) > WORD_MAX)
		return;
	distance = edit_distance(word, len, candidate, strlen(candidate));
	if (len >= 3 && !strncmp(word, candidate, len))
		distance = 1;
	if (distance <= (len > 4 ? 2U : 1U) && (!best->text || distance < best->distance))
		*best = (struct suggestion){ candidate, distance };
}

const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void color_enable(bool enable)
{
	colored = enable;
}

const char *color(enum color which)
{
	static const char *const sequences[] = {
		[COLOR_RESET] = "\033[0m",    [COLOR_BOLD] = "\033[1m",
		[COLOR_DIM] = "\033[2m",      [COLOR_RED] = "\033[31m",
		[COLOR_GREEN] = "\033[32m",   [COLOR_YELLOW] = "\033[33m",
		[COLOR_MAGENTA] = "\033[35m", [COLOR_CYAN] = "\033[36m",
	};

	return colored ? sequences[which] : "";
}

void color_set(enum color which)
{
	if (colored)
		fputs(color(which), stdout);
}
