// SPDX-License-Identifier: GPL-2.0
/* Splits the input of "resolve -" into lines, and each line into a WHEN and an ADDR. */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/samples.h"

#define BLANKS " \t\r"
#define BOM "\xef\xbb\xbf"

/* The words of a date, a time of day and a zone. */
#define WHEN_WORDS_MAX 3

static char *skip_blanks(char *at)
{
	while (*at == ' ' || *at == '\t' || *at == '\r')
		at++;
	return at;
}

/* Skips "[  812.304112]", "[ T161]" and the like. That time is on another clock than a WHEN. */
static char *skip_log_prefix(char *at)
{
	while (at[0] == '[' && at[1] != '<' && strchr(at, ']'))
		at = skip_blanks(strchr(at, ']') + 1);
	return at;
}

/* The lines that an oops puts among those of its stack. */
static bool is_stack_marker(const char *at)
{
	static const char *const markers[] = {
		"Call Trace:", "<TASK>", "</TASK>", "<IRQ>", "</IRQ>", "<NMI>", "</NMI>",
	};

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
		size_t len = strlen(markers[i]);

		if (!strncasecmp(at, markers[i], len) && !at[len + strspn(at + len, BLANKS)])
			return true;
	}
	return false;
}

/* Returns where the ADDR begins, or NULL if no WHEN comes before it. */
static char *take_when(char *line, struct when *when)
{
	char *end = line, *addr = NULL;
	struct when longer;

	for (int words = 0; words < WHEN_WORDS_MAX; words++) {
		char blank, *next;

		end += strcspn(end, BLANKS);
		next = skip_blanks(end);
		if (!*next)
			break;
		blank = *end;
		*end = '\0';
		if (when_parse(line, &longer)) {
			*when = longer;
			addr = next;
		}
		*end = blank;
		if (addr && when->kind != WHEN_DATE)
			break;
		end = next;
	}
	return addr;
}

const char *sample_parse(char *line, struct sample *sample)
{
	char *addr;

	if (!strncmp(line, BOM, strlen(BOM)))
		line += strlen(BOM);
	line = skip_log_prefix(skip_blanks(line));
	sample->blank = !*line || *line == '#' ||
			(!isdigit((unsigned char)*line) && is_stack_marker(line));
	sample->timed = false;
	if (sample->blank)
		return NULL;

	addr = take_when(line, &sample->when);
	/* In "start [module]", the first word is the name of a function and not a WHEN. */
	sample->timed = addr && (addr[0] != '[' || addr[1] == '<');
	return addr_parse(sample->timed ? addr : line, &sample->addr);
}

char *line_reader_next(struct line_reader *reader, const char **problem)
{
	char *line = reader->buf + reader->start;
	size_t len = reader->end - reader->start;
	char *end = memchr(line, '\n', len);

	if (!end && (!reader->at_end || (!len && !reader->overlong)))
		return NULL;
	if (end)
		len = end - line;
	reader->start += len + !!end;
	reader->number++;

	*problem = NULL;
	if (reader->overlong)
		*problem = "the line is longer than 64 KiB";
	else if (memchr(line, '\0', len))
		*problem = "the line holds a NUL byte (save the list as UTF-8, not UTF-16)";
	reader->overlong = false;
	line[len] = '\0';
	return line;
}

int line_reader_fill(struct line_reader *reader)
{
	ssize_t n;

	if (reader->at_end)
		return 0;
	reader->end -= reader->start;
	memmove(reader->buf, reader->buf + reader->start, reader->end);
	reader->start = 0;
	if (reader->end == SAMPLE_LINE_MAX) {
		reader->overlong = true;
		reader->end = 0;
	}

	do
		n = read(reader->fd, reader->buf + reader->end, SAMPLE_LINE_MAX - reader->end);
	while (n < 0 && errno == EINTR);
	if (n < 0)
		return -errno;
	reader->end += n;
	reader->at_end = !n;
	return 1;
}
