// SPDX-License-Identifier: GPL-2.0
/* Prints findings, as text or as JSON. */
#include "print/finding.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"

static const struct {
	const char *name, *label;
} kinds[] = {
	[FINDING_DANGLING] = { "dangling", "DANGLING" },
	[FINDING_FOREIGN] = { "foreign", "FOREIGN" },
	[FINDING_STUCK] = { "stuck", "STUCK" },
	[FINDING_CRASH] = { "crash", "CRASH" },
	[FINDING_LEFT_ON] = { "left_on", "LEFT ON" },
};

const char *finding_label(const struct finding *finding)
{
	if (finding->problem)
		return kinds[finding->kind].label;
	return finding->allowed ? "allowed" : "note";
}

int finding_print(const struct finding *finding, bool as_json)
{
	struct json json;

	if (!as_json) {
		printf("%s%-8s%s  ", finding->problem ? color(COLOR_RED) : "",
		       finding_label(finding), color(COLOR_RESET));
		text_printf(stdout, "%s\n", finding->text);
		return stdout_check();
	}
	json_begin(&json, "finding");
	json_string(&json, "kind", kinds[finding->kind].name);
	json_bool(&json, "problem", finding->problem);
	json_string(&json, "subject", finding->subject);
	json_string(&json, "symbol", finding->symbol);
	json_string(&json, "module", finding->module);
	json_uint(&json, "op", finding->op);
	json_uint(&json, "pid", finding->task.comm ? finding->task.pid : UNKNOWN);
	json_string(&json, "comm", finding->task.comm);
	json_uint(&json, "time_ns", finding->time_ns);
	json_bool(&json, "allowed", finding->allowed);
	json_string(&json, "text", finding->text);
	return json_end(&json);
}

static int sum_json(const struct findings *findings)
{
	const char *without = findings->doubt ? "unknown" : "clean";
	struct json json;

	json_begin(&json, "check");
	json_string(&json, "result", findings->nr_problems ? "problems" : without);
	json_uint(&json, "problems", findings->nr_problems);
	json_string(&json, "doubt", findings->doubt);
	json_array_begin(&json, "not_looked_at");
	for (size_t i = 0; i < findings->nr_unseen; i++)
		json_string(&json, NULL, findings->unseen[i]);
	json_array_end(&json);
	return json_end(&json);
}

int findings_print(const struct findings *findings, bool json)
{
	size_t nr_problems = findings->nr_problems;

	for (size_t i = 0; i < findings->nr; i++)
		finding_print(&findings->items[i], json);
	if (json)
		return sum_json(findings);
	if (nr_problems)
		printf("%zu problem%s%s", nr_problems, text_plural(nr_problems),
		       findings->doubt ? ", and perhaps more" : "");
	else
		fputs(findings->doubt ? "Cannot tell" : "No problems", stdout);
	if (findings->doubt)
		printf(", as %s", findings->doubt);
	for (size_t i = 0; i < findings->nr_unseen; i++)
		printf("%s%s", i ? "; " : ". Not looked at: ", findings->unseen[i]);
	puts(".");
	return stdout_check();
}
