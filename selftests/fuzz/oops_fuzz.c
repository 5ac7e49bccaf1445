// SPDX-License-Identifier: GPL-2.0
/* A kernel log, in which "explain" looks for reports. */
#include "check/oops.h"
#include "fuzz.h"

static int check_report(const struct oops *oops, void *arg)
{
	touch_string(oops->title);
	touch_string(oops->cpu_line);
	touch_string(oops->modules);
	assert(oops->code_size <= OOPS_CODE_MAX && oops->code_index <= oops->code_size);
	assert(oops->nr_frames <= OOPS_FRAMES_MAX && oops->nr_registers <= OOPS_REGISTERS_MAX);
	assert(memchr(oops->place.name, 0, sizeof(oops->place.name)));
	for (size_t i = 0; i < oops->nr_frames; i++)
		assert(memchr(oops->frames[i].spec.name, 0, sizeof(oops->place.name)));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct oops_reader *reader = xcalloc(1, sizeof(*reader));
	char *text = input_string(data, size);
	unsigned long number = 0;

	reader->arch = arch_named(NULL);
	reader->fn = check_report;
	for (char *rest = text; rest;) {
		/* In a copy of its own, so that the sanitizer sees a read beyond its end. */
		char *line = xstrdup(strsep(&rest, "\n"));

		oops_read_line(reader, line, ++number);
		free(line);
	}
	oops_read_end(reader);
	free(text);
	free(reader);
	return 0;
}
