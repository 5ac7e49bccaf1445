// SPDX-License-Identifier: GPL-2.0
/* A history as the records that perf would have got, had it been told everything. */
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "export/export.h"
#include "export/perf_file.h"

/* How much code is replayed at a time. */
#define WINDOW (1 << 20)

/* In the order in which events at one position happen. */
enum event_type {
	EVENT_DEATH,
	EVENT_GAP,
	EVENT_BIRTH,
	EVENT_REWRITE,
	EVENT_DEATH_AT_BIRTH,
};

/* What goes between the changes. It comes before those of record @seq. */
struct perf_record {
	uint64_t seq;
	enum event_type type;
	uint64_t time_ns;
	uint64_t op;
	uint64_t lost;
	const struct region *region;
	/* The code that comes or goes, and the position at which to read it. */
	uint64_t addr, size, text_seq;
};

struct perf_export {
	const struct exporter *exporter;
	struct perf_file file;
	struct perf_record *events;
	size_t nr_events, room, next;
	/* The regions that perf has a map of, in a search tree. */
	void *mapped;
	uint64_t op;
	uint32_t named_tid;
	char *named_comm;
	uint64_t unknown_bytes;
};

static struct perf_record *add_event(struct perf_export *perf, enum event_type type, uint64_t seq,
				     uint64_t time_ns, const struct region *region)
{
	struct perf_record *event;

	perf->events = xgrow(perf->events, &perf->room, perf->nr_events + 1, sizeof(*event));
	event = &perf->events[perf->nr_events++];
	*event = (struct perf_record){
		.seq = seq, .type = type, .time_ns = time_ns, .text_seq = seq
	};
	if (region) {
		event->region = region;
		event->addr = region->addr;
		event->size = region->size;
	}
	return event;
}

/* perf's maps cannot nest, so it gets what is in a container and not the container. */
static bool gets_map(const struct region *region)
{
	return region->size && region->kind != KTEXT_REGION_VMLINUX &&
	       !(region->flags & KTEXT_REGION_CONTAINER);
}

static bool is_module(const struct region *region)
{
	return region->kind == KTEXT_REGION_MODULE && !(region->flags & KTEXT_REGION_INIT);
}

static int add_life(struct perf_export *perf, const struct region *region)
{
	const struct store_info *info = &perf->exporter->info;
	uint64_t born = region->born_seq;
	struct perf_record *event;

	if (!gets_map(region) || region->died_seq < info->start_seq)
		return 0;

	if (born != UNKNOWN && born >= info->start_seq) {
		event = add_event(perf, EVENT_BIRTH, born, region->born_ns, region);
		event->op = region->born_op;
		event->text_seq = born + 1;
	} else if (region->born_ns != UNKNOWN && region->born_ns > info->start_ns) {
		/* Its birth is in a gap, so it is first seen at the gap's end. */
		int err = store_seq_at(perf->exporter->store, region->born_ns, &born);

		if (err < 0)
			return err;
		born = MIN(born, region->died_seq);
		add_event(perf, EVENT_BIRTH, born, region->born_ns, region);
	} else {
		born = info->start_seq;
		event = add_event(perf, EVENT_BIRTH, born, info->start_ns, region);
		/* perf reads a module that was there all along from its file, as it does vmlinux. */
		if (is_module(region))
			event->size = 0;
	}

	if (region->died_seq != UNKNOWN) {
		event = add_event(perf,
				  region->died_seq == born ? EVENT_DEATH_AT_BIRTH : EVENT_DEATH,
				  region->died_seq, region->died_ns, region);
		event->op = region->died_op;
	}
	return 0;
}

static int compare_id(const void *id, const void *region)
{
	uint64_t a = *(const uint64_t *)id, b = ((const struct region *)region)->id;

	return (a > b) - (a < b);
}

/* A second birth of one region is a write that no change describes. */
static int add_rewrite(const struct store_image *found, void *arg)
{
	const struct image *image = &found->image;
	struct perf_export *perf = arg;
	const struct region *region;
	uint64_t start, end, time_ns;
	struct perf_record *event;
	int err;

	if (image->source != IMAGE_BIRTH || !perf->exporter->nr_regions)
		return 0;
	region = bsearch(&image->region, perf->exporter->regions, perf->exporter->nr_regions,
			 sizeof(*region), compare_id);
	if (!region || !gets_map(region) || region->born_seq == image->seq - 1)
		return 0;
	start = MAX(image->addr, region->addr);
	end = MIN(image->addr + image->size, region->addr + region->size);
	if (start >= end)
		return 0;

	err = store_time_at(perf->exporter->store, image->seq, &time_ns);
	if (err)
		return err;
	event = add_event(perf, EVENT_REWRITE, image->seq - 1, time_ns, region);
	event->addr = start;
	event->size = end - start;
	event->text_seq = image->seq;
	return 0;
}

static int compare_events(const void *left, const void *right)
{
	const struct perf_record *a = left, *b = right;

	if (a->seq != b->seq)
		return a->seq < b->seq ? -1 : 1;
	if (a->type != b->type)
		return a->type < b->type ? -1 : 1;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->addr > b->addr) - (a->addr < b->addr);
}

static int collect_events(struct perf_export *perf)
{
	const struct exporter *exporter = perf->exporter;
	int err = store_images(exporter->store, &STORE_FILTER_ALL, add_rewrite, perf);

	for (size_t i = 0; !err && i < exporter->nr_regions; i++)
		err = add_life(perf, &exporter->regions[i]);
	for (size_t i = 0; i < exporter->nr_gaps; i++) {
		const struct gap *gap = &exporter->gaps[i];

		add_event(perf, EVENT_GAP, gap->first_seq, gap->since_ns, NULL)->lost = gap->lost;
	}
	if (perf->nr_events)
		qsort(perf->events, perf->nr_events, sizeof(*perf->events), compare_events);
	return err;
}

/* Makes the following records those of operation @id's task, at @time_ns. */
static int set_context(struct perf_export *perf, uint64_t id, uint64_t time_ns)
{
	struct perf_file_sample_id *sample = &perf->file.id;
	struct op op;
	int found;

	/* perf sorts by time, and must not undo the order of records. */
	if (time_ns != UNKNOWN && time_ns > sample->time)
		sample->time = time_ns;
	if (id == perf->op)
		return 0;
	perf->op = id;

	found = id && id != UNKNOWN ? store_op(perf->exporter->store, id, &op) : 0;
	if (found <= 0 || !op.task.comm) {
		sample->pid = PERF_FILE_NOBODY;
		sample->tid = PERF_FILE_NOBODY;
		sample->cpu = PERF_FILE_NOBODY;
		return MIN(found, 0);
	}
	sample->pid = op.task.pid;
	sample->tid = op.tid;
	sample->cpu = op.cpu;
	if (!perf->named_comm || perf->named_tid != op.tid ||
	    strcmp(perf->named_comm, op.task.comm) != 0) {
		free(perf->named_comm);
		perf->named_comm = xstrdup(op.task.comm);
		perf->named_tid = op.tid;
		perf_file_comm(&perf->file, op.task.comm);
	}
	return 0;
}

static void put_known_text(struct perf_export *perf, const struct excerpt *text, bool going)
{
	for (size_t offset = 0; offset < text->size;) {
		size_t len = text_known(text, offset, text->size - offset);
		const uint8_t *bytes = text->bytes + offset;

		perf_file_text_poke(&perf->file, text->addr + offset, len, going ? bytes : NULL,
				    going ? NULL : bytes);
		if (!len && !going && text->state[offset] == BYTE_UNKNOWN)
			perf->unknown_bytes++;
		offset += len ?: 1;
	}
}

static int put_text(struct perf_export *perf, const struct perf_record *event, bool going)
{
	int err = event->size ? replay_fetch(perf->exporter->replay, event->addr, event->size) : 0;

	for (uint64_t done = 0; !err && done < event->size; done += WINDOW) {
		struct excerpt text;

		err = excerpt_init(&text, event->addr + done, MIN(event->size - done, WINDOW),
				   false);
		if (!err)
			err = replay_text(perf->exporter->replay, event->text_seq, &text);
		if (!err)
			put_known_text(perf, &text, going);
		excerpt_free(&text);
	}
	return err;
}

/* Regions that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	if (a->addr < b->addr)
		return b->addr - a->addr < a->size ? 0 : -1;
	return a->addr - b->addr < b->size ? 0 : 1;
}

static void put_symbol(struct perf_export *perf, const struct region *region, bool unregister)
{
	char *name = export_region_title(perf->exporter, region);

	perf_file_ksymbol(&perf->file, name, region->addr, region->size, unregister);
	free(name);
}

static int map_region(struct perf_export *perf, const struct region *region)
{
	const struct region **node = tsearch(region, &perf->mapped, compare_ranges);
	char *name;

	if (!node)
		return msg_fail(-ENOMEM, "out of memory");
	/* perf would put a symbol that is inside another's map at the start of that map. */
	if (*node != region)
		return 0;
	if (!is_module(region)) {
		put_symbol(perf, region, false);
		return 0;
	}
	name = xasprintf("[%s]", region->name ?: "module");
	perf_file_mmap(&perf->file, name, region->addr, region->size, 0,
		       export_build_id(perf->exporter, region->object));
	free(name);
	return 0;
}

/* There is no record for a module's unloading, but this one removes any map. */
static void unmap_region(struct perf_export *perf, const struct region *region)
{
	const struct region **node = tfind(region, &perf->mapped, compare_ranges);

	if (node && *node == region) {
		tdelete(region, &perf->mapped, compare_ranges);
		put_symbol(perf, region, true);
	}
}

/* As in the kernel, a symbol is there before its bytes and goes after them. */
static int put_event(struct perf_export *perf, const struct perf_record *event)
{
	int err = set_context(perf, event->op, event->time_ns);

	if (err)
		return err;
	switch (event->type) {
	case EVENT_GAP:
		perf_file_lost(&perf->file, event->lost);
		return 0;
	case EVENT_BIRTH:
		return map_region(perf, event->region) ?: put_text(perf, event, false);
	case EVENT_REWRITE:
		return put_text(perf, event, false);
	default:
		err = put_text(perf, event, true);
		unmap_region(perf, event->region);
		return err;
	}
}

static int put_events_to(struct perf_export *perf, uint64_t seq)
{
	int err = 0;

	while (!err && perf->next < perf->nr_events && perf->events[perf->next].seq <= seq)
		err = put_event(perf, &perf->events[perf->next++]);
	return err;
}

static int put_batch(const struct batch *batch, void *arg)
{
	struct perf_export *perf = arg;
	int err = put_events_to(perf, batch->seq) ?: set_context(perf, batch->op, batch->time_ns);

	for (size_t i = 0; !err && i < batch->nr; i++) {
		const struct change *change = &batch->changes[i];

		perf_file_text_poke(&perf->file, change->addr, change->len, change->old,
				    change->new);
	}
	return ferror(perf->file.out) ? -EIO : err;
}

static void put_features(struct perf_export *perf, const char *build_id)
{
	const struct store_info *info = &perf->exporter->info;
	struct perf_file_features features = {
		.build_id = build_id,
		.arch = addrmap_arch(replay_map(perf->exporter->replay))->name,
		.host = info->host,
		.release = info->release,
		.monotonic_ns = info->start_ns,
		.realtime_ns = info->start_ns + info->wall_offset_ns,
	};

	for (size_t i = 0; i < info->nr_cpus; i++) {
		features.nr_cpus = MAX(features.nr_cpus, info->cpus[i].first + info->cpus[i].count);
		features.nr_online += info->cpus[i].count;
	}
	perf_file_end(&perf->file, &features);
}

static void keep_region(void *region)
{
}

int perf_write(const struct exporter *exporter, FILE *out)
{
	struct perf_export perf = { .exporter = exporter, .op = UNKNOWN };
	struct export_kernel kernel = export_kernel(exporter);
	struct store_filter filter = STORE_FILTER_ALL;
	int err;

	perf_file_begin(&perf.file, out);
	set_context(&perf, 0, exporter->info.start_ns);
	if (kernel.size)
		perf_file_mmap(&perf.file, EXPORT_KERNEL_MAP, kernel.addr, kernel.size, kernel.addr,
			       kernel.build_id);

	err = collect_events(&perf);
	filter.seq.last = exporter->info.end_seq - 1;
	if (!err && exporter->info.end_seq)
		err = store_batches(exporter->store, &filter, put_batch, &perf);
	if (!err)
		err = put_events_to(&perf, UINT64_MAX);
	put_features(&perf, export_build_id(exporter, KTEXT_OBJECT_VMLINUX));
	if (!err && perf.unknown_bytes)
		msg_warn("left out %" PRIu64 " byte%s of new code that the history does not hold",
			 perf.unknown_bytes, text_plural(perf.unknown_bytes));

	tdestroy(perf.mapped, keep_region);
	free(perf.events);
	free(perf.named_comm);
	return err;
}
