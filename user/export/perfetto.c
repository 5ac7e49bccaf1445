// SPDX-License-Identifier: GPL-2.0
/*
 * A timeline in trace-event JSON. All slices are complete events on threads,
 * since Chromium's DevTools do not show async ones.
 */
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "export/bars.h"
#include "export/export.h"
#include "model/event.h"
#include "model/fields.h"
#include "print/code.h"

/* The viewer shows these groups of rows as processes, and in this order. */
enum group {
	GROUP_GAPS = 1,
	GROUP_STATE,
	GROUP_OPS,
	GROUP_CPUS,
	GROUP_REGIONS,
	GROUP_LASTING,
	NR_GROUPS,
};

#define NESTING_MAX 8
/* What fits on none of these is drawn on one more, as its start alone. Its args have the rest. */
#define LANES_MAX 256

/*
 * The viewer shows a lane as a thread. Its slices must nest, so it keeps the ends of the
 * open ones.
 */
struct lane {
	uint32_t tid;
	uint64_t last_start;
	uint64_t ends[NESTING_MAX];
	size_t depth;
};

/* A CPU, a cause, or a kind of state or region. It gains a lane when a slice fits on none. */
struct row {
	enum group pid;
	char *name;
	struct lane *lanes;
	size_t nr_lanes;
};

struct trace {
	const struct exporter *exporter;
	struct json json;
	void *rows;
	uint32_t spare_tid;
};

struct slice {
	const char *category;
	const char *name;
	struct span time;
	bool nests;
	struct fields args;
};

/* A double would round the nanoseconds of a long uptime away. */
static void put_microseconds(struct json *json, const char *key, uint64_t ns)
{
	char text[TEXT_NUMBER_MAX];

	snprintf(text, sizeof(text), "%" PRIu64 ".%03" PRIu64, ns / 1000, ns % 1000);
	json_raw(json, key, text);
}

static void begin_event(struct json *json, const char *phase, const char *name, uint32_t pid,
			uint32_t tid)
{
	json_object_begin(json, NULL);
	json_string(json, "ph", phase);
	json_string(json, "name", name);
	json_uint(json, "pid", pid);
	json_uint(json, "tid", tid);
}

static void end_event(struct json *json)
{
	json_object_end(json);
	json_flush(json);
	putc('\n', json->out);
}

static void put_name(struct json *json, const char *what, uint32_t pid, uint32_t tid,
		     const char *name)
{
	begin_event(json, "M", what, pid, tid);
	json_object_begin(json, "args");
	json_string(json, "name", name);
	json_object_end(json);
	end_event(json);
}

static bool lane_take(struct lane *lane, const struct slice *slice)
{
	if (slice->time.first < lane->last_start)
		return false;
	lane->last_start = slice->time.first;
	while (lane->depth && lane->ends[lane->depth - 1] <= slice->time.first)
		lane->depth--;
	if (lane->depth && (!slice->nests || lane->depth == NESTING_MAX ||
			    lane->ends[lane->depth - 1] < slice->time.last))
		return false;
	lane->ends[lane->depth++] = slice->time.last;
	return true;
}

static void add_lane(struct trace *trace, struct row *row)
{
	uint32_t tid = trace->spare_tid++;

	array_push(row->lanes, row->nr_lanes)->tid = tid;
	put_name(&trace->json, "thread_name", row->pid, tid, row->name);
}

static void put_slice(struct trace *trace, struct row *row, const struct slice *slice)
{
	struct json *json = &trace->json;
	size_t i;

	for (i = 0;; i++) {
		if (i == row->nr_lanes)
			add_lane(trace, row);
		if (i == LANES_MAX || lane_take(&row->lanes[i], slice))
			break;
	}
	begin_event(json, "X", slice->name, row->pid, row->lanes[i].tid);
	json_string(json, "cat", slice->category);
	put_microseconds(json, "ts", slice->time.first);
	put_microseconds(json, "dur", i == LANES_MAX ? 0 : slice->time.last - slice->time.first);
	json_object_begin(json, "args");
	fields_json(json, &slice->args);
	json_object_end(json);
	end_event(json);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return compare_u64(a->pid, b->pid) ?: strcmp(a->name, b->name);
}

static void free_row(void *node)
{
	struct row *row = node;

	free(row->name);
	free(row->lanes);
	free(row);
}

static struct row *get_row(struct trace *trace, enum group group, const char *name)
{
	struct row wanted = { group, (char *)name };
	struct row **node = xcheck(tsearch(&wanted, &trace->rows, compare_rows));

	if (*node == &wanted) {
		*node = xmemdup(&wanted, sizeof(wanted));
		(*node)->name = xstrdup(name);
	}
	return *node;
}

/* What is not known, or not within the history, is drawn up to the history's edge. */
static struct span clip(const struct trace *trace, uint64_t first, uint64_t last)
{
	const struct store_info *info = &trace->exporter->info;

	first = first == UNKNOWN ? info->start_ns : MAX(first, info->start_ns);
	last = last == UNKNOWN ? info->end_ns : last;
	return (struct span){ first, MAX(first, last) };
}

/* Repeats an operation's @slice on the row of each of the @cpus that it hit. */
static void put_hits(struct trace *trace, const struct op *op, const struct ktext_cpus *cpus,
		     struct slice *slice)
{
	slice->category = "cross_call";
	slice->args.nr = 3;
	slice->args.items[0] = (struct field){ "op", FIELD_NUMBER, op->id };
	slice->args.items[2] = (struct field){ "cross_calls", FIELD_NUMBER, cpus->hits };
	for (uint32_t i = 0; cpus->hits && i < cpus->count; i++) {
		char name[sizeof("CPU 4294967295 isolated nohz_full")];
		uint32_t cpu = cpus->first + i;

		slice->args.items[1] = (struct field){ "cpu", FIELD_NUMBER, cpu };
		snprintf(name, sizeof(name), "CPU %u%s%s", cpu,
			 cpus->flags & KTEXT_CPUS_ISOLATED ? " isolated" : "",
			 cpus->flags & KTEXT_CPUS_NOHZ_FULL ? " nohz_full" : "");
		put_slice(trace, get_row(trace, GROUP_CPUS, name), slice);
	}
}

static int put_op(const struct op *op, void *arg)
{
	uint64_t duration_ns = op->ended ? MIN(op->duration_ns, UINT64_MAX - op->time_ns) : 0;
	char *title = export_op_title(op);
	struct slice slice = {
		.category = "op",
		.name = title,
		.time = { op->time_ns, op->time_ns + duration_ns },
		.nests = true,
	};
	struct trace *trace = arg;

	op_fields(&slice.args, op);
	put_slice(trace, get_row(trace, GROUP_OPS, cause_name(op->cause)), &slice);
	for (size_t i = 0; i < op->nr_cpus; i++)
		put_hits(trace, op, &op->cpus[i], &slice);
	free(title);
	return ferror(trace->json.out) ? -EIO : 0;
}

static void put_region(struct trace *trace, const struct region *region)
{
	char *title = export_region_title(trace->exporter, region);
	struct slice slice = {
		.category = "region",
		.name = title,
		.time = clip(trace, region->born_ns, region->died_ns),
	};
	/* There can be hundreds of these, which would bury the few that came or went. */
	bool lasting = slice.time.first == trace->exporter->info.start_ns &&
		       region->died_ns == UNKNOWN;
	enum group group = lasting ? GROUP_LASTING : GROUP_REGIONS;
	char row[32];

	region_fields(&slice.args, region, region_died_in_gap(trace->exporter->replay, region));
	snprintf(row, sizeof(row), "%s code", kind_name(region->kind));
	put_slice(trace, get_row(trace, group, row), &slice);
	free(title);
}

static void put_bar(struct trace *trace, const struct bar *bar)
{
	struct row *row = get_row(trace, bar_is_lasting(bar) ? GROUP_LASTING : GROUP_STATE,
				  bar->kind);
	char *title = xasprintf("%s%s", bar->dangles_ns == UNKNOWN ? "" : "DANGLES: ", bar->name);
	struct slice slice = { "state", title, bar->time };
	const struct field args[] = {
		{ "kind", FIELD_TEXT, 0, bar->kind },
		{ "by", FIELD_TEXT, 0, bar->maker },
		{ "op", FIELD_NUMBER, bar->op },
		{ "dangles_ns", FIELD_NUMBER, bar->dangles_ns },
		{ "unsure", FIELD_BOOLEAN, !!(bar->flags & BAR_UNSURE) },
	};

	slice.args.nr = ARRAY_SIZE(args);
	memcpy(slice.args.items, args, sizeof(args));
	put_slice(trace, row, &slice);
	free(title);
}

static void put_gap(struct trace *trace, const struct gap *gap)
{
	char *title = gap_is_of_filters(gap) ? xstrdup("gap: filters lost") :
					       xasprintf("gap: %" PRIu64 " lost", gap->lost);
	struct slice slice = {
		.category = "gap",
		.name = title,
		.time = clip(trace, gap->since_ns, gap->until_ns),
	};

	gap_fields(&slice.args, gap);
	put_slice(trace, get_row(trace, GROUP_GAPS, "Gaps"), &slice);
	free(title);
}

static void put_description(struct json *json, const struct exporter *exporter)
{
	json_string(json, "displayTimeUnit", "ns");
	json_object_begin(json, "otherData");
	json_string(json, "host", exporter->info.host);
	json_string(json, "release", exporter->info.release);
	json_string(json, "clock", "CLOCK_MONOTONIC");
	json_array_begin(json, "caveats");
	for (size_t i = 0; i < exporter->nr_caveats; i++)
		json_string(json, NULL, exporter->caveats[i]);
	json_array_end(json);
	json_object_end(json);
}

int perfetto_write(const struct exporter *exporter, FILE *out)
{
	static const char *const groups[NR_GROUPS] = {
		[GROUP_GAPS] = "Gaps",	     [GROUP_STATE] = "Hooks, keys and modules",
		[GROUP_OPS] = "Operations",  [GROUP_CPUS] = "CPUs hit",
		[GROUP_REGIONS] = "Regions", [GROUP_LASTING] = "There throughout",
	};
	struct trace trace = { .exporter = exporter, .json.out = out, .spare_tid = NR_GROUPS };
	struct bars bars = { { exporter->info.start_ns, exporter->info.end_ns } };
	struct json *json = &trace.json;
	int err;

	/* Perfetto tells the format by the first key. */
	json_object_begin(json, NULL);
	json_array_begin(json, "traceEvents");
	for (enum group group = GROUP_GAPS; group < NR_GROUPS; group++)
		put_name(json, "process_name", group, group, groups[group]);
	for (size_t i = 0; i < exporter->nr_gaps; i++)
		put_gap(&trace, &exporter->replay->gaps[i]);
	for (size_t i = 0; i < exporter->replay->nr_filter_gaps; i++)
		put_gap(&trace, &exporter->replay->filter_gaps[i]);
	err = store_ops(exporter->store, &STORE_FILTER_ALL, put_op, &trace);
	for (size_t i = 0; i < exporter->nr_regions; i++)
		put_region(&trace, exporter->regions[i]);
	if (!err)
		err = bars_find(&bars, exporter->replay);
	for (size_t i = 0; i < bars.nr; i++)
		put_bar(&trace, &bars.items[i]);
	json_array_end(json);
	put_description(json, exporter);
	end_event(json);

	bars_free(&bars);
	tdestroy(trace.rows, free_row);
	return err;
}
