// SPDX-License-Identifier: GPL-2.0
/* Gathers a report in memory, and then writes it whole: to a file, or wrapped up as KTAP. */
#include <errno.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "print/earlier.h"
#include "print/report.h"

const char *const report_format_names[] = { "text", "json", "ktap", "prometheus", NULL };

static FILE *open_file(const struct report *report)
{
	return newfile_open_report(report->path, report->force, is_earlier_report);
}

int report_check(const struct report *report)
{
	FILE *file;

	if (!report->path)
		return 0;
	file = open_file(report);
	return file ? newfile_close(file, false) : -EIO;
}

void report_route_cmd(const struct report *report, struct follow *follow)
{
	if (report->path)
		return;
	if (report->format == REPORT_KTAP)
		follow->relay = ktap_comment;
	else if (report->format != REPORT_TEXT)
		follow->owns_stdout = true;
}

void report_begin(struct report *report)
{
	if (!report->path && report->format != REPORT_KTAP)
		return;
	report->saved = stdout;
	stdout = xcheck(open_memstream(&report->text, &report->size));
}

void report_case(struct report *report, const char *name, enum status status, const char *why)
{
	*array_push(report->cases, report->nr_cases) = (struct ktap_case){ xstrdup(name), status,
									   xstrdup(why) };
}

static int write_out(const struct report *report)
{
	FILE *out = report->path ? open_file(report) : stdout;

	if (!out)
		return -EIO;
	if (report->format == REPORT_KTAP)
		ktap_print(out, report->text, report->cases, report->nr_cases);
	else
		fwrite(report->text, 1, report->size, out);
	return report->path ? newfile_close(out, true) : 0;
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
	for (size_t i = 0; i < report->nr_cases; i++) {
		free(report->cases[i].name);
		free(report->cases[i].why);
	}
	free(report->cases);
	report->cases = NULL;
	report->nr_cases = 0;
	return err ? err : stdout_flush();
}
