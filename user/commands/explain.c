// SPDX-License-Identifier: GPL-2.0
/* ktextctl explain: says what each crash in a kernel log had to do with changes to the code. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "check/crash.h"
#include "check/log_file.h"
#include "commands/commands.h"
#include "print/explanation.h"
#include "source/dump/dump.h"

struct explainer {
	struct examiner examiner;
	struct debuginfo debuginfo;
	enum explanation_form form;
	unsigned long nr_printed, nr_refused;
};

static int print_verdict(struct examiner *examiner, const struct crash *crash)
{
	struct explainer *e = container_of(examiner, struct explainer, examiner);
	int err;

	if (e->nr_printed++ && e->form != EXPLAIN_JSON)
		putchar('\n');
	doubt_heed((struct doubt){ crash->doubt });
	err = explanation_print(examiner->replay, &e->debuginfo, crash, e->form);
	return err ? err : stdout_flush();
}

static int explain_report(struct log_report *report, void *arg)
{
	struct explainer *e = arg;
	int err = examine_given(&e->examiner, report);

	log_report_free(report);
	e->nr_refused += err == -EDOM;
	return err == -EDOM ? 0 : err;
}

static int explain_own(struct explainer *e, const char *path)
{
	const struct store_info *info = store_info(e->examiner.replay->store);
	int err = examine_own(&e->examiner, 0);

	if (err)
		return err;
	if (!(info->holds & STORE_LOG))
		return msg_fail(
			STATUS_TROUBLE,
			"%s is from an older ktext, which did not keep the kernel's reports: name a copy of the log",
			path);
	if (info->holds & STORE_UNSURE_LOG)
		return msg_fail(
			e->nr_printed ? STATUS_GAP : STATUS_TROUBLE,
			"%s may lack some of the kernel's reports, as its log was overwritten or could not be read: name a copy of the log",
			path);
	if (!e->nr_printed)
		return msg_fail(
			STATUS_TROUBLE, "%s has no oops, panic or warning%s", path,
			info->state == STORE_CUT_SHORT ?
				", but was cut short: if the machine crashed, name the console's log" :
				"");
	return 0;
}

/* A script may have inherited a pipe into which nothing will ever come. */
static bool has_log_on_stdin(struct explainer *e, const struct args *args)
{
	struct stat st;

	if (fstat(STDIN_FILENO, &st) || S_ISCHR(st.st_mode))
		return false;
	if (!args->input)
		return true;
	if (!strcmp(args->input, "-") || dump_recognizes(args->input))
		return false;
	if (!(store_info(e->examiner.replay->store)->holds & STORE_LOG) ||
	    log_comes_soon(STDIN_FILENO))
		return true;
	msg_note("nothing has come on standard input; to wait for it, give - as the log");
	return false;
}

static int explain(struct explainer *e, const struct args *args)
{
	const char *path = args->operands[0], *history = args->input ?: "the kernel's log";
	bool is_file = path && strcmp(path, "-") != 0;
	struct replay *replay = e->examiner.replay;
	struct log_file log = { { replay->map->arch, explain_report, e } };
	int fd, ret;

	if (!path && !has_log_on_stdin(e, args))
		return explain_own(e, history);
	fd = is_file ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC) : dup(STDIN_FILENO);
	if (fd < 0)
		return msg_fail(-errno, "cannot open %s: %m", path);
	if (isatty(fd))
		msg_note("paste the log, and end it with Ctrl-D");
	ret = log_file_read(&log, fd, is_file ? path : "standard input",
			    store_info(replay->store)->zone);
	close(fd);
	if (ret < 0 || e->nr_refused)
		return ret < 0 ? ret : STATUS_TROUBLE;
	if (!path && args->input && !ret)
		return explain_own(e, history);
	if (!e->nr_printed)
		return msg_fail(
			STATUS_TROUBLE,
			"%s has no oops, panic or warning: give the kernel's log as plain text, as dmesg prints it",
			is_file ? path : "standard input");
	return 0;
}

/* A boot image has the code as it should be, but no source lines. */
static struct finder *find_debug_files(const struct args *args, const char *release)
{
	const char **paths = NULL;
	struct finder *finder;
	size_t nr = 0;

	for (size_t i = 0; i < args->files.nr; i++) {
		struct elf_file *file = elf_file_read(args->files.items[i], false);

		if (!file->is_boot_image)
			*array_push(paths, nr) = args->files.items[i];
		elf_file_close(file);
	}
	finder = finder_new(release, DEBUG_DIR, paths, nr);
	free(paths);
	return finder;
}

static int run(struct args *args)
{
	struct explainer e = {};
	bool all_frames = false;
	const struct option_spec options[] = {
		DEBUG_OPTION(&args->files),
		{ 0, "frames", NULL, "print every frame", &all_frames },
		{},
	};
	const struct store_info *info;
	struct replay *replay;
	int ret;

	options_parse(args, options);
	if (args->nr_operands > 1)
		usage_error(args, "give one log, or join them with cat");
	if (args->nr_operands && !strcmp(args->operands[0], "-") && args->input &&
	    !strcmp(args->input, "-"))
		usage_error(args, "standard input cannot be both the recording and the log");
	e.form = args->json ? EXPLAIN_JSON : all_frames ? EXPLAIN_ALL_FRAMES : EXPLAIN_TEXT;
	replay = open_history(args, STORE_ALL | STORE_ATTACHMENTS | STORE_LOG);
	info = store_info(replay->store);
	e.examiner =
		(struct examiner){ replay, { args->files.items, args->files.nr }, print_verdict };
	e.debuginfo.finder = find_debug_files(args, info->release);
	ret = e.debuginfo.finder ? explain(&e, args) : -EINVAL;
	if (ret >= 0 && !e.examiner.originals.disk)
		finder_warn_unused(e.debuginfo.finder, replay->map);
	examiner_free(&e.examiner);
	debuginfo_free(&e.debuginfo);
	return ret;
}

const struct command explain_command = {
	.name = "explain",
	.summary = "say whether a change to the code caused a crash, and whose",
	.synopsis = "[-i FILE] [-k FILE] [--frames] [LOG]",
	.description =
		"Explains each oops, panic, warning and stall in a kernel's log. That is LOG, or\n"
		"what is piped in, or else the log that the kernel, recording or dump holds.\n",
	.examples = "ktextctl explain\n"
		    "dmesg -w | ktextctl explain\n"
		    "ktextctl explain -i /var/log/ktext/previous console.log\n"
		    "ktextctl explain -i /var/crash/vmcore\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_OPERANDS,
	.run = run,
};
