// SPDX-License-Identifier: GPL-2.0
/* Gathers a report in memory, and then writes it whole: to a file, or wrapped up as KTAP. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "base/text.h"
#include "print/report.h"
#include "store/file.h"

const char *const report_format_names[] = { "text", "json", "ktap", "prometheus", NULL };

int report_check(const struct report *report)
{
	FILE *file;

	if (!report->path)
		return 0;
	if (file_is_recording(report->path))
		return msg_fail(
			-EEXIST,
			"%s is a recording, which the report would replace: use another name",
			report->path);
	file = newfile_open(report->path, true);
	return file ? newfile_close(file, false) : -EIO;
}

void report_begin(struct report *report)
{
	if (!report->path && report->format != REPORT_KTAP)
		return;
	report->saved = stdout;
	stdout = xcheck(open_memstream(&report->text, &report->size));
}

void report_case(struct report *report, const char *name, const char *why, bool skipped)
{
	char *line = NULL;
	size_t size;
	FILE *out = xcheck(open_memstream(&line, &size));

	fprintf(out, "%s %zu ", why && !skipped ? "not ok" : "ok", report->nr_cases + 1);
	text_put(out, name);
	fflush(out);
	/* In a description, this would start a directive. */
	for (char *hash = line; (hash = strchr(hash, '#'));)
		*hash = '_';
	if (why)
		text_printf(out, " # %s%s", skipped ? "SKIP " : "", why);
	if (fclose(out))
		xcheck(NULL);
	*array_push(report->cases, report->nr_cases) = line;
}

static void put_ktap(const struct report *report, FILE *out)
{
	fprintf(out, "KTAP version 1\n1..%zu\n", report->nr_cases);
	for (const char *line = report->text; *line;) {
		int len = (int)strcspn(line, "\n");

		fprintf(out, "#%s%.*s\n", len ? " " : "", len, line);
		line += len + !!line[len];
	}
	for (size_t i = 0; i < report->nr_cases; i++)
		fprintf(out, "%s\n", report->cases[i]);
}

static int write_out(const struct report *report)
{
	FILE *out = report->path ? newfile_open(report->path, true) : stdout;

	if (!out)
		return -EIO;
	if (report->format == REPORT_KTAP)
		put_ktap(report, out);
	else
		fwrite(report->text, 1, report->size, out);
	if (!report->path)
		return 0;
	newfile_share();
	return newfile_close(out, true);
}

int report_end(struct report *report)
{
	int err = 0;

	if (report->saved) {
		xcheck(fclose(stdout) ? NULL : report->text);
		stdout = report->saved;
		report->saved = NULL;
		err = write_out(report);
		free(report->text);
	}
	while (report->nr_cases)
		free(report->cases[--report->nr_cases]);
	free(report->cases);
	report->cases = NULL;
	return err ?: stdout_flush();
}
