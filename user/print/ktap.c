// SPDX-License-Identifier: GPL-2.0
/*
 * The parser takes the first version line that it finds anywhere in a line, and all that stands
 * before that as the prefix of every line. So ours comes before any output of CMD, which is turned
 * into comments, and CMD's own cases cannot pass for the verdict.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "print/ktap.h"

/* The indentation keeps a line such as "Subtest: x" from becoming a header. */
#define CMD_PREFIX "#   "

/* These describe standard output. */
static bool has_version, has_cases;
static char last_byte = '\n';

static void put_version(FILE *out)
{
	if (out != stdout || !has_version)
		fputs(KTAP_VERSION_LINE "\n", out);
	has_version |= out == stdout;
}

void ktap_comment(const char *bytes, size_t size)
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
static void put_case(FILE *out, size_t number, const struct ktap_case *test)
{
	bool skips = status_cmd_skipped() && test->status != STATUS_CHECK_FAILED &&
		     test->status != STATUS_TROUBLE;

	fprintf(out, "%s %zu ", skips || test->status == STATUS_OK ? "ok" : "not ok", number);
	put_words(out, test->name);
	if (skips) {
		fputs(" # SKIP ", out);
		put_words(out, test->why ?: "the command has skipped");
	} else if (test->why) {
		fputs(test->status == STATUS_TROUBLE ? " # ERROR " : " # ", out);
		put_words(out, test->why);
	}
	fputc('\n', out);
}

void ktap_print(FILE *out, const char *text, const struct ktap_case *cases, size_t nr)
{
	put_version(out);
	has_cases |= out == stdout;
	fprintf(out, "1..%zu\n", nr);
	for (const char *line = text; *line;) {
		int len = (int)strcspn(line, "\n");

		fprintf(out, "#%s%.*s\n", len ? " " : "", len, line);
		line += len + !!line[len];
	}
	for (size_t i = 0; i < nr; i++)
		put_case(out, i + 1, &cases[i]);
}

void ktap_print_trouble(const char *why)
{
	const struct ktap_case test = { KTAP_TROUBLE_CASE, STATUS_TROUBLE, (char *)why };

	if (!has_cases)
		ktap_print(stdout, "", &test, 1);
}
