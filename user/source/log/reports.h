/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts the messages of a kernel's log into reports: oopses, warnings, stalls and the like. */
#ifndef KTEXT_SOURCE_LOG_REPORTS_H
#define KTEXT_SOURCE_LOG_REPORTS_H

#include "base/when.h"
#include "model/event.h"
#include "source/log/words.h"

struct message {
	const char *text; /* from the kernel's words on */
	struct words words;
	unsigned long line; /* in a file; 0 if it is from a history */
	uint32_t caller;
	/* Of each, the kind is WHEN_END if the line has none. */
	struct when stamp, date;
	bool bare; /* no text that may be the message's own stands before @text */
	bool rejoined; /* it had been wrapped */
};

/* The stamp, or else the date, as a number to hold against that of a neighbour; or UNKNOWN. */
uint64_t message_time(const struct message *message);

struct log_report {
	struct message *messages;
	size_t nr;
	bool mixed; /* some lines may be those of another report */
	bool overlong; /* some were left out */

	/* The rest is private. */
	uint32_t callers[2];
	const struct report_sign *sign; /* the last that had a title, or NULL */
	bool counts, has_body, has_task, traced, in_trace, has_many, ended;
	uint64_t last_ns;
	unsigned int nr_others;
};

void log_report_free(struct log_report *report);

#define OPEN_REPORTS_MAX 8

/* Set the first three members, and zero the rest. Without @fn, no message is kept. */
struct splitter {
	const struct arch *arch;
	/* It takes over @report, and a negative result is passed on. */
	int (*fn)(struct log_report *report, void *arg);
	void *arg;

	struct log_report open[OPEN_REPORTS_MAX]; /* the oldest first */
	size_t nr_open;
};

/* These return 1 if the message may be part of a report, and otherwise 0 or an error of @fn. */
int splitter_add(struct splitter *splitter, const struct message *message);
int splitter_add_line(struct splitter *splitter, const struct log_line *line);

/* Passes on the reports whose end has come, or @all of them. */
int splitter_flush(struct splitter *splitter, bool all);

#endif
