// SPDX-License-Identifier: GPL-2.0
/*
 * A report starts with up to three lines that say what has happened. Its task, its registers and a
 * call trace follow, in an order that depends on the architecture. It is held until the next one
 * begins, since a panic may add to it after its end. Each caller of printk() has one of its own.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "source/log/reports.h"

/* A report is over after this long a silence, or this many lines that are not its own. */
#define SILENCE_NS (10 * NSEC_PER_SEC)
#define HEADING_SILENCE_NS (2 * NSEC_PER_SEC)
#define OTHERS_MAX 200
#define MESSAGES_MAX 4096

uint64_t message_time(const struct message *message)
{
	if (message->stamp.kind == WHEN_LOG)
		return message->stamp.value;
	return message->date.kind == WHEN_DATE ? message->date.value : UNKNOWN;
}

void log_report_free(struct log_report *report)
{
	while (report->nr)
		free((char *)report->messages[--report->nr].text);
	free(report->messages);
	report->messages = NULL;
}

static int pass_on(struct splitter *splitter, size_t i)
{
	struct log_report report = splitter->open[i];

	array_keep(splitter->open, splitter->nr_open, n, n != i);
	if (splitter->fn && report.counts)
		return splitter->fn(&report, splitter->arg);
	log_report_free(&report);
	return 0;
}

/* Passes on those of the first @nr that have ended, or @all. */
static int flush_first(struct splitter *splitter, size_t nr, bool all)
{
	int err = 0;

	for (size_t i = 0; nr--;) {
		int ret = all || splitter->open[i].ended ? pass_on(splitter, i) : (i++, 0);

		err = MIN(err, ret);
	}
	return err;
}

int splitter_flush(struct splitter *splitter, bool all)
{
	return flush_first(splitter, splitter->nr_open, all);
}

static uint64_t silence_before(const struct log_report *report, const struct message *message)
{
	uint64_t ns = message_time(message);

	return ns == UNKNOWN || report->last_ns == UNKNOWN ? 0 :
							     distance_between(ns, report->last_ns);
}

static bool is_over(const struct log_report *report, const struct message *message)
{
	return report->nr_others > OTHERS_MAX ||
	       silence_before(report, message) >
		       (report->has_body ? SILENCE_NS : HEADING_SILENCE_NS);
}

static bool is_backtrace(const struct report_sign *sign)
{
	return (sign->flags & SIGN_STALL) && text_after(sign->words, "NMI ");
}

static bool is_stall(const struct log_report *report)
{
	return report->sign && (report->sign->flags & SIGN_STALL);
}

/* Other CPUs print their own part of a stall's report. */
static struct log_report *report_of(struct splitter *splitter, const struct message *message)
{
	for (size_t i = splitter->nr_open; i--;) {
		struct log_report *report = &splitter->open[i];

		if (is_stall(report) && is_backtrace(message->words.sign) &&
		    !is_over(report, message) && report->callers[0] != message->caller)
			report->callers[1] = message->caller;
		if (report->callers[0] == message->caller || report->callers[1] == message->caller)
			return report;
	}
	return NULL;
}

static bool goes_on(const struct log_report *report, const struct report_sign *sign)
{
	const struct report_sign *last = report->sign;

	switch (sign->kind) {
	case LINE_PRELUDE:
	case LINE_HEADING:
	case LINE_DIE:
		if (is_stall(report) && is_backtrace(sign))
			return !report->ended;
		return last && !report->has_body &&
		       (last->kind == LINE_PRELUDE ||
			(sign->kind > last->kind && !(last->flags & SIGN_VAGUE)));
	case LINE_TASK:
		return !report->ended && (!report->has_task || report->has_many);
	case LINE_TRACE:
		return !report->ended && (!report->traced || report->has_many);
	default:
		return true;
	}
}

/* What has lost its first lines is still a report. */
static bool may_begin(const struct message *message)
{
	enum line_kind kind = message->words.sign->kind;

	return kind <= LINE_SEQUEL || kind == LINE_TASK || kind == LINE_PC || kind == LINE_TRACE ||
	       (kind == LINE_FRAME && message->bare);
}

static bool belongs(const struct log_report *report, enum line_kind kind)
{
	/* After an oops, x86 prints the registers again, but those of the boot's first oops. */
	if (report->ended)
		return kind == LINE_SEQUEL || kind == LINE_OFFSET || kind == LINE_OWN;
	return kind != LINE_OTHER || !report->traced || report->in_trace;
}

static void note(const struct arch *arch, struct log_report *report, const struct message *message)
{
	const struct report_sign *sign = message->words.sign;

	switch (sign->kind) {
	case LINE_SEQUEL:
		report->has_many = report->counts = true;
		report->in_trace = false;
		/* An oops that ends in a panic has printed all. */
		report->ended &= !!strstr(message->text, "Fatal exception");
		return;
	case LINE_TASK:
		report->has_task = report->has_body = true;
		return;
	case LINE_PC:
		report->has_body = report->counts = true;
		return;
	case LINE_FRAME:
		/* A warning's own message may name a function too. */
		report->has_body |= message->bare;
		report->counts |= message->bare;
		report->in_trace &= !words_end_trace(arch, message->text);
		return;
	case LINE_TRACE:
		report->traced = report->in_trace = report->has_body = report->counts = true;
		return;
	case LINE_END:
		report->ended = report->has_body;
		report->in_trace = false;
		return;
	case LINE_TRACE_END:
	case LINE_MODULES:
		report->in_trace = false;
		return;
	default:
		if (!sign->title)
			return;
		report->sign = sign;
		report->counts |= !(sign->flags & SIGN_VAGUE);
		report->has_many |= !!(sign->flags & SIGN_STALL);
	}
}

/* Without callers, the rest of a report that is cut off by the next may lie among that one's lines. */
static bool is_unfinished(const struct log_report *report, const struct message *message)
{
	return report->counts && !report->ended && report->sign && !is_stall(report) &&
	       (!report->traced || report->in_trace) && !(report->sign->flags & SIGN_BARE_TRACE) &&
	       !is_over(report, message);
}

int splitter_add(struct splitter *splitter, const struct message *message)
{
	const struct report_sign *sign = message->words.sign;
	struct log_report *report = report_of(splitter, message);
	bool mixed = false;
	int err = 0;

	if (sign->kind == LINE_BOOT)
		return splitter_flush(splitter, true);
	if (report && (is_over(report, message) || !goes_on(report, sign))) {
		size_t before = report - splitter->open, nr = splitter->nr_open;

		mixed = is_unfinished(report, message);
		err = flush_first(splitter, before, false);
		if (!err)
			err = pass_on(splitter, before - (nr - splitter->nr_open));
		report = NULL;
	}
	if (!err && !report && may_begin(message) && splitter->nr_open == OPEN_REPORTS_MAX)
		err = pass_on(splitter, 0);
	if (err || (!report && !may_begin(message)))
		return err;
	if (!report) {
		report = &splitter->open[splitter->nr_open++];
		*report = (struct log_report){ .mixed = mixed,
					       .callers = { message->caller, message->caller } };
	}

	report->nr_others += sign->kind == LINE_OTHER;
	if (!belongs(report, sign->kind))
		return 0;
	if (sign->kind != LINE_OTHER)
		report->last_ns = message_time(message);
	note(splitter->arch, report, message);
	report->overlong |= report->nr == MESSAGES_MAX;
	if (splitter->fn && !report->overlong) {
		*array_push(report->messages, report->nr) = *message;
		report->messages[report->nr - 1].text = xstrdup(message->text);
	}
	return 1;
}

int splitter_add_line(struct splitter *splitter, const struct log_line *line)
{
	struct message message = {
		.words = words_find(splitter->arch, line->text),
		.caller = line->caller,
		.stamp = { WHEN_LOG, line->ns - line->ns % 1000 },
	};

	message.text = line->text + message.words.start;
	message.bare = message.words.sign->kind == LINE_OTHER ||
		       (message.words.start == 1 && *line->text == ' ');
	return splitter_add(splitter, &message);
}
