// SPDX-License-Identifier: GPL-2.0
/* ktextctl status: describes the loaded module, or a recording. */
#include <inttypes.h>
#include <time.h>

#include "arch/arch.h"
#include "base/json.h"
#include "base/text.h"
#include "commands/commands.h"
#include "select/totals.h"
#include "source/source.h"

#define LABEL "%-13s"

struct contents {
	struct totals totals;
	size_t regions, lost_symbols;
	struct coverage coverage;
};

static bool is_tested(const struct store_info *info)
{
	return arch_named(info->arch) && arch_is_tested(arch_named(info->arch), info->release);
}

static void print_kernel(const struct store_info *info)
{
	text_printf(stdout, LABEL "%s %s\n", "kernel", info->release, info->version);
	text_printf(stdout, LABEL "%s, with pages of %" PRIu32 " bytes\n", "arch", info->arch,
		    info->page_size);
	if (is_tested(info) || !arch_named(info->arch))
		return;
	printf(LABEL "%sUNTESTED:%s ktext's tests have run on Linux%sand never on this series\n",
	       "", color(COLOR_RED), color(COLOR_RESET), arch_named(info->arch)->tested);
}

static void kernel_json(struct json *json, const struct store_info *info)
{
	char digits[17];

	snprintf(digits, sizeof(digits), "%016" PRIx64, info->instance);
	json_string(json, "instance", digits);
	json_string(json, "release", info->release);
	json_string(json, "version", info->version);
	json_bool(json, "tested", is_tested(info));
	json_string(json, "arch", info->arch);
	json_uint(json, "page_size", info->page_size);
}

static const char *coverage_name(const struct store_info *info)
{
	struct coverage coverage = coverage_of(info, NULL, QUESTION_ALL);

	if (coverage.blind)
		return "none";
	return coverage.missing_taps ? "reduced" : "full";
}

static void taps_json(struct json *json, const struct store_info *info)
{
	json_string(json, "coverage", coverage_name(info));
	json_array_begin(json, "hooks");
	for (size_t i = 0; i < info->nr_taps; i++) {
		json_object_begin(json, NULL);
		json_string(json, "name", info->taps[i].name);
		json_string(json, "purpose", info->taps[i].purpose);
		json_bool(json, "active", info->taps[i].active);
		json_object_end(json);
	}
	json_array_end(json);
}

static void print_taps(const struct store_info *info, bool all)
{
	size_t shown = 0;
	int width = 0;

	printf(LABEL "%s%s\n", "coverage", coverage_name(info),
	       info->blind ? ": ftrace shut itself down, and the taps with it" : "");
	for (size_t i = 0; i < info->nr_taps; i++)
		width = MAX(width, text_width(info->taps[i].name));
	for (size_t i = 0; i < info->nr_taps; i++) {
		if (info->taps[i].active && !all)
			continue;
		printf(LABEL, shown++ ? "" : "taps");
		text_pad(stdout, info->taps[i].name, width + 2);
		if (!info->taps[i].active)
			printf("%sMISSING:%s ", color(COLOR_RED), color(COLOR_RESET));
		text_printf(stdout, "%s\n", info->taps[i].purpose);
	}
	if (shown < info->nr_taps)
		printf(LABEL "%zu in place, which --all lists\n", shown ? "" : "taps",
		       info->nr_taps - shown);
}

static void module_json(const struct module_status *status, const struct store_info *info)
{
	struct json json;

	json_begin(&json, "status");
	kernel_json(&json, info);
	json_uint(&json, "load_time_ns", status->load_time_ns);
	json_uint(&json, "time_ns", status->time_ns);
	json_uint(&json, "wall_ns", status->wall_ns);
	json_uint(&json, "log_ns", status->log_ns);
	json_uint(&json, "records", status->head);
	json_uint(&json, "overwritten", status->oldest);
	json_uint(&json, "missed", status->missed);
	json_uint(&json, "ring_size", status->ring_size);
	json_uint(&json, "ring_used", status->ring_used);
	json_uint(&json, "filters_size", status->filters_size);
	json_uint(&json, "filters_used", status->filters_used);
	json_uint(&json, "filters_overwritten", status->filters_overwritten);
	json_uint(&json, "images_size", status->images_size);
	json_uint(&json, "images_used", status->images_used);
	json_uint(&json, "regions_limit", status->regions_limit);
	json_uint(&json, "regions_used", status->regions_used);
	json_uint(&json, "untracked", status->untracked);
	taps_json(&json, info);
	json_array_begin(&json, "trampolines");
	for (size_t i = 0; i < status->nr_trampolines; i++) {
		json_object_begin(&json, NULL);
		json_string(&json, "name", status->trampolines[i].name);
		json_addr(&json, "addr", status->trampolines[i].addr);
		json_uint(&json, "size", status->trampolines[i].size);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_end(&json);
}

static void print_module(const struct module_status *status, const struct store_info *info,
			 bool all)
{
	char a[TEXT_NUMBER_MAX], b[TEXT_NUMBER_MAX];

	printf(LABEL "%016" PRIx64 "\n", "instance", status->instance);
	print_kernel(info);
	printf(LABEL "at %s, %s ago\n", "loaded", text_time(a, status->load_time_ns),
	       text_duration(b, status->time_ns - status->load_time_ns));
	printf(LABEL "%" PRIu64 " made, %" PRIu64 " overwritten\n", "records", status->head,
	       status->oldest);
	printf(LABEL "%" PRIu64 " event%s\n", "missed", status->missed,
	       text_plural(status->missed));
	printf(LABEL "%s of %s\n", "ring", text_size(a, status->ring_used),
	       text_size(b, status->ring_size));
	printf(LABEL "%s of %s, %" PRIu64 " record%s overwritten\n", "filters",
	       text_size(a, status->filters_used), text_size(b, status->filters_size),
	       status->filters_overwritten, text_plural(status->filters_overwritten));
	printf(LABEL "%s of %s\n", "images", text_size(a, status->images_used),
	       text_size(b, status->images_size));
	printf(LABEL "%" PRIu32 ", with room for %" PRIu32 " filters\n", "regions",
	       status->regions_used, status->regions_limit);
	if (status->untracked)
		printf(LABEL "%" PRIu32 " more, which found no room\n", "untracked",
		       status->untracked);
	print_taps(info, all);
	for (size_t i = 0; i < status->nr_trampolines; i++) {
		const struct trampoline *trampoline = &status->trampolines[i];

		text_printf(stdout, LABEL "%016" PRIx64 "  %s, %" PRIu32 " bytes\n",
			    i ? "" : "trampolines", trampoline->addr, trampoline->name,
			    trampoline->size);
	}
}

static int show_module(bool json, bool all)
{
	struct source *source = source_open_kernel();
	struct module_status status;
	int err;

	if (!source)
		return STATUS_TROUBLE;
	err = source->ops->status(source, &status);
	if (!err && json)
		module_json(&status, &source->info);
	else if (!err)
		print_module(&status, &source->info, all);
	source->ops->close(source);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

static const char *state_name(enum store_state state)
{
	static const char *const names[] = {
		[STORE_RECORDING] = "recording", [STORE_COMPLETE] = "complete",
		[STORE_CUT_SHORT] = "cut_short", [STORE_SIZE_LIMIT] = "size_limit",
		[STORE_UNLOADED] = "unloaded",	 [STORE_DUMPED] = "dump",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

static const struct part {
	const char *name;
	unsigned int flag; /* 0 if every recording holds it */
} parts[] = {
	{ "ops" },
	{ "regions" },
	{ "gaps" },
	{ "changes", STORE_CHANGES },
	{ "text", STORE_TEXT },
	{ "symbols", STORE_TABLES },
	{ "attachments", STORE_ATTACHMENTS },
};

static void recording_json(const struct store_info *info, const struct contents *contents)
{
	struct json json;

	json_begin(&json, "recording");
	json_string(&json, "state", state_name(info->state));
	json_string(&json, "host", info->host);
	kernel_json(&json, info);
	json_uint(&json, "start_ns", info->start_ns);
	json_uint(&json, "end_ns", info->end_ns);
	json_int(&json, "wall_offset_ns",
		 (int64_t)(wall_date(&info->wall, info->start_ns) - info->start_ns));
	json_uint(&json, "start_seq", info->start_seq);
	json_uint(&json, "end_seq", info->end_seq);
	json_array_begin(&json, "holds");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!(parts[i].flag & ~info->holds))
			json_string(&json, NULL, parts[i].name);
	json_array_end(&json);
	json_uint(&json, "ops", contents->totals.ops);
	json_uint(&json, "sites", contents->totals.sites);
	json_uint(&json, "regions", contents->regions);
	json_uint(&json, "gaps", contents->coverage.nr_gaps);
	json_uint(&json, "lost", contents->coverage.lost);
	json_uint(&json, "missed", contents->coverage.missed);
	json_uint(&json, "lost_images", contents->coverage.lost_images);
	json_uint(&json, "lost_symbols", contents->lost_symbols);
	json_bool(&json, "untracked", contents->coverage.untracked);
	taps_json(&json, info);
	json_end(&json);
}

static void print_moment(const char *label, uint64_t ns, const struct wall_clock *wall)
{
	time_t seconds = (time_t)(wall_date(wall, ns) / NSEC_PER_SEC);
	char number[TEXT_NUMBER_MAX], date[64] = "?";
	struct tm tm;

	if (localtime_r(&seconds, &tm))
		strftime(date, sizeof(date), "%F %T %z", &tm);
	printf(LABEL "%s (%s)\n", label, text_time(number, ns), date);
}

static void print_recording(const struct store_info *info, const struct contents *contents,
			    bool all)
{
	printf(LABEL "%016" PRIx64 "\n", "instance", info->instance);
	printf(LABEL "%s\n", "state", state_name(info->state));
	text_printf(stdout, LABEL "%s\n", "host", info->host);
	print_kernel(info);
	print_moment("start", info->start_ns, &info->wall);
	print_moment("end", info->end_ns, &info->wall);
	printf(LABEL, "holds");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!(parts[i].flag & ~info->holds))
			printf("%s%s", i ? ", " : "", parts[i].name);
	putchar('\n');
	printf(LABEL "%" PRIu64 ", with %" PRIu64 " site%s\n", "operations", contents->totals.ops,
	       contents->totals.sites, text_plural(contents->totals.sites));
	printf(LABEL "%zu\n", "regions", contents->regions);
	printf(LABEL "%" PRIu64 " made, %" PRIu64 " lost\n", "records",
	       info->end_seq - info->start_seq, contents->coverage.lost);
	printf(LABEL "%" PRIu64 " event%s\n", "missed", contents->coverage.missed,
	       text_plural(contents->coverage.missed));
	printf(LABEL "%zu\n", "gaps", contents->coverage.nr_gaps);
	if (contents->coverage.lost_images || contents->lost_symbols)
		printf(LABEL "%zu image%s of code, and the symbols of %zu object%s\n", "not kept",
		       contents->coverage.lost_images, text_plural(contents->coverage.lost_images),
		       contents->lost_symbols, text_plural(contents->lost_symbols));
	if (contents->coverage.untracked)
		printf(LABEL "some code found no room, and has no region\n", "untracked");
	print_taps(info, all);
}

static int count_op(const struct op *op, void *totals)
{
	totals_add(totals, op);
	return 0;
}

static int stop(const struct table *table, void *unused)
{
	return 1;
}

static size_t count_lost_symbols(struct store *store, const struct region_set *regions)
{
	const struct region *region;
	size_t nr = 0;

	for_each_region(region, regions)
		nr += region->object && !(region->flags & KTEXT_REGION_INIT) &&
		      store_tables(store, region->object, KTEXT_TABLE_SYMBOLS, stop, NULL) <= 0;
	return nr;
}

static int show_recording(const char *path, bool json, bool all)
{
	struct store *store = store_open(path, 0);
	const struct region_set *regions = store ? store_regions(store) : NULL;
	struct contents contents = {};
	struct doubt doubt;
	int err = regions ? store_ops(store, &STORE_FILTER_ALL, count_op, &contents.totals) : -EIO;

	if (!err) {
		contents.regions = regions->nr;
		contents.lost_symbols = count_lost_symbols(store, regions);
		doubt = doubt_of_store(store, QUESTION_ALL);
		doubt_heed(doubt);
		contents.coverage = doubt.coverage;
	}
	if (!err && json)
		recording_json(store_info(store), &contents);
	else if (!err)
		print_recording(store_info(store), &contents, all);
	store_close(store);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

static int run_status(struct args *args)
{
	bool all = false;
	const struct option_spec options[] = { ALL_OPTION(&all), {} };

	options_parse(args, options);
	if (args->input)
		return show_recording(args->input, args->json, all);
	doubt_heed(NO_DOUBT);
	return show_module(args->json, all);
}

const struct command status_command = {
	.name = "status",
	.summary = "show the state of the module, or what a recording holds",
	.synopsis = "[-i FILE] [--all] [-j]",
	.description = "Show the state of the module, or what a recording holds.\n",
	.examples = "ktextctl status\n"
		    "ktextctl status -i run.ktext\n",
	.takes = TAKES_INPUT | TAKES_JSON,
	.shows_gaps = true,
	.run = run_status,
};
