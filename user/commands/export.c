// SPDX-License-Identifier: GPL-2.0
/* "ktextctl export": chooses the format, and creates the file that export/ writes. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/newfile.h"
#include "commands/commands.h"
#include "export/export.h"

enum {
	OPTION_FORMAT = OPTION_LONG,
	OPTION_FORCE
};

enum {
	FORMAT_PERF,
	FORMAT_PPROF,
	FORMAT_PERFETTO
};

static const char *const format_names[] = {
	[FORMAT_PERF] = "perf",
	[FORMAT_PPROF] = "pprof",
	[FORMAT_PERFETTO] = "perfetto",
	NULL,
};

static const struct format {
	int (*write)(const struct exporter *exporter, FILE *out);
	unsigned int needs;
} formats[] = {
	[FORMAT_PERF] = { perf_write, STORE_ALL },
	[FORMAT_PPROF] = { pprof_write, STORE_TABLES },
	[FORMAT_PERFETTO] = { perfetto_write, 0 },
};

static const struct option_spec options[] = {
	{ OPTION_FORMAT, "format", "FORMAT", "perf, pprof or perfetto" },
	{ 'o', "output", "OUT", "the file to write" },
	{ OPTION_FORCE, "force", NULL, "replace OUT if it exists" },
	{},
};

static bool same_file(const char *a, const char *b)
{
	struct stat x, y;

	return !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static int write_file(const struct exporter *exporter, const struct format *format,
		      const char *path, bool force)
{
	FILE *out = newfile_open(path, force);
	int err;

	if (!out)
		return -EIO;
	err = format->write(exporter, out) ?: addrmap_error(replay_map(exporter->replay));
	if (!err)
		return newfile_commit(out);
	newfile_discard(out);
	return err;
}

static int run(struct args *args)
{
	const struct format *format = NULL;
	const char *path = NULL;
	struct exporter exporter;
	bool force = false;
	int option, err;

	while ((option = option_next(args))) {
		if (option == OPTION_FORMAT)
			format = &formats[option_choice(args, format_names)];
		else if (option == 'o')
			path = args->value;
		else
			force = true;
	}
	if (!format)
		usage_error(args, "choose a format with --format perf, pprof or perfetto");
	if (!path || !*path || !strcmp(path, "-"))
		usage_error(args, "name the file to write with -o OUT");
	if (args->input && same_file(args->input, path))
		usage_error(args, "%s is the recording itself: choose another name", path);

	err = export_open(&exporter, args->input, format->needs);
	if (!err)
		err = write_file(&exporter, format, path, force);
	for (size_t i = 0; !err && i < exporter.nr_caveats; i++)
		msg_warn("%s: %s", path, exporter.caveats[i]);
	export_close(&exporter);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

const struct command export_command = {
	.name = "export",
	.summary = "write the history for perf, pprof or Perfetto",
	.synopsis = "[-i FILE] --format perf|pprof|perfetto -o OUT [--force]",
	.description = "perf      every change, as TEXT_POKE and KSYMBOL records in a perf.data\n"
		       "pprof     the cost of patching by kernel stack, for a flame graph\n"
		       "perfetto  a timeline of operations, the CPUs they hit, and regions\n",
	.examples = "ktextctl export -i run.ktext --format perf -o perf.data\n"
		    "ktextctl export -i run.ktext --format pprof -o run.pb.gz\n"
		    "ktextctl export --format perfetto -o since-load.json\n",
	.options = options,
	.takes = TAKES_INPUT,
	.run = run,
};
