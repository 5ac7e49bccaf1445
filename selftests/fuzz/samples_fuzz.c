// SPDX-License-Identifier: GPL-2.0
/* A list of addresses, as "resolve -" reads it: first into lines, and then each line. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/lines.h"
#include "fuzz.h"
#include "symbols/pasted.h"

static void parse_line(const char *text, struct sample *sample)
{
	/* In a copy of its own, so that the sanitizer sees a read beyond its end. */
	char *line = xstrdup(text);

	if (!sample_parse(line, sample) && !sample->blank) {
		assert(memchr(sample->addr.name, 0, sizeof(sample->addr.name)));
		assert(memchr(sample->addr.module, 0, sizeof(sample->addr.module)));
		assert(!sample->stamp.timed || sample->stamp.when.value <= INT64_MAX);
	}
	free(line);
}

static size_t count_lines(const uint8_t *data, size_t size)
{
	size_t lines = 0;

	for (size_t i = 0; i < size; i++)
		lines += data[i] == '\n' || i == size - 1;
	return lines;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct line_reader *reader = xcalloc(1, sizeof(*reader));
	const char *line, *problem;
	struct sample sample = {};
	ssize_t written;

	reader->fd = memfd_create("input", 0);
	reader->cr_ends_line = size % 2;
	written = pwrite(reader->fd, data, size, 0);
	assert(written == (ssize_t)size);
	while (line_reader_fill(reader) > 0) {
		while ((line = line_reader_next(reader, &problem))) {
			if (!problem)
				parse_line(line, &sample);
		}
	}
	/* No line is lost, not even one that is too long. */
	if (!reader->wide && !(reader->cr_ends_line && memchr(data, '\r', size)))
		assert(reader->number == count_lines(data, size));
	close(reader->fd);
	free(reader);
	return 0;
}
