// SPDX-License-Identifier: GPL-2.0
/* "ktextctl export": chooses the format, and creates the file that export/ writes. */
#include <errno.h>
#include <string.h>

#include "base/newfile.h"
#include "commands/commands.h"
#include "export/bars.h"
#include "export/export.h"

static const char *const format_names[] = { "perf", "pprof", "perfetto", NULL };

/* In the same order. */
static const struct format {
	int (*write)(const struct exporter *exporter, FILE *out);
	unsigned int needs;
} formats[] = {
	{ perf_write, STORE_ALL },
	{ pprof_write, STORE_TABLES },
	{ perfetto_write, BARS_NEED },
};

static int write_file(const struct exporter *exporter, const struct format *format,
		      const char *path, bool force)
{
	FILE *out = newfile_open(path, force);
	int err;

	if (!out)
		return -EIO;
	err = format->write(exporter, out);
	if (!err)
		err = exporter->replay->map->error;
	return newfile_close(out, !err) ? -EIO : err;
}

static int run(struct args *args)
{
	const char *path = NULL;
	struct exporter exporter;
	bool force = false;
	int format = -1, err;
	const struct option_spec options[] = {
		{ 0, "format", "FORMAT", "perf, pprof or perfetto", .choice = &format,
		  format_names },
		{ 'o', "output", "OUT", "the file to write", .text = &path,
		  .once = "name one file" },
		{ 0, "force", NULL, "replace OUT if it exists", &force },
		{},
	};

	options_parse(args, options);
	if (format < 0)
		usage_error(args, "choose a format with --format perf, pprof or perfetto");
	if (!path || !*path || !strcmp(path, "-"))
		usage_error(args, "name the file to write with -o OUT");

	err = export_open(&exporter, args->input, formats[format].needs);
	if (!err)
		err = write_file(&exporter, &formats[format], path, force);
	for (size_t i = 0; !err && i < exporter.nr_caveats; i++)
		msg_warn("%s: %s", path, exporter.caveats[i]);
	export_close(&exporter);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

const struct command export_command = {
	.name = "export",
	.summary = "write the history for perf, pprof or Perfetto",
	.synopsis = "[-i FILE] --format perf|pprof|perfetto -o OUT [--force]",
	.description =
		"perf      every change, as TEXT_POKE and KSYMBOL records in a perf.data\n"
		"pprof     the cost of patching by kernel stack, for a flame graph\n"
		"perfetto  a timeline of hooks, keys, modules, operations and the CPUs they hit\n",
	.examples = "ktextctl export -i run.ktext --format perf -o perf.data\n"
		    "ktextctl export -i run.ktext --format pprof -o run.pb.gz\n"
		    "ktextctl export --format perfetto -o since-load.json\n",
	.takes = TAKES_INPUT,
	.prints_no_addresses = true,
	.shows_gaps = true,
	.run = run,
};
