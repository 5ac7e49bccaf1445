// SPDX-License-Identifier: GPL-2.0
/* ktextctl inject: writes a profile in which perf can name and annotate all kernel code. */
#include <errno.h>
#include <inttypes.h>

#include "base/newfile.h"
#include "base/text.h"
#include "commands/commands.h"
#include "export/inject.h"
#include "export/same_boot.h"
#include "symbols/debuginfo.h"

static void sum_up(const struct perf_cache *cache)
{
	const struct profile *profile = cache->profile;
	const struct profile_tally *samples = &profile->samples, *frames = &profile->frames;
	const struct exporter *exporter = profile->exporter;
	bool falls_short = samples->unnamed || samples->outside || frames->unnamed;

	if (cache->unknown_bytes)
		msg_warn("the history lacks %" PRIu64
			 " byte%s of the code, which perf will take for traps",
			 cache->unknown_bytes, text_plural(cache->unknown_bytes));
	for (size_t i = 0; falls_short && i < exporter->nr_caveats; i++)
		msg_warn("%s", exporter->caveats[i]);
	if (samples->outside && samples->outside == samples->all)
		msg_warn(
			"no kernel sample is within the history: is it of the same boot, and was it being recorded?");
	text_printf(stdout, "%" PRIu64 " file%s of code in %s, %" PRIu64 " with source lines\n",
		    cache->nr_files, text_plural(cache->nr_files), cache->dir,
		    cache->nr_with_lines);
	if (cache->has_vmlinux)
		puts("perf annotate will show vmlinux as it was compiled, or with --no-lines as it ran");
	if (profile->is_trace)
		puts("a processor trace, which now has all code of its time and every change");
	printf("%" PRIu64 " sample%s, %" PRIu64 " in the kernel: %" PRIu64
	       " could not be named, and %" PRIu64
	       " outside the history keep perf's names; %" PRIu64 " kernel frame%s: %" PRIu64
	       " could not be named\n",
	       profile->nr_samples, text_plural(profile->nr_samples), samples->all,
	       samples->unnamed, samples->outside, frames->all, text_plural(frames->all),
	       frames->unnamed);
}

/* Reading a profile takes a while, so this finds out first whether the result could be kept. */
static int try_output(const char *path, bool force)
{
	FILE *out = newfile_open(path, force);

	return out ? newfile_close(out, false) : -EIO;
}

static int inject_into(const struct exporter *exporter, const char *input, struct perf_cache cache,
		       const char *output, bool force)
{
	struct profile profile;
	int err = profile_open(&profile, exporter, input);

	cache.profile = &profile;
	if (!err)
		err = check_same_boot(&profile);
	if (!err)
		err = profile_check_covered(&profile);
	if (!err)
		err = inject(&cache, output, force);
	if (!err && cache.finder)
		finder_warn_unused(cache.finder, exporter->replay->map);
	if (!err)
		sum_up(&cache);
	profile_close(&profile);
	return err;
}

static int run(struct args *args)
{
	struct exporter exporter = {};
	struct perf_cache cache = {};
	const char *input, *output = NULL;
	char *usual;
	bool force = false, no_lines = false;
	const struct option_spec options[] = {
		{ 'o', "output", "OUT", "the profile to write", .text = &output,
		  .once = "name one file" },
		{ 0, "force", NULL, "replace OUT if it exists", &force },
		{ 0, "buildid-dir", "DIR", "perf's build-ID cache (default: perf's own)",
		  .text = &cache.dir, .is_no_input = true },
		DEBUG_OPTION(&args->files),
		{ 0, "no-lines", NULL, "use no debug info, and give perf vmlinux as it ran",
		  &no_lines },
		{},
	};
	int err;

	options_parse(args, options);
	if (args->nr_operands > 1)
		usage_error(args, "give one profile: the recording goes after -i");
	if (!output || !*output || !strcmp(output, "-"))
		usage_error(args, "name the file to write with -o OUT");
	if (no_lines && args->files.nr)
		usage_error(args, "--no-lines reads no kernel file, and cannot go with -k");
	input = args->operands[0] ?: "perf.data";
	newfile_add_input(input);
	usual = perf_cache_dir();
	cache.dir = cache.dir && *cache.dir ? cache.dir : usual;

	err = try_output(output, force);
	if (!err)
		err = export_open(&exporter, args->input, STORE_ALL);
	if (!err && !no_lines) {
		cache.finder = finder_new(exporter.info.release, DEBUG_DIR, args->files.items,
					  args->files.nr);
		err = cache.finder ? 0 : -EINVAL;
	}
	if (!err)
		err = inject_into(&exporter, input, cache, output, force);
	finder_free(cache.finder);
	export_close(&exporter);
	free(usual);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

const struct command inject_command = {
	.name = "inject",
	.summary = "make perf name and annotate every kernel sample",
	.synopsis = "[-i FILE] [-k FILE]... -o OUT [--force] [PERF_DATA]",
	.description =
		"Copies a profile, and gives it the kernel's code as that stood at each sample:\n"
		"filters, trampolines and modules that have gone too. The code goes into perf's\n"
		"build-ID cache, where perf report, script, annotate and archive find it.\n"
		"A processor trace gets every change too, so that perf can decode it.\n",
	.examples = "ktextctl record -o run.ktext -- perf record -a -g -o perf.data ./workload\n"
		    "ktextctl inject -i run.ktext -o fixed.data perf.data\n",
	.takes = TAKES_INPUT | TAKES_OPERANDS,
	.prints_no_addresses = true,
	.shows_gaps = true,
	.run = run,
};
