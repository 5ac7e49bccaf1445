/* SPDX-License-Identifier: GPL-2.0 */
/* WHEN: a moment in a history, as a user writes it. */
#ifndef KTEXT_BASE_WHEN_H
#define KTEXT_BASE_WHEN_H

#include "base/wall.h"

#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

/* For a message about text that is no WHEN. */
#define WHEN_FORMS \
	"start, end, op:17, seconds (812.304), a log's [812.304], -10s or a date (2026-01-31 14:05:00)"

enum when_kind {
	WHEN_END, /* so that a zeroed WHEN is the usual default */
	WHEN_START,
	WHEN_OP, /* after the last write of operation @value */
	WHEN_MONOTONIC, /* @value is nanoseconds on CLOCK_MONOTONIC */
	WHEN_BEFORE_END, /* @value is nanoseconds */
	WHEN_DATE, /* @value is nanoseconds on CLOCK_REALTIME */
	/* Only a history can place these two: see store_place(). */
	WHEN_LOG, /* @value is nanoseconds on the clock of the kernel's log */
	WHEN_TRACE, /* a stamp of perf or ftrace: on that clock by default, or CLOCK_MONOTONIC */
};

struct when {
	enum when_kind kind;
	uint64_t value; /* at most INT64_MAX */
	/* A local date in the hour that comes twice also means this much later. */
	uint64_t repeat_ns;
	uint64_t blur_ns; /* the true moment may be this much earlier or later */
	bool yearless; /* it is a local date, for which a leap year stands in */
	bool zoneless; /* it is a date that was read in the local zone, for want of its own */
};

/* These return false, in silence, unless all of @text fits. */
bool when_parse(const char *text, struct when *when);
/* Each reads the start of @text, and returns where it has stopped, or NULL. */
const char *when_take_date(const char *text, struct when *when);
/* The same for a logger's, whose zone may have any name. It has the blur of its last digit. */
const char *when_take_logged_date(const char *text, struct when *when);
const char *when_take_seconds(const char *text, uint64_t *ns);
/* A unit such as "ms" or " minutes", as nanoseconds. */
const char *when_take_unit(const char *text, uint64_t *ns);
/* A number and its unit. @unit_ns stands in for a missing unit, and 0 requires one. */
const char *when_take_amount(const char *text, uint64_t unit_ns, uint64_t *ns);
/* Moves a date that came with no year to the last such day that is not long after @latest. */
void when_find_year(struct when *when, uint64_t latest);
/* Seconds, or a number with ns, us, ms, s, m, h or d. */
bool duration_parse(const char *text, uint64_t *ns);

/*
 * @when on CLOCK_MONOTONIC, in a history from @start_ns to @end_ns. The result may lie
 * outside the history, and is 0 for a time before boot. WHEN_OP gives UINT64_MAX.
 */
uint64_t when_time(const struct when *when, uint64_t start_ns, uint64_t end_ns,
		   const struct wall_clock *wall);

/*
 * Of a date that means two times, when_time() takes the one that is in the history. If that leaves
 * it open, this says so and returns -EDOM.
 */
int when_check(const struct when *when, uint64_t start_ns, uint64_t end_ns,
	       const struct wall_clock *wall);

/* CLOCK_MONOTONIC now. */
uint64_t monotonic_ns(void);

#endif
