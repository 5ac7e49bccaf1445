// SPDX-License-Identifier: GPL-2.0
/* ktextctl report: does as check does, and writes one page that shows the run. */
#include <errno.h>
#include <string.h>

#include "base/newfile.h"
#include "commands/checking.h"
#include "commands/commands.h"
#include "export/page.h"
#include "print/finding.h"

/* A crash ends its recording, so the log may have it a little after the history's end. */
#define AFTERMATH_NS (60 * NSEC_PER_SEC)

struct reporting {
	struct checking checking;
	const char *path;
	bool force, has_until;
	struct when until;
};

static int find_window(const struct reporting *r, struct replay *replay, struct span *window)
{
	const struct findings *findings = &r->checking.findings;
	const struct store_info *info = store_info(replay->store);
	struct moment since = { .ns = info->start_ns }, until = { .ns = info->end_ns };

	if ((r->checking.audit.since && moment_find(replay, r->checking.audit.since, &since)) ||
	    (r->has_until && moment_find_within(replay, &r->until, &until)))
		return -EINVAL;
	if (since.ns == UNKNOWN || until.ns == UNKNOWN)
		return msg_fail(-EINVAL, "the time of that operation is not known: give a time");
	if (until.ns < since.ns)
		return msg_fail(-EINVAL, "--until is before --since");
	*window = (struct span){ since.ns, until.ns };
	for (size_t i = 0; !r->has_until && i < findings->nr; i++)
		if (findings->items[i].time_ns - until.ns < AFTERMATH_NS)
			window->last = MAX(window->last, findings->items[i].time_ns);
	return 0;
}

static int write_page(const struct reporting *r, const struct page *page)
{
	FILE *out = newfile_open_report(r->path, r->force, is_page);
	int err;

	if (!out)
		return -EIO;
	err = page ? page_write(page, out) : 0;
	return newfile_close(out, page && !err) ? -EIO : err;
}

static int report(struct reporting *r, struct args *args)
{
	struct checking *checking = &r->checking;
	struct page page = { .findings = &checking->findings, .cmd = args->operands };
	int status = checking_run(checking, args);

	page.replay = args->replay;
	page.cmd_status = checking->follow.cmd_status;
	if (status == STATUS_TROUBLE || find_window(r, page.replay, &page.window) ||
	    write_page(r, &page)) {
		/* The page of an earlier run must not stand for this one. */
		char *why = xstrdup(msg_last());

		write_page(r, &(struct page){ why });
		free(why);
		return STATUS_TROUBLE;
	}
	return findings_print(&checking->findings, args->json) ? STATUS_TROUBLE : status;
}

static int run(struct args *args)
{
	struct reporting r = {};
	int status;
	const struct option_spec options[] = {
		{ 'o', "output", "PAGE", "the file to write", .text = &r.path,
		  .once = "name one file" },
		{ 0, "force", NULL, "replace PAGE even if it is no earlier report", &r.force },
		SINCE_OPTION(&r.checking),
		ALLOW_OPTION(&r.checking),
		LOG_OPTION(&r.checking),
		FILES_OPTION(args),
		{ 0, "until", "WHEN", "end the timeline and the ranking there", &r.has_until,
		  .when = &r.until },
		{},
	};

	options_parse(args, options);
	if (!r.path || !*r.path || !strcmp(r.path, "-"))
		usage_error(args, "name the file to write with -o PAGE.html");
	if (r.has_until && args->nr_operands)
		usage_error(args, "CMD is shown to its end: leave out --until");
	checking_prepare(&r.checking, args);
	r.checking.follow.owns_stdout = args->json;
	/* This finds a file that cannot be written before any work is done. */
	status = write_page(&r, NULL) ? STATUS_TROUBLE : report(&r, args);
	checking_free(&r.checking);
	return status;
}

const struct command report_command = {
	.name = "report",
	.summary = "write one web page that shows a run at a glance",
	.synopsis = "[-i FILE] [--since WHEN] [--until WHEN] [OPTION...] -o PAGE\n"
		    "[OPTION...] -o PAGE -- CMD...",
	.description =
		"Prints what check finds, and exits as it does. The page has that, a timeline of\n"
		"hooks, keys and modules, and a ranking. It holds no kernel address.\n",
	.examples = "ktextctl report -o run.html -- ./my-test\n"
		    "ktextctl report -i run.ktext --log console.log -o run.html\n"
		    "ktextctl report -i /var/crash/vmcore -o crash.html\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_CMD,
	.run = run,
};
