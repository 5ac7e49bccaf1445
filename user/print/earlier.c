// SPDX-License-Identifier: GPL-2.0
/*
 * A report is replaced without a question, so a file that only begins like one must not pass for
 * one: a log with a report in it, another test's KTAP, another exporter's metrics. Every line must
 * be one that the format has, and the line that each report has once must be there once.
 */
#include <regex.h>
#include <string.h>

#include "base/alloc.h"
#include "print/earlier.h"
#include "print/ktap.h"

/* The longest line is an operation in JSON, with its lists of CPUs. */
#define LINE_SIZE (1 << 20)

#define TOTAL "(at least )?[0-9]+ operations?, [0-9]+ sites? and [0-9]+ cross-calls? in .*"
#define HEADING "( CPU)? +OPS +OPS/S .*|TIME +OP  CAUSE .*"
#define ROW " *([0-9]+ +){1,2}[0-9]+\\.[0-9]{2} +[0-9].*"
#define OPERATION "[0-9?][-0-9:. ]* [0-9]+  [a-z_]+  .*"
#define REMARK "[0-9]+ TLB flush(es)?, .*|-- gap: .* --|not in the baseline: .*"
#define TEXT TOTAL "|" HEADING "|" ROW "|" OPERATION "|" REMARK

static const struct form {
	const char *any_line, *once;
} forms[] = {
	{ "^(" TEXT ")?$", "^" TOTAL },
	{ "^\\{\"type\":\"(stat|total|assertion|new_subject|op|gap)\",.*}$",
	  "^\\{\"type\":\"total\",\"since_ns\":" },
	{ "^(" KTAP_VERSION_LINE "|1\\.\\.[0-9]+|#|# (" TEXT ")|(not )?ok [0-9]+ .*)$",
	  "^(# " TOTAL "|not ok [0-9]+ " KTAP_TROUBLE_CASE " )" },
	{ "^(# (HELP|TYPE) )?ktext_[a-z_]+[ {]", "^ktext_complete " },
};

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

bool is_earlier_report(FILE *file)
{
	char *line = xmalloc(LINE_SIZE);
	bool is = fgetc(file) == EOF && !ferror(file);

	for (size_t i = 0; !is && i < ARRAY_SIZE(forms); i++)
		is = has_form(file, &forms[i], line);
	free(line);
	return is;
}
