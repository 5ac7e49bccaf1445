// SPDX-License-Identifier: GPL-2.0
/* Parses moments and durations. All arithmetic is in whole nanoseconds, so nothing is rounded. */
#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/span.h"
#include "base/when.h"

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Each take_*() moves @text past what it has read. */
static bool take_char(const char **text, const char *any_of)
{
	if (!**text || !strchr(any_of, **text))
		return false;
	++*text;
	return true;
}

static bool take_number(const char **text, uint64_t *number)
{
	if (!is_digit(**text))
		return false;
	for (*number = 0; is_digit(**text); ++*text) {
		int digit = **text - '0';

		if (*number > (uint64_t)(INT64_MAX - digit) / 10)
			return false;
		*number = *number * 10 + digit;
	}
	return true;
}

static bool take_field(const char **text, int digits, int max, int *field)
{
	for (*field = 0; digits--; ++*text) {
		if (!is_digit(**text))
			return false;
		*field = *field * 10 + (**text - '0');
	}
	return *field <= max;
}

/* Returns the digits after a decimal point in billionths, or 0 if there are none. */
static uint64_t take_fraction(const char **text)
{
	uint64_t fraction = 0, weight = NSEC_PER_SEC;

	if (**text != '.' || !is_digit((*text)[1]))
		return 0;
	for (++*text; is_digit(**text); ++*text) {
		weight /= 10;
		fraction += weight * (**text - '0');
	}
	return fraction;
}

static bool scale(uint64_t whole, uint64_t fraction, uint64_t unit, uint64_t *ns)
{
	if (whole >= INT64_MAX / unit)
		return false;
	*ns = whole * unit + (unit >= NSEC_PER_SEC ? fraction * (unit / NSEC_PER_SEC) :
						     fraction * unit / NSEC_PER_SEC);
	return true;
}

bool duration_parse(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", NSEC_PER_SEC },
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC },
		{ "d", 86400 * NSEC_PER_SEC },
	};
	uint64_t whole, fraction;

	if (!take_number(&text, &whole))
		return false;
	fraction = take_fraction(&text);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(text, units[i].name))
			return scale(whole, fraction, units[i].ns, ns);
	}
	return false;
}

/* Z, UTC, +02, +0200 or +02:00, as seconds east of Greenwich. */
static bool parse_zone(const char *text, int *east)
{
	int sign = *text == '-' ? -1 : 1, hours, minutes = 0;

	*east = 0;
	if (!strcasecmp(text, "Z") || !strcmp(text, "UTC"))
		return true;
	if (!take_char(&text, "+-") || !take_field(&text, 2, 23, &hours))
		return false;
	if ((take_char(&text, ":") || *text) && !take_field(&text, 2, 59, &minutes))
		return false;
	*east = sign * (hours * 3600 + minutes * 60);
	return !*text;
}

/* libc moves a time that does not exist, such as 30 February. This gives -1 for it instead. */
static time_t seconds_of(time_t (*convert)(struct tm *), struct tm asked, int is_dst)
{
	struct tm tm = asked;
	time_t seconds;

	tm.tm_isdst = is_dst;
	seconds = convert(&tm);
	if (tm.tm_mon != asked.tm_mon || tm.tm_hour != asked.tm_hour || tm.tm_min != asked.tm_min)
		return -1;
	return seconds;
}

static bool parse_date(const char *text, struct when *when)
{
	time_t seconds, summer, winter;
	uint64_t fraction = 0;
	struct tm tm = {};
	int east;

	if (!take_field(&text, 4, 9999, &tm.tm_year) || !take_char(&text, "-") ||
	    !take_field(&text, 2, 12, &tm.tm_mon) || !take_char(&text, "-") ||
	    !take_field(&text, 2, 31, &tm.tm_mday))
		return false;
	if (*text && (!take_char(&text, " Tt") || !take_field(&text, 2, 23, &tm.tm_hour) ||
		      !take_char(&text, ":") || !take_field(&text, 2, 59, &tm.tm_min)))
		return false;
	if (take_char(&text, ":")) {
		if (!take_field(&text, 2, 59, &tm.tm_sec))
			return false;
		fraction = take_fraction(&text);
	}
	tm.tm_year -= 1900;
	tm.tm_mon--;

	if (*text) {
		take_char(&text, " ");
		seconds = seconds_of(timegm, tm, 0);
		return parse_zone(text, &east) && seconds >= MAX(east, 0) &&
		       scale(seconds - east, fraction, NSEC_PER_SEC, &when->value);
	}
	/* Left to itself, mktime() picks one of two by what it was last asked. */
	summer = seconds_of(mktime, tm, 1);
	winter = seconds_of(mktime, tm, 0);
	seconds = summer < 0 || winter < 0 ? MAX(summer, winter) : MIN(summer, winter);
	when->repeat_ns = (MAX(summer, winter) - seconds) * NSEC_PER_SEC;
	return seconds >= 0 && scale(seconds, fraction, NSEC_PER_SEC, &when->value);
}

bool when_parse(const char *text, struct when *when)
{
	const char *rest = text;
	uint64_t whole, fraction;

	*when = (struct when){ .kind = WHEN_MONOTONIC };
	if (take_number(&rest, &whole)) {
		fraction = take_fraction(&rest);
		if (!*rest)
			return scale(whole, fraction, NSEC_PER_SEC, &when->value);
		when->kind = WHEN_DATE;
		return parse_date(text, when);
	}
	if (*text == '-') {
		when->kind = WHEN_BEFORE_END;
		return duration_parse(text + 1, &when->value) && !is_digit(text[strlen(text) - 1]);
	}
	if (!strncmp(text, "op:", 3)) {
		when->kind = WHEN_OP;
		rest = text + 3;
		return take_number(&rest, &when->value) && !*rest && when->value;
	}
	when->kind = strcmp(text, "start") ? WHEN_END : WHEN_START;
	return when->kind == WHEN_START || !strcmp(text, "end");
}

/* The first and the last time that a date may mean. */
static struct span readings(const struct when *when, const struct wall_clock *wall)
{
	struct span both = wall_times(wall, when->value);
	struct span again = wall_times(wall, MIN(when->value + when->repeat_ns, INT64_MAX));

	span_add(&both, again.first, again.last);
	return both;
}

int when_check(const struct when *when, uint64_t start_ns, uint64_t end_ns,
	       const struct wall_clock *wall)
{
	struct span both = readings(when, wall), history = { start_ns, end_ns };

	if (when->kind != WHEN_DATE || both.first == both.last || !span_meets(both, history) ||
	    span_has(history, both.first) != span_has(history, both.last))
		return 0;
	if (!when->repeat_ns)
		return msg_fail(
			-EDOM,
			"that time came twice, as the clock was set back: give seconds since boot");
	return msg_fail(
		-EDOM,
		"that time comes twice, as the clocks go back: add its zone, such as +02:00");
}

uint64_t when_time(const struct when *when, uint64_t start_ns, uint64_t end_ns,
		   const struct wall_clock *wall)
{
	struct span both;

	switch (when->kind) {
	case WHEN_START:
		return start_ns;
	case WHEN_END:
		return end_ns;
	case WHEN_MONOTONIC:
		return when->value;
	case WHEN_BEFORE_END:
		return when->value < end_ns ? end_ns - when->value : 0;
	case WHEN_DATE:
		both = readings(when, wall);
		return both.first < start_ns && both.last <= end_ns ? both.last : both.first;
	default:
		return UINT64_MAX;
	}
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t wall_offset_ns(void)
{
	return (int64_t)(read_clock(CLOCK_REALTIME) - monotonic_ns());
}
