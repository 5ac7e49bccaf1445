// SPDX-License-Identifier: GPL-2.0
/* ktextctl explain: says what each crash in a kernel log had to do with changes to the code. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/lines.h"
#include "commands/commands.h"
#include "print/explanation.h"
#include "source/dump/dump.h"

static const char dumps_log[] = "the dump's log";

struct explainer {
	struct replay *replay;
	struct debuginfo debuginfo;
	bool json, printed;
	int status;
	struct crash crash;
	struct oops_reader reports;
	struct line_reader lines;
};

static int explain_report(const struct oops *oops, void *arg)
{
	struct explainer *e = arg;
	/* The report may have come through a pipe since the history was opened. */
	int err = store_refresh(e->replay->store);

	if (!err)
		err = replay_update(e->replay);
	if (!err)
		err = crash_examine(e->replay, oops, &e->crash);
	if (err == -EDOM) {
		e->status = STATUS_TROUBLE;
		return 0;
	}
	if (err)
		return err;
	if (e->printed && !e->json)
		putchar('\n');
	e->printed = true;
	doubt_heed((struct doubt){ e->crash.doubt });
	err = explanation_print(e->replay, &e->debuginfo, &e->crash, e->json);
	return err ? err : stdout_flush();
}

static int open_own_log(const char *path)
{
	struct memory *memory = memory_open(path);
	FILE *log = memory ? xcheck(fdopen(memfd_create("log", MFD_CLOEXEC), "w")) : NULL;
	int fd = log && !dump_log(memory, log) && !fflush(log) ? dup(fileno(log)) : -1;

	if (memory) {
		fclose(log);
		memory_close(memory);
	}
	if (fd >= 0)
		lseek(fd, 0, SEEK_SET);
	return fd;
}

static int open_log(const struct args *args, const char **name)
{
	const char *path = args->operands[0];
	int fd;

	*name = path ?: "standard input";
	if (!path && args->input && dump_recognizes(args->input)) {
		*name = dumps_log;
		return open_own_log(args->input);
	}
	if (path && strcmp(path, "-") != 0) {
		fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
		return fd < 0 ? msg_fail(-1, "cannot open %s: %m", path) : fd;
	}
	if (args->input && !strcmp(args->input, "-"))
		usage_error(args, "standard input cannot be both the recording and the log");
	if (isatty(STDIN_FILENO))
		msg_note("paste the log, and end it with Ctrl-D");
	return dup(STDIN_FILENO);
}

static int explain_log(struct explainer *e, const char *name)
{
	const char *problem;
	char *line;
	int ret, more;

	e->reports = (struct oops_reader){ e->replay->map->arch, explain_report, e };
	do {
		more = line_reader_fill(&e->lines);
		ret = more < 0 ? msg_fail(more, "cannot read %s: %s", name, strerror(-more)) : 0;
		/* A line that has a problem is read all the same, as a serial line gives some noise. */
		while (more > 0 && !ret && (line = line_reader_next(&e->lines, &problem)))
			ret = oops_read_line(&e->reports, line, e->lines.number);
	} while (more > 0 && !ret);
	more = oops_read_end(&e->reports);
	if (!ret)
		ret = more;
	if (!ret && !e->reports.nr_reports && name == dumps_log)
		return msg_fail(STATUS_TROUBLE, "%s has no oops, panic or warning", name);
	if (!ret && !e->reports.nr_reports)
		return msg_fail(
			STATUS_TROUBLE,
			"%s has no oops, panic or warning: give the kernel's log as plain text, as dmesg prints it",
			name);
	return ret ? ret : e->status;
}

static int run(struct args *args)
{
	const struct option_spec options[] = { DEBUG_OPTION(&args->files), {} };
	static struct explainer e; /* too large for the stack */
	const char *name;
	int ret;

	options_parse(args, options);
	if (args->nr_operands > 1)
		usage_error(args, "give one log, or join them with cat");
	e.json = args->json;
	e.lines.fd = open_log(args, &name);
	if (e.lines.fd < 0)
		return STATUS_TROUBLE;
	e.replay = open_history(args, STORE_ALL);
	e.debuginfo.finder = finder_new(store_info(e.replay->store)->release, DEBUG_DIR,
					args->files.items, args->files.nr);
	ret = e.debuginfo.finder ? explain_log(&e, name) : -EINVAL;
	if (ret >= 0)
		finder_warn_unused(e.debuginfo.finder, e.replay->map);
	debuginfo_free(&e.debuginfo);
	close(e.lines.fd);
	return ret;
}

const struct command explain_command = {
	.name = "explain",
	.summary = "say what stood where the kernel crashed, and who changed it",
	.synopsis = "[-i FILE] [-k FILE] [LOG]",
	.description =
		"Reads a kernel log, by default from standard input or from the crash dump that\n"
		"-i names, and explains each oops, panic and warning in it.\n",
	.examples = "dmesg | ktextctl explain\n"
		    "ktextctl explain -i /var/log/ktext/previous console.log\n"
		    "ktextctl explain -i /var/crash/vmcore\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_OPERANDS,
	.run = run,
};
