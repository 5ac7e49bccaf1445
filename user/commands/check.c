// SPDX-License-Identifier: GPL-2.0
/* ktextctl check: says whether anything is wrong with the kernel's code, or a run has left some. */
#include "commands/checking.h"
#include "commands/commands.h"
#include "print/finding.h"
#include "print/report.h"

struct check {
	struct checking checking;
	struct report report;
};

/* @first is the first problem of that kind, or NULL. */
static void add_case(struct check *check, enum finding_kind kind, const struct finding *first)
{
	static const char *const names[] = {
		[FINDING_DANGLING] = "nothing leads into freed code",
		[FINDING_FOREIGN] = "no code is foreign",
		[FINDING_STUCK] = "no patch is stuck",
		[FINDING_CRASH] = "no change has caused a crash",
		[FINDING_LEFT_ON] = "nothing is left on",
	};
	const char *doubt = check->checking.findings.doubt;
	char *why = doubt ? xasprintf("cannot tell, as %s", doubt) : NULL;

	if (first)
		report_case(&check->report, names[kind], STATUS_CHECK_FAILED, first->text);
	else if (kind != FINDING_LEFT_ON || check->checking.audit.since)
		report_case(&check->report, names[kind], doubt ? STATUS_GAP : STATUS_OK, why);
	free(why);
}

static int print_report(struct check *check)
{
	const struct findings *findings = &check->checking.findings;
	const struct follow *follow = &check->checking.follow;
	const struct finding *first[NR_FINDING_KINDS] = {};

	report_begin(&check->report);
	findings_print(findings, check->report.format == REPORT_JSON);
	report_cmd(&check->report, follow, follow->end == FOLLOW_SIGNAL ? "interrupted" : NULL);
	for (size_t i = findings->nr; i--;)
		if (findings->items[i].problem)
			first[findings->items[i].kind] = &findings->items[i];
	for (enum finding_kind kind = 0; kind < NR_FINDING_KINDS; kind++)
		add_case(check, kind, first[kind]);
	return report_end(&check->report);
}

/* A report from an earlier run must not stand for this one, and a harness needs its cases. */
static void report_trouble(struct check *check)
{
	char *why = xstrdup(msg_last());

	report_begin(&check->report);
	report_cmd(&check->report, &check->checking.follow, "it was not run to its end");
	report_case(&check->report, KTAP_TROUBLE_CASE, STATUS_TROUBLE, why);
	free(why);
	report_end(&check->report);
}

static void parse(struct check *check, struct args *args)
{
	static const char *const formats[] = { "text", "json", "ktap", NULL };
	int format = -1;
	const struct option_spec options[] = {
		SINCE_OPTION(&check->checking),
		ALLOW_OPTION(&check->checking),
		LOG_OPTION(&check->checking),
		FILES_OPTION(args),
		{ 0, "format", "FORMAT", "text, json or ktap", .choice = &format, formats },
		{ 'o', "output", "FILE", "write the report to FILE", .text = &check->report.path,
		  .once = "name one file" },
		{ 0, "force", NULL, "replace FILE even if it is no earlier report",
		  &check->report.force },
		{},
	};
	const char *problem;

	options_parse(args, options);
	problem = report_configure(&check->report, format, args->json);
	if (problem)
		usage_error(args, "%s", problem);
	checking_prepare(&check->checking, args);
	report_route_cmd(&check->report, &check->checking.follow);
}

static int run(struct args *args)
{
	struct check check = {};
	int status;

	parse(&check, args);
	if (report_check(&check.report))
		return STATUS_TROUBLE;
	status = checking_run(&check.checking, args);
	if (status == STATUS_TROUBLE)
		report_trouble(&check);
	else if (print_report(&check))
		status = STATUS_TROUBLE;
	checking_free(&check.checking);
	return status;
}

const struct command check_command = {
	.name = "check",
	.summary = "find what dangles, is foreign or stuck, or what a run has left on",
	.synopsis = "[-i FILE] [--since WHEN] [OPTION...]\n"
		    "[OPTION...] -- CMD...",
	.description =
		"Finds handlers and calls that lead into freed code, writes that no mechanism made,\n"
		"stuck patches, crashes that a change caused, and attachments that a run has left.\n"
		"Exits with 1 on a problem, and with 3 if it cannot tell.\n",
	.examples = "ktextctl check\n"
		    "ktextctl check -- ./my-test\n"
		    "ktextctl check --format ktap --allow 'audit_*' -- ./my-test\n"
		    "ktextctl check -i run.ktext --since start\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_CMD,
	.run = run,
};
