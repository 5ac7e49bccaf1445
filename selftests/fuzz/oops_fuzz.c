// SPDX-License-Identifier: GPL-2.0
/* A kernel log, in which "explain" looks for reports. */
#include "check/log_file.h"
#include "check/oops.h"
#include "fuzz.h"

static int check_report(struct log_report *report, void *arch)
{
	struct oops oops;

	oops_parse(arch, report, &oops);
	touch_string(oops.title);
	touch_string(oops.task_line);
	touch_string(oops.modules);
	assert(oops.code_size <= OOPS_CODE_MAX && oops.code_index <= oops.code_size);
	assert(memchr(oops.place.name, 0, sizeof(oops.place.name)));
	for (size_t i = 0; i < oops.nr_frames; i++)
		assert(memchr(oops.frames[i].spec.name, 0, sizeof(oops.place.name)));
	for (size_t i = 0; i < oops.nr_values; i++)
		assert(memchr(oops.values[i].name, 0, sizeof(oops.values[i].name)));
	oops_free(&oops);
	log_report_free(report);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct arch *arch = arch_named(size % 2 ? "arm64" : NULL);
	struct log_file log = { { arch, check_report, (void *)arch } };
	char *text = input_string(data, size);
	unsigned long number = 0;

	for (char *rest = text; rest;) {
		/* In a copy of its own, so that the sanitizer sees a read beyond its end. */
		char *line = xstrdup(strsep(&rest, "\n"));

		log_file_add(&log, line, ++number);
		free(line);
	}
	log_file_flush(&log, true);
	free(text);
	return 0;
}
