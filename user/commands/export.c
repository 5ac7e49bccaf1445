// SPDX-License-Identifier: GPL-2.0
/* "ktextctl export": chooses the format, and creates the file that export/ writes. */
#include <errno.h>
#include <string.h>

#include "base/newfile.h"
#include "commands/commands.h"
#include "export/bars.h"
#include "export/code.h"

static const char *const format_names[] = { "perf", "pprof", "perfetto", "elf", NULL };

/* In the same order. */
static const struct format {
	int (*write)(const struct exporter *exporter, FILE *out);
	unsigned int needs;
} formats[] = {
	{ perf_write, STORE_ALL },
	{ pprof_write, STORE_TABLES },
	{ perfetto_write, BARS_NEED },
	{ NULL, STORE_ALL }, /* it is of one moment */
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
	if (newfile_close(out, !err) || err)
		return -EIO;
	for (size_t i = 0; i < exporter->nr_caveats; i++)
		msg_warn("%s: %s", path, exporter->caveats[i]);
	return 0;
}

static int run(struct args *args)
{
	const char *path = NULL;
	struct exporter exporter;
	bool force = false, has_when = false;
	struct when when = {};
	int format = -1, ret;
	const struct option_spec options[] = {
		{ 0, "format", "FORMAT", "perf, pprof, perfetto or elf", .choice = &format,
		  format_names },
		{ 0, "at", "WHEN", "the moment, for elf (default: end)", &has_when, .when = &when },
		{ 'o', "output", "OUT", "the file to write", .text = &path,
		  .once = "name one file" },
		{ 0, "force", NULL, "replace OUT if it exists", &force },
		{},
	};

	options_parse(args, options);
	if (format < 0)
		usage_error(args, "choose a format with --format perf, pprof, perfetto or elf");
	if (has_when && formats[format].write)
		usage_error(args, "--at is for --format elf; 'ktextctl record -i' cuts a history");
	if (!path || !*path || !strcmp(path, "-"))
		usage_error(args, "name the file to write with -o OUT");

	ret = export_open(&exporter, args->input, formats[format].needs);
	if (!ret && formats[format].write)
		ret = write_file(&exporter, &formats[format], path, force);
	else if (!ret)
		ret = code_export(&exporter, &when, path, force);
	export_close(&exporter);
	return ret;
}

const struct command export_command = {
	.name = "export",
	.summary = "write the history for perf, pprof, Perfetto or gdb",
	.synopsis = "[-i FILE] --format perf|pprof|perfetto -o OUT [--force]\n"
		    "[-i FILE] --format elf [--at WHEN] -o OUT [--force]",
	.description =
		"perf      every change, as TEXT_POKE and KSYMBOL records in a perf.data\n"
		"pprof     the cost of patching by kernel stack, for a flame graph\n"
		"perfetto  a timeline of hooks, keys, modules, operations and the CPUs they hit\n"
		"elf       all code of one moment with its symbols, for gdb or objdump\n",
	.examples = "ktextctl export -i run.ktext --format perf -o perf.data\n"
		    "ktextctl export -i run.ktext --format pprof -o run.pb.gz\n"
		    "ktextctl export --format perfetto -o since-load.json\n"
		    "ktextctl export -i run.ktext --format elf --at op:17 -o kernel.elf\n",
	.takes = TAKES_INPUT,
	.prints_no_addresses = true,
	.shows_gaps = true,
	.run = run,
};
