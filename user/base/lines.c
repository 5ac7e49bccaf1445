// SPDX-License-Identifier: GPL-2.0
/* Splits input into lines of a bounded length. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/lines.h"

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
		*problem = "the line holds a NUL byte (save the text as UTF-8)";
	reader->overlong = false;
	line[len] = '\0';
	return line;
}

/* Addresses and symbols are ASCII, which is what is left of UTF-16 without its mark and zeroes. */
static size_t narrow(struct line_reader *reader, char *text, size_t size)
{
	size_t kept = 0;

	if (!reader->begun)
		reader->wide = size >= 2 &&
			       (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2));
	reader->begun = true;
	if (!reader->wide)
		return size;
	for (size_t i = 0; i < size; i++)
		if (text[i] && (unsigned char)text[i] < 0xfe)
			text[kept++] = text[i];
	return kept;
}

/* A line ends at its CR, with no wait for an LF. More CRs and one LF belong to the same end. */
static size_t unify_ends(struct line_reader *reader, char *text, size_t size)
{
	size_t kept = 0;

	if (!reader->cr_ends_line || (!reader->after_cr && !memchr(text, '\r', size)))
		return size;
	for (size_t i = 0; i < size; i++) {
		bool is_cr = text[i] == '\r';

		if (!reader->after_cr || (!is_cr && text[i] != '\n'))
			text[kept++] = (char)(is_cr ? '\n' : text[i]);
		reader->after_cr = is_cr;
	}
	return kept;
}

int line_reader_fill(struct line_reader *reader)
{
	char *text;
	ssize_t n;

	if (reader->at_end)
		return 0;
	reader->end -= reader->start;
	memmove(reader->buf, reader->buf + reader->start, reader->end);
	reader->start = 0;
	if (reader->end == LINE_SIZE_MAX) {
		reader->overlong = true;
		reader->end = 0;
	}

	text = reader->buf + reader->end;
	do
		n = read(reader->fd, text, LINE_SIZE_MAX - reader->end);
	while (n < 0 && errno == EINTR);
	if (n < 0)
		return -errno;
	reader->end += unify_ends(reader, text, narrow(reader, text, n));
	reader->at_end = !n;
	return 1;
}
