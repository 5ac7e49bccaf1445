// SPDX-License-Identifier: GPL-2.0
/* ktextctl inject: writes a profile in which perf can name and annotate all kernel code. */
#include <errno.h>
#include <inttypes.h>

#include "base/newfile.h"
#include "base/text.h"
#include "commands/commands.h"
#include "export/inject.h"

static void sum_up(const struct profile *profile, const struct perf_cache *cache)
{
	const struct exporter *exporter = profile->exporter;

	if (cache->unknown_bytes)
		msg_warn("the history lacks %" PRIu64
			 " byte%s of the code, which perf annotate will show as traps",
			 cache->unknown_bytes, text_plural(cache->unknown_bytes));
	for (size_t i = 0; (profile->nr_unnamed || profile->nr_outside) && i < exporter->nr_caveats;
	     i++)
		msg_warn("%s", exporter->caveats[i]);
	if (profile->nr_outside && profile->nr_outside == profile->nr_kernel)
		msg_warn(
			"no kernel sample is within the history: is it of the same boot, and was it being recorded?");
	text_printf(stdout, "%" PRIu64 " file%s of code in %s\n", cache->nr_files,
		    text_plural(cache->nr_files), cache->dir);
	printf("%" PRIu64 " sample%s, %" PRIu64 " in the kernel: %" PRIu64
	       " could not be named, and %" PRIu64 " outside the history keep perf's names\n",
	       profile->nr_samples, text_plural(profile->nr_samples), profile->nr_kernel,
	       profile->nr_unnamed, profile->nr_outside);
}

/* Reading a profile takes a while, so this finds out first whether the result could be kept. */
static int try_output(const char *path, bool force)
{
	FILE *out = newfile_open(path, force);

	return out ? newfile_close(out, false) : -EIO;
}

static int inject_into(const char *input, struct perf_cache *cache, const char *output, bool force)
{
	struct profile profile;
	int err = profile_open(&profile, cache->exporter, input);

	if (!err)
		err = inject(&profile, cache, output, force);
	if (!err)
		sum_up(&profile, cache);
	profile_close(&profile);
	return err;
}

static int run(struct args *args)
{
	struct exporter exporter = {};
	struct perf_cache cache = { &exporter };
	const char *input, *output = NULL, *home = getenv("HOME");
	char *usual = xasprintf("%s/.debug", home && *home ? home : ".");
	bool force = false;
	const struct option_spec options[] = {
		{ 'o', "output", "OUT", "the profile to write", .text = &output,
		  .once = "name one file" },
		{ 0, "force", NULL, "replace OUT if it exists", &force },
		{ 0, "buildid-dir", "DIR", "perf's build-ID cache (default: ~/.debug)",
		  .text = &cache.dir, .is_no_input = true },
		{},
	};
	int err;

	options_parse(args, options);
	if (args->nr_operands > 1)
		usage_error(args, "give one profile: the recording goes after -i");
	if (!output || !*output || !strcmp(output, "-"))
		usage_error(args, "name the file to write with -o OUT");
	input = args->operands[0] ?: "perf.data";
	newfile_add_input(input);
	cache.dir = cache.dir && *cache.dir ? cache.dir : usual;

	err = try_output(output, force);
	if (!err)
		err = export_open(&exporter, args->input, STORE_ALL);
	if (!err)
		err = inject_into(input, &cache, output, force);
	export_close(&exporter);
	free(usual);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

const struct command inject_command = {
	.name = "inject",
	.summary = "make perf name and annotate every kernel sample",
	.synopsis = "[-i FILE] -o OUT [--force] [PERF_DATA]",
	.description =
		"Copies a profile, and gives it the kernel's code as that stood at each sample:\n"
		"filters, trampolines and modules that have gone too. The code goes into perf's\n"
		"build-ID cache, where perf report, script, annotate and archive find it.\n",
	.examples = "ktextctl record -o run.ktext -- perf record -a -g -o perf.data ./workload\n"
		    "ktextctl inject -i run.ktext -o fixed.data perf.data\n",
	.takes = TAKES_INPUT | TAKES_OPERANDS,
	.prints_no_addresses = true,
	.shows_gaps = true,
	.run = run,
};
