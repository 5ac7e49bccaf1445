// SPDX-License-Identifier: GPL-2.0
/* Gathers a report in memory, and then writes it whole: to a file, or wrapped up as KTAP. */
#include <errno.h>
#include <regex.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "base/text.h"
#include "print/report.h"

#define KTAP_VERSION_LINE "KTAP version 1"
/* The indentation keeps a line such as "Subtest: x" from becoming a header. */
#define CMD_PREFIX "#   "

/* The longest line is an operation in JSON, with its lists of CPUs. */
#define LINE_SIZE (1 << 20)

#define TOTAL "(at least )?[0-9]+ operations?, [0-9]+ sites? and [0-9]+ cross-calls? in .*"
#define HEADING "( CPU)? +OPS +OPS/S .*|TIME +OP  CAUSE .*"
#define ROW " *([0-9]+ +){1,2}[0-9]+\\.[0-9]{2} +[0-9].*"
#define OPERATION "[0-9?][-0-9:. ]* [0-9]+  [a-z_]+  .*"
#define REMARK "[0-9]+ TLB flush(es)?, .*|-- gap: .* --|not in the baseline: .*"
#define TEXT TOTAL "|" HEADING "|" ROW "|" OPERATION "|" REMARK
#define SUMMARY "(No problems|[0-9]+ problems?|Cannot tell)[.,] .*"
#define FINDINGS SUMMARY "|(DANGLING|FOREIGN|STUCK|CRASH|LEFT ON|note|allowed)  .*"

/*
 * A report is replaced without a question, so a file that only begins like one must not pass for
 * one: a log with a report in it, another test's KTAP, another exporter's metrics. Every line must
 * be one that the format has, and the line that each report has once must be there once.
 */
static const struct form {
	const char *any_line, *once;
} forms[] = {
	{ "^(" TEXT ")?$", "^" TOTAL },
	{ "^\\{\"type\":\"(stat|total|assertion|new_subject|op|gap)\",.*}$",
	  "^\\{\"type\":\"total\",\"since_ns\":" },
	{ "^(" KTAP_VERSION_LINE "|1\\.\\.[0-9]+|#|# (" TEXT ")|(not )?ok [0-9]+ .*)$",
	  "^(# " TOTAL "|not ok [0-9]+ " KTAP_TROUBLE_CASE " )" },
	{ "^(# (HELP|TYPE) )?ktext_[a-z_]+[ {]", "^ktext_complete " },
	{ "^(" FINDINGS ")$", "^" SUMMARY },
	{ "^\\{\"type\":\"(finding|check)\",.*}$", "^\\{\"type\":\"check\"," },
	{ "^(" KTAP_VERSION_LINE "|1\\.\\.[0-9]+|# (" FINDINGS ")|(not )?ok [0-9]+ .*)$",
	  "^# " SUMMARY },
};

/* These describe standard output. */
static bool has_version, has_cases;
static char last_byte = '\n';

const char *const report_format_names[] = { "text", "json", "ktap", "prometheus", NULL };

static void put_version(FILE *out)
{
	if (out != stdout || !has_version)
		fputs(KTAP_VERSION_LINE "\n", out);
	has_version |= out == stdout;
}

/*
 * Prints a piece of CMD's output on standard output, as comments of the report that follows. The
 * last piece is empty.
 *
 * The kernel's kunit_parser.py takes the first version line that it finds anywhere in a line, and
 * all that stands before that as the prefix of every line. So ours comes before any output of CMD,
 * and CMD's own cases cannot pass for the verdict.
 */
static void ktap_comment(const char *bytes, size_t size)
{
	put_version(stdout);
	for (size_t i = 0; i < size; i++) {
		/* To the parser, a carriage return ends a line too. */
		if (last_byte == '\n' || (last_byte == '\r' && bytes[i] != '\n'))
			fputs(CMD_PREFIX, stdout);
		last_byte = bytes[i];
		putchar_unlocked(last_byte);
	}
	if (!size && last_byte != '\n')
		putchar_unlocked('\n');
}

/* A hash would start a directive. */
static void put_words(FILE *out, const char *words)
{
	char *copy = xstrdup(words);

	for (char *hash = copy; (hash = strchr(hash, '#'));)
		*hash = '_';
	text_put(out, copy);
	free(copy);
}

/* If CMD has skipped, the run shows nothing unless a check has failed. */
static void put_case(FILE *out, size_t number, const char *name, enum status status,
		     const char *why)
{
	bool skips = status_cmd_skipped() && status != STATUS_CHECK_FAILED &&
		     status != STATUS_TROUBLE;

	fprintf(out, "%s %zu ", skips || status == STATUS_OK ? "ok" : "not ok", number);
	put_words(out, name);
	if (skips) {
		fputs(" # SKIP ", out);
		put_words(out, why ?: "the command has skipped");
	} else if (why) {
		fputs(status == STATUS_TROUBLE ? " # ERROR " : " # ", out);
		put_words(out, why);
	}
	fputc('\n', out);
}

/* Prints all of a report that comes before its @nr cases, with the lines of @text as comments. */
static void ktap_begin(FILE *out, const char *text, size_t nr)
{
	put_version(out);
	has_cases |= out == stdout;
	fprintf(out, "1..%zu\n", nr);
	for (const char *line = text; *line;) {
		int len = (int)strcspn(line, "\n");

		fprintf(out, "#%s%.*s\n", len ? " " : "", len, line);
		line += len + !!line[len];
	}
}

void ktap_print_trouble(const char *why)
{
	if (has_cases)
		return;
	ktap_begin(stdout, "", 1);
	put_case(stdout, 1, KTAP_TROUBLE_CASE, STATUS_TROUBLE, why);
}

static bool has_form(FILE *file, const struct form *form, char *line)
{
	regex_t any_line, once;
	bool fits = true;
	size_t nr_once = 0;

	/* The patterns are sound, so only memory can be lacking. */
	if (regcomp(&any_line, form->any_line, REG_EXTENDED | REG_NOSUB) ||
	    regcomp(&once, form->once, REG_EXTENDED | REG_NOSUB))
		xcheck(NULL);
	rewind(file);
	while (fits && fgets(line, LINE_SIZE, file)) {
		char *end = strchr(line, '\n');

		if (end)
			*end = '\0';
		fits = end && !regexec(&any_line, line, 0, NULL, 0);
		nr_once += fits && !regexec(&once, line, 0, NULL, 0);
	}
	regfree(&any_line);
	regfree(&once);
	return fits && nr_once == 1 && !ferror(file);
}

/* Whether @file is empty, or holds one report, in any format, and nothing else. */
static bool is_earlier_report(FILE *file)
{
	char *line = xmalloc(LINE_SIZE);
	bool is = fgetc(file) == EOF && !ferror(file);

	for (size_t i = 0; !is && i < ARRAY_SIZE(forms); i++)
		is = has_form(file, &forms[i], line);
	free(line);
	return is;
}

static FILE *open_file(const struct report *report)
{
	return newfile_open_report(report->path, report->force, is_earlier_report);
}

const char *report_configure(struct report *report, int format, bool json)
{
	if (json && format >= 0 && format != REPORT_JSON)
		return "give either -j or --format";
	if (report->path ? !*report->path : report->force)
		return "name the file to write with -o FILE";
	if (report->path && !strcmp(report->path, "-"))
		report->path = NULL;
	report->format = json ? REPORT_JSON : MAX(format, REPORT_TEXT);
	if (report->path || report->format != REPORT_TEXT)
		color_enable(false);
	return NULL;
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
	report->cases = xcheck(open_memstream(&report->cases_text, &report->cases_size));
}

void report_case(struct report *report, const char *name, enum status status, const char *why)
{
	if (report->format == REPORT_KTAP)
		put_case(report->cases, ++report->nr_cases, name, status, why);
}

void report_cmd(struct report *report, const struct follow *follow, const char *trouble)
{
	int status = follow->cmd_status;
	char *why = status ? xasprintf("exit status %d", status) : xstrdup(trouble);

	if (follow->cmd && follow->cmd[0])
		report_case(report, follow->cmd[0], why ? STATUS_CMD_FAILED : STATUS_OK, why);
	free(why);
}

static int write_out(const struct report *report)
{
	FILE *out = report->path ? open_file(report) : stdout;

	if (!out)
		return -EIO;
	if (report->format == REPORT_KTAP)
		ktap_begin(out, report->text, report->nr_cases);
	else
		fwrite(report->text, 1, report->size, out);
	fputs(report->cases_text, out);
	return report->path ? newfile_close(out, true) : 0;
}

int report_end(struct report *report)
{
	int err = 0;

	if (report->saved) {
		/* Only a lack of memory makes these fail. */
		if (fclose(stdout) || fclose(report->cases))
			xcheck(NULL);
		xcheck(report->text);
		xcheck(report->cases_text);
		stdout = report->saved;
		report->saved = NULL;
		err = write_out(report);
		free(report->text);
		free(report->cases_text);
		report->nr_cases = 0;
	}
	return err ? err : stdout_flush();
}
