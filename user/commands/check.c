// SPDX-License-Identifier: GPL-2.0
/* ktextctl check: says whether anything is wrong with the kernel's code, or a run has left some. */
#include "check/audit.h"
#include "commands/commands.h"
#include "print/finding.h"
#include "print/report.h"

struct check {
	struct audit audit;
	struct findings findings;
	struct report report;
	struct texts allowed;
	struct when since;
	struct follow follow;
};

static bool is_allowed(const struct check *check, const struct finding *finding)
{
	for (size_t i = 0; finding->problem && i < check->allowed.nr; i++) {
		const char *glob = check->allowed.items[i];

		if (name_matches(glob, finding->subject) ||
		    program_matches(glob, finding->symbol) || name_matches(glob, finding->module))
			return true;
	}
	return false;
}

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
	const char *doubt = check->findings.doubt;
	char *why = doubt ? xasprintf("cannot tell, as %s", doubt) : NULL;

	if (first)
		report_case(&check->report, names[kind], STATUS_CHECK_FAILED, first->text);
	else if (kind != FINDING_LEFT_ON || check->audit.since)
		report_case(&check->report, names[kind], doubt ? STATUS_GAP : STATUS_OK, why);
	free(why);
}

static int print_report(struct check *check)
{
	const struct finding *first[NR_FINDING_KINDS] = {};
	bool json = check->report.format == REPORT_JSON;
	struct findings *findings = &check->findings;
	size_t nr_problems = 0;

	report_begin(&check->report);
	for (size_t i = 0; i < findings->nr; i++) {
		struct finding *finding = &findings->items[i];

		finding->allowed = is_allowed(check, finding);
		finding->problem &= !finding->allowed;
		nr_problems += finding->problem;
		if (finding->problem && !first[finding->kind])
			first[finding->kind] = finding;
		finding_print(finding, json);
	}
	findings_print_sum(findings, nr_problems, json);
	report_cmd(&check->report, &check->follow,
		   check->follow.end == FOLLOW_SIGNAL ? "interrupted" : NULL);
	for (enum finding_kind kind = 0; kind < NR_FINDING_KINDS; kind++)
		add_case(check, kind, first[kind]);
	if (report_end(&check->report))
		return STATUS_TROUBLE;
	return nr_problems ? STATUS_CHECK_FAILED : STATUS_OK;
}

/* A report from an earlier run must not stand for this one, and a harness needs its cases. */
static int report_trouble(struct check *check)
{
	char *why = xstrdup(msg_last());

	report_begin(&check->report);
	report_cmd(&check->report, &check->follow, "it was not run to its end");
	report_case(&check->report, KTAP_TROUBLE_CASE, STATUS_TROUBLE, why);
	free(why);
	report_end(&check->report);
	return STATUS_TROUBLE;
}

static int catch_up(struct follow *follow)
{
	return store_refresh(container_of(follow, struct check, follow)->audit.replay->store);
}

/* A copy of all text from before the run shows a stray write even where there is no file. */
static int run_cmd(struct check *check, struct args *args)
{
	struct store *store = check->audit.replay->store;
	struct follow *follow = &check->follow;
	int status;

	if (store_fetch_text(store, 0, UINT64_MAX) || store_refresh(store))
		return STATUS_TROUBLE;
	check->since = (struct when){ WHEN_MONOTONIC, store_info(store)->end_ns };
	check->audit.since = &check->since;
	follow->capture = live_capture(store);
	follow->settle_ns = args->settle_ns;
	follow->catch_up = catch_up;
	report_route_cmd(&check->report, follow);
	status = follow_run(follow);
	if (follow->end == FOLLOW_SIGNAL)
		check->findings.doubt = "the run was interrupted";
	/* Some attachments come or go without passing a tap. */
	return status == STATUS_TROUBLE || capture_unseen(follow->capture) ? STATUS_TROUBLE :
									     status;
}

static void parse(struct check *check, struct args *args)
{
	static const char *const formats[] = { "text", "json", "ktap", NULL };
	bool has_since = false;
	int format = -1;
	const struct option_spec options[] = {
		{ 0, "since", "WHEN", "take that moment for the start of a run", &has_since,
		  .when = &check->since },
		{ 0, "allow", "GLOB", "a subject, symbol or module that is no problem",
		  .texts = &check->allowed, .is_no_input = true },
		{ 'k', "kernel", "FILE", "a file or folder to compare the code with",
		  .texts = &args->files },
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
	if (args->nr_operands && (args->input || has_since))
		usage_error(args,
			    "CMD is checked on the running kernel, from its start: leave out %s",
			    args->input ? "-i" : "--since");
	check->audit = (struct audit){ NULL, has_since ? &check->since : NULL, args->files.items,
				       args->files.nr,
				       args->nr_operands || check->since.kind == WHEN_START };
	check->follow.cmd = args->operands;
	if (args->nr_operands)
		follow_hold_signals();
}

static int run(struct args *args)
{
	struct check check = {};
	int status = STATUS_TROUBLE;

	parse(&check, args);
	if (report_check(&check.report))
		return STATUS_TROUBLE;
	check.audit.replay = args->replay = replay_open(store_open(args->input, AUDIT_NEEDS),
							WINDOW_NONE);
	if (args->replay)
		status = args->nr_operands ? run_cmd(&check, args) : STATUS_OK;
	if (status == STATUS_TROUBLE || audit_run(&check.audit, &check.findings))
		status = report_trouble(&check);
	else
		status = status_worse(status, print_report(&check));
	findings_free(&check.findings);
	free(check.allowed.items);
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
