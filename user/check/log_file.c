// SPDX-License-Identifier: GPL-2.0
/*
 * There is one rule, and no parser for each logger: a message starts at the kernel's own words, and
 * what stands before them is searched for a time. A line with no time, after one that has one, is
 * the rest of that line. A stretch of lines that ends just before an earlier stretch begins is
 * moved there, as pstore keeps the end of a log in its first part.
 */
#include <ctype.h>
#include <poll.h>
#include <string.h>

#include "base/alloc.h"
#include "base/lines.h"
#include "base/message.h"
#include "base/text.h"
#include "check/log_file.h"
#include "source/log/kmsg.h"
#include "symbols/pasted.h"

/* A followed log has paused after the first, and its last report is over after the second. */
#define PAUSE_MS 250
#define SILENCE_MS 2000

#define HELD_MAX 65536
/* The kernel's messages are shorter, and no logger puts as much before them. */
#define TEXT_MAX 4096
#define DATE_WITHIN 64
#define NEIGHBOURS_NS (10 * NSEC_PER_SEC)
/* More seconds than a machine stays up for. */
#define EPOCH_MIN_NS (1000000000 * NSEC_PER_SEC)

struct held_line {
	struct message message; /* its text is all that follows the stamp, and is ours */
	size_t width; /* of the whole line */
	bool is_dated; /* it has something like a time, which may not be readable */
};

/* "[  812.304112]" or dmesg's "[  812.304112 <   0.000012>]". Returns its start, or NULL. */
static char *find_bracket(char *text, struct when *stamp, char **end)
{
	for (char *at = text; (at = strchr(at, '[')); at++) {
		const char *number = at + 1 + strspn(at + 1, " ");
		const char *close = words_match(number, "%d.%d]") ?:
					    words_match(number, "%d.%d <%s>]");

		if (close && when_take_seconds(number, &stamp->value)) {
			stamp->kind = WHEN_LOG;
			*end = (char *)close;
			return at;
		}
	}
	return NULL;
}

/* "4,1027,812304112,-;" in /dev/kmsg and netconsole, with the time in microseconds. */
static char *find_fields(char *text, struct message *message)
{
	for (char *at = text; *at && at - text < DATE_WITHIN; at++) {
		const char *time = words_match(at, "%d,%d,"), *caller;
		char *end = time ? (char *)words_match(time, "%d,%s;") : NULL;

		/* netconsole may put the release first, which can end in a number. */
		if (!end || words_match(time, "%d,%d") ||
		    strtoull(time, NULL, 10) > INT64_MAX / 1000)
			continue;
		message->stamp = (struct when){ WHEN_LOG, strtoull(time, NULL, 10) * 1000 };
		caller = memmem(time, end - time, "caller=", strlen("caller="));
		if (caller)
			kmsg_take_caller(caller + strlen("caller="), &message->caller);
		return end;
	}
	return NULL;
}

static char *skip_caller(char *text, uint32_t *caller)
{
	const char *end = *text == '[' ?
				  kmsg_take_caller(text + 1 + strspn(text + 1, " "), caller) :
				  NULL;

	return end && *end == ']' ? (char *)end + 1 : text;
}

static bool is_word_start(const char *text, size_t at)
{
	return isalnum((unsigned char)text[at]) && (!at || strchr(" \t[\"|>=", text[at - 1]));
}

/* Searches the first @len bytes of @text. */
static void find_date(const char *text, size_t len, struct when *date)
{
	for (size_t at = 0; at < MIN(len, DATE_WITHIN); at++) {
		struct when found = { WHEN_DATE, .blur_ns = NSEC_PER_SEC };
		const char *end;

		if (!is_word_start(text, at))
			continue;
		end = when_take_seconds(text + at, &found.value);
		if (!end || found.value < EPOCH_MIN_NS || *end != ' ' ||
		    !words_match(text + at, "%d.%d "))
			end = when_take_logged_date(text + at, &found);
		if (end && end <= text + len) {
			*date = found;
			return;
		}
	}
}

static bool looks_dated(const char *text)
{
	for (size_t at = 0; text[at] && at < DATE_WITHIN; at++) {
		const char *end = words_match(text + at, "%d:%d:%d");

		if ((end && end - text - at == strlen("00:00:00")) ||
		    (text[at] == '[' && (words_match(text + at, "[%s+%d.%d]") ||
					 words_match(text + at, "[%s %d:%d]"))))
			return true;
	}
	return false;
}

static void hold(struct log_file *file, struct held_line line, const char *text, size_t len)
{
	line.message.text = xcheck(strndup(text, MIN(len, TEXT_MAX)));
	*array_push(file->lines, file->nr_lines) = line;
}

/* A paste may have lost its line ends, and then each stamp starts a message. */
static void hold_stamped(struct log_file *file, struct held_line line, char *text)
{
	for (char *next = text; next; text = next) {
		struct when stamp = {};
		char *end;

		text = skip_caller(text, &line.message.caller);
		end = find_bracket(text, &stamp, &next) ?: strchr(text, '\0');
		if (!*end || text + strspn(text, " ") < end)
			hold(file, line, text, end - text);
		if (!*end)
			break;
		line.message.stamp = stamp;
	}
}

int log_file_add(struct log_file *file, char *text, unsigned long number)
{
	struct held_line line = { .message.line = number, .width = strlen(text) };
	bool ends_in_blank = line.width && text[line.width - 1] == ' ';
	char *rest = NULL, *stamp;

	pasted_clean(text);
	/* A line that was wrapped there keeps it. */
	if (ends_in_blank)
		memcpy(strchr(text, '\0'), " ", sizeof(" "));
	stamp = find_bracket(text, &line.message.stamp, &rest);
	if (stamp)
		find_date(text, stamp - text, &line.message.date);
	else
		rest = find_fields(text, &line.message);
	line.is_dated = rest || looks_dated(text);
	if (line.is_dated)
		file->quoted = *text == '>';
	while (!line.is_dated && file->quoted && *text == '>')
		text += 1 + (text[1] == ' ');

	if (rest)
		hold_stamped(file, line, rest);
	else
		hold(file, line, text, SIZE_MAX);
	return file->nr_lines < HELD_MAX ? 0 : log_file_flush(file, false);
}

static bool continues(const struct arch *arch, const struct held_line *first, const char *text)
{
	struct words words = words_find(arch, text);
	enum line_kind before = words_find(arch, first->message.text).sign->kind;

	if (words.sign->kind == LINE_FRAME)
		return before != LINE_FRAME && before != LINE_TRACE;
	return *text && (words.sign->kind == LINE_OTHER || words.start > strspn(text, " "));
}

static bool is_broken(const struct log_file *file, size_t i)
{
	return file->lines[i].is_dated && i + 1 < file->nr_lines && !file->lines[i + 1].is_dated;
}

/*
 * A terminal breaks each line at one column, and a mail program at a blank, which it drops. So
 * this looks for a width that most broken lines have, and that hardly any line exceeds.
 */
static size_t terminal_width(const struct log_file *file)
{
	size_t width = 0, lead = 0, nr = 0, nr_full = 0, nr_wider = 0;

	for (size_t i = 0; i < file->nr_lines; i++) {
		if (!is_broken(file, i))
			continue;
		width = lead ? width : file->lines[i].width;
		lead += file->lines[i].width == width ? 1 : -1;
		nr++;
	}
	for (size_t i = 0; i < file->nr_lines; i++) {
		nr_full += is_broken(file, i) && file->lines[i].width == width;
		nr_wider += file->lines[i].is_dated && file->lines[i].width > width;
	}
	return 2 * nr_full > nr && 4 * nr_wider <= nr_full ? width : SIZE_MAX;
}

static void rejoin(struct log_file *file)
{
	size_t width = terminal_width(file), nr = 0;

	for (size_t i = 0; i < file->nr_lines; i++) {
		struct held_line *line = &file->lines[i], *last = nr ? &file->lines[nr - 1] : NULL;
		const char *before;

		if (line->is_dated || !last || !last->is_dated ||
		    strlen(last->message.text) > TEXT_MAX ||
		    !continues(file->splitter.arch, last, line->message.text)) {
			file->lines[nr++] = *line;
			continue;
		}
		before = last->message.text;
		last->message.text = xasprintf("%s%s%s", before,
					       last->width == width || !*before ||
							       strchr(before, '\0')[-1] == ' ' ?
						       "" :
						       " ",
					       line->message.text);
		last->message.rejoined = true;
		last->width = line->width;
		free((char *)before);
		free((char *)line->message.text);
	}
	file->nr_lines = nr;
}

static int pass_line(struct log_file *file, const struct held_line *line)
{
	struct message message = line->message;
	char *text = (char *)message.text, *quote;
	size_t start;

	message.words = words_find(file->splitter.arch, text);
	start = message.words.start;
	message.text += start;
	message.bare = message.stamp.kind == WHEN_LOG && start && strspn(text, " ") == start;
	if (message.stamp.kind != WHEN_LOG)
		find_date(text, start, &message.date);
	/* In JSON, the message is a string. */
	quote = memchr(text, '"', start) ? strchr(message.text, '"') : NULL;
	if (quote && quote >= text + message.words.end)
		*quote = '\0';
	return MIN(splitter_add(&file->splitter, &message), 0);
}

/* Returns the end of the lines from @first on whose stamps never fall, and gives their @times. */
static size_t stretch_end(const struct log_file *file, size_t first, struct span *times)
{
	*times = SPAN_EMPTY;
	for (; first < file->nr_lines; first++) {
		const struct when *stamp = &file->lines[first].message.stamp;

		if (stamp->kind != WHEN_LOG)
			continue;
		if (stamp->value < times->last)
			break;
		span_add(times, stamp->value, stamp->value);
	}
	return first;
}

/* Passes on one stretch, and before it those that follow it in the file and precede it in time. */
static int pass_stretches(struct log_file *file, size_t *next)
{
	struct span *stretches = NULL, times, earlier;
	size_t nr = 0, end = stretch_end(file, *next, &times);
	int err = 0;

	for (;;) {
		*array_push(stretches, nr) = (struct span){ *next, end - 1 };
		*next = end;
		end = stretch_end(file, *next, &earlier);
		if (end == *next || times.first - earlier.last > NEIGHBOURS_NS)
			break;
		times = earlier;
	}
	while (nr--)
		for (size_t i = stretches[nr].first; !err && i <= stretches[nr].last; i++)
			err = pass_line(file, &file->lines[i]);
	free(stretches);
	return err;
}

int log_file_flush(struct log_file *file, bool all)
{
	int err = 0, ret;

	rejoin(file);
	for (size_t next = 0; !err && next < file->nr_lines;)
		err = pass_stretches(file, &next);
	while (file->nr_lines)
		free((char *)file->lines[--file->nr_lines].message.text);
	free(file->lines);
	file->lines = NULL;
	ret = splitter_flush(&file->splitter, all);
	return err ? err : ret;
}

static bool comes_within(int fd, int ms)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, ms);
}

bool log_comes_soon(int fd)
{
	return comes_within(fd, SILENCE_MS);
}

int log_file_read(struct log_file *file, int fd, const char *name, const char *zone)
{
	struct line_reader *lines = xcalloc(1, sizeof(*lines));
	int err = 0, more = 1, ret;
	unsigned long nr_noisy = 0;
	const char *problem;
	char *line;

	/* The dates in a log are those of its machine, wherever it is read. */
	setenv("TZ", zone ?: "UTC0", 1);
	lines->fd = fd;
	lines->cr_ends_line = true;
	while (more > 0 && !err) {
		if (!comes_within(fd, PAUSE_MS))
			err = log_file_flush(file, false);
		if (!err && !log_comes_soon(fd))
			err = log_file_flush(file, true);
		more = err ? 0 : line_reader_fill(lines);
		if (more < 0)
			err = msg_fail(more, "cannot read %s: %s", name, strerror(-more));
		/* A line with a problem is read all the same, as a serial line has noise. */
		while (more > 0 && !err && (line = line_reader_next(lines, &problem))) {
			nr_noisy += !!problem;
			err = log_file_add(file, line, lines->number);
		}
	}
	file->is_binary = nr_noisy > lines->number / 8;
	if (err)
		file->splitter.fn = NULL;
	ret = log_file_flush(file, true) ?: !!lines->number;
	free(lines);
	return err ? err : ret;
}
