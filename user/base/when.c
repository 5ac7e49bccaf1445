// SPDX-License-Identifier: GPL-2.0
/* Parses moments and durations. All arithmetic is in whole nanoseconds, so nothing is rounded. */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/span.h"
#include "base/text.h"
#include "base/when.h"

#define STAND_IN_YEAR 2000
#define YEAR_SECONDS 31536000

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
	if (!isdigit((unsigned char)**text))
		return false;
	for (*number = 0; isdigit((unsigned char)**text); ++*text) {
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
		if (!isdigit((unsigned char)**text))
			return false;
		*field = *field * 10 + (**text - '0');
	}
	return *field <= max;
}

/* Returns the digits after a decimal point in billionths, or 0 if there are none. */
static uint64_t take_fraction(const char **text, char point)
{
	uint64_t fraction = 0, weight = NSEC_PER_SEC;

	if (**text != point || !isdigit((unsigned char)(*text)[1]))
		return 0;
	for (++*text; isdigit((unsigned char)**text); ++*text) {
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

static bool take_word(const char **text, const char *word)
{
	const char *at = *text + strspn(*text, " ");
	size_t len = strlen(word);

	if (!len || strncasecmp(at, word, len) != 0 || isalpha((unsigned char)at[len]))
		return false;
	*text = at + len;
	return true;
}

static bool take_format(const char **text, const char *format, struct tm *tm)
{
	struct tm parsed = *tm;
	const char *end = strptime(*text, format, &parsed);

	if (!end || isalpha((unsigned char)*end))
		return false;
	*tm = parsed;
	*text = end;
	return true;
}

/* Z, UTC, GMT, +02, +0200 or +02:00, as seconds east of Greenwich. */
static bool take_zone(const char **text, int *east)
{
	const char *at = *text + (**text == ' ');
	int sign = *at == '-' ? -1 : 1, hours, minutes = 0;

	*east = 0;
	if (take_word(text, "Z") || take_word(text, "UTC") || take_word(text, "GMT"))
		return true;
	if (!take_char(&at, "+-") || !take_field(&at, 2, 23, &hours))
		return false;
	if ((take_char(&at, ":") || isdigit((unsigned char)*at)) &&
	    !take_field(&at, 2, 59, &minutes))
		return false;
	*east = sign * (hours * 3600 + minutes * 60);
	*text = at;
	return true;
}

/* Another zone's abbreviation does not say what its offset is. */
static bool is_zone_name(const char *text)
{
	size_t len = *text == ' ' ? strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;

	return len >= 3 && len <= 5 && text[len] == 'T' && strchr(" ]", text[len + 1]);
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

/* 2026-01-31, 31 Jan 2026 or Jan 31, each perhaps after the day of the week. */
static bool take_day(const char **text, struct tm *tm, bool *yearless)
{
	const char *at;

	if (isalpha((unsigned char)**text) && take_format(text, "%a", tm)) {
		take_char(text, ",");
		take_char(text, " ");
	}
	at = *text;
	if (take_field(&at, 4, 9999, &tm->tm_year) && take_char(&at, "-")) {
		if (!take_field(&at, 2, 12, &tm->tm_mon) || !take_char(&at, "-") ||
		    !take_field(&at, 2, 31, &tm->tm_mday))
			return false;
		tm->tm_year -= 1900;
		tm->tm_mon--;
		*text = at;
		return true;
	}
	tm->tm_year = STAND_IN_YEAR - 1900;
	if (isdigit((unsigned char)**text))
		return take_format(text, "%d %b %Y", tm);
	*yearless = true;
	return take_format(text, "%b %d", tm);
}

static bool take_time(const char **text, struct tm *tm, struct when *when, uint64_t *fraction)
{
	bool afternoon;

	if (!take_char(text, " Tt") || !take_field(text, 2, 23, &tm->tm_hour) ||
	    !take_char(text, ":") || !take_field(text, 2, 59, &tm->tm_min))
		return false;
	if (take_char(text, ":")) {
		if (!take_field(text, 2, 59, &tm->tm_sec))
			return false;
		/* dmesg writes a comma, and works its dates out from the clocks of a later time. */
		if (**text == ',' && strspn(*text + 1, "0123456789") == 6)
			when->blur_ns = NSEC_PER_SEC;
		*fraction = take_fraction(text, when->blur_ns ? ',' : '.');
	}
	afternoon = take_word(text, "PM");
	if (!afternoon && !take_word(text, "AM"))
		return true;
	if (tm->tm_hour < 1 || tm->tm_hour > 12)
		return false;
	tm->tm_hour = tm->tm_hour % 12 + (afternoon ? 12 : 0);
	return true;
}

/* @is_dst is -1 if the zone's name has not told. */
static bool set_local(struct when *when, struct tm tm, uint64_t fraction, int is_dst)
{
	/* Left to itself, mktime() picks one of two by what it was last asked. */
	time_t summer = is_dst ? seconds_of(mktime, tm, 1) : -1;
	time_t winter = is_dst < 1 ? seconds_of(mktime, tm, 0) : -1;
	time_t seconds = summer < 0 || winter < 0 ? MAX(summer, winter) : MIN(summer, winter);

	when->repeat_ns = (MAX(summer, winter) - seconds) * NSEC_PER_SEC;
	return seconds >= 0 && scale(seconds, fraction, NSEC_PER_SEC, &when->value);
}

static const char *take_date(const char *text, struct when *when, bool any_zone)
{
	int east, is_dst = -1;
	uint64_t fraction = 0;
	struct tm tm = {};
	time_t seconds;
	bool zoned;

	*when = (struct when){ .kind = WHEN_DATE };
	if (!take_day(&text, &tm, &when->yearless) ||
	    ((*text || when->yearless) && !take_time(&text, &tm, when, &fraction)))
		return NULL;
	tzset();
	zoned = take_zone(&text, &east);
	if (!zoned)
		is_dst = take_word(&text, tzname[0]) ? 0 : take_word(&text, tzname[1]) ? 1 : -1;
	if (is_zone_name(text) && !any_zone)
		return NULL;
	if (is_zone_name(text))
		text += 1 + strcspn(text + 1, " ]");
	when->zoneless = !zoned;
	if (when->yearless && *text == ' ' && strspn(text + 1, "0123456789") == 4 &&
	    strchr(" ]", text[5]))
		when->yearless = !take_format(&text, " %Y", &tm);
	if (!zoned)
		return set_local(when, tm, fraction, is_dst) ? text : NULL;
	seconds = seconds_of(timegm, tm, 0);
	return !when->yearless && seconds >= MAX(east, 0) &&
			       scale(seconds - east, fraction, NSEC_PER_SEC, &when->value) ?
		       text :
		       NULL;
}

const char *when_take_date(const char *text, struct when *when)
{
	return take_date(text, when, false);
}

/* A line gets its date as it reaches the logger, and "dmesg -H" gives only the minute. */
const char *when_take_logged_date(const char *text, struct when *when)
{
	const char *end = take_date(text, when, true),
		   *colon = end ? memchr(text, ':', end - text) : NULL;

	if (!colon)
		return NULL;
	when->blur_ns = NSEC_PER_SEC;
	if (colon[3] != ':') {
		when->value += 30 * NSEC_PER_SEC;
		when->blur_ns += 30 * NSEC_PER_SEC;
	}
	return end;
}

void when_find_year(struct when *when, uint64_t latest)
{
	time_t given = (time_t)(when->value / NSEC_PER_SEC),
	       limit = (time_t)(latest / NSEC_PER_SEC) + YEAR_SECONDS / 2;
	uint64_t fraction = when->value % NSEC_PER_SEC;
	struct tm tm, last;

	if (!when->yearless)
		return;
	when->yearless = false;
	localtime_r(&given, &tm);
	localtime_r(&limit, &last);
	for (tm.tm_year = last.tm_year; tm.tm_year > 70; tm.tm_year--)
		if (set_local(when, tm, fraction, -1) &&
		    when->value / NSEC_PER_SEC <= (uint64_t)limit)
			return;
}

const char *when_take_seconds(const char *text, uint64_t *ns)
{
	uint64_t whole;

	return take_number(&text, &whole) &&
			       scale(whole, take_fraction(&text, '.'), NSEC_PER_SEC, ns) ?
		       text :
		       NULL;
}

const char *when_take_unit(const char *text, uint64_t *ns)
{
	static const struct {
		const char *names[5];
		uint64_t ns;
	} units[] = {
		{ { "ns", "nsec", "nsecs", "nanos", "nanoseconds" }, 1 },
		{ { "us", "\u00b5s", "usec", "usecs", "microseconds" }, 1000 },
		{ { "ms", "msec", "msecs", "millis", "milliseconds" }, NSEC_PER_MSEC },
		{ { "s", "sec", "secs", "second", "seconds" }, NSEC_PER_SEC },
		{ { "m", "min", "mins", "minute", "minutes" }, 60 * NSEC_PER_SEC },
		{ { "h", "hr", "hrs", "hour", "hours" }, 3600 * NSEC_PER_SEC },
		{ { "d", "day", "days" }, 86400 * NSEC_PER_SEC },
		{ { "w", "week", "weeks" }, 604800 * NSEC_PER_SEC },
	};

	/* Most numbers have no unit, and a table may have millions of them. */
	if ((unsigned char)text[strspn(text, " ")] < 'A')
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(units->names) && units[i].names[j]; j++) {
			if (take_word(&text, units[i].names[j])) {
				*ns = units[i].ns;
				return text;
			}
		}
	}
	return NULL;
}

const char *when_take_amount(const char *text, uint64_t unit_ns, uint64_t *ns)
{
	uint64_t whole, fraction;
	const char *end;

	if (!take_number(&text, &whole))
		return NULL;
	fraction = take_fraction(&text, '.');
	end = when_take_unit(text, &unit_ns);
	if (!unit_ns || !scale(whole, fraction, unit_ns, ns))
		return NULL;
	return end ? end : text;
}

bool duration_parse(const char *text, uint64_t *ns)
{
	const char *end = when_take_amount(text, NSEC_PER_SEC, ns);
	const char *unit = text + strspn(text, "0123456789.");

	return end && !*end && (!*unit || word_is_listed(" ns us ms s m h d ", unit, strlen(unit)));
}

/* What dmesg puts in brackets. */
static bool parse_stamp(const char *text, struct when *when)
{
	const char *rest = when_take_date(text, when);

	if (!rest) {
		*when = (struct when){ .kind = WHEN_LOG };
		rest = when_take_seconds(text + strspn(text, " "), &when->value);
	}
	return rest && !strcmp(rest, "]");
}

bool when_parse(const char *text, struct when *when)
{
	const char *rest;

	*when = (struct when){ .kind = *text == '@' ? WHEN_DATE : WHEN_MONOTONIC };
	rest = when_take_seconds(text + (*text == '@'), &when->value);
	if (rest && !*rest)
		return true;
	if (rest && *text != '@' && !strcmp(rest, ":") && strchr(text, '.')) {
		when->kind = WHEN_TRACE;
		return true;
	}
	if (*text == '[')
		return parse_stamp(text + 1, when);
	when->kind = WHEN_BEFORE_END;
	if (*text == '-')
		return duration_parse(text + 1, &when->value) &&
		       !isdigit((unsigned char)text[strlen(text) - 1]);
	/* "5 minutes ago", as journalctl and date take it. */
	rest = when_take_amount(text, 0, &when->value);
	if (rest && take_word(&rest, "ago") && !*rest)
		return true;
	if (!strncasecmp(text, "op:", 3)) {
		when->kind = WHEN_OP;
		rest = text + 3;
		return take_number(&rest, &when->value) && !*rest && when->value;
	}
	*when = (struct when){ .kind = strcasecmp(text, "start") ? WHEN_END : WHEN_START };
	if (when->kind == WHEN_START || !strcasecmp(text, "end") || !strcasecmp(text, "now"))
		return true;
	rest = when_take_date(text, when);
	return rest && !*rest;
}

/* The first and the last time that a date may mean. */
static struct span readings(const struct when *when, const struct wall_clock *wall)
{
	struct span both = wall_times(wall, when->value);

	span_join(&both, wall_times(wall, MIN(when->value + when->repeat_ns, INT64_MAX)));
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

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}
