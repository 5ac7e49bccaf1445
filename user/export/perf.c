// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a history as the records that perf would have got, had the kernel told it
 * everything. The births, deaths and rewrites of regions, and the gaps, are collected and
 * sorted first. They are then merged with the changes as those are read.
 *
 * perf keeps the bytes of an out-of-line symbol, but needs a file for any other code. So all but
 * vmlinux becomes such a symbol, modules too.
 */
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "export/perf_file.h"
#include "export/pokes.h"

/* How much code is replayed at a time. */
#define SLICE (1 << 20)

/* Records with the same position are sorted in this order. */
enum record_type {
	RECORD_DEATH,
	RECORD_GAP,
	RECORD_BIRTH,
	RECORD_REWRITE,
	RECORD_DEATH_AT_BIRTH,
};

/* Something other than a change. It is written before the changes of record @seq. */
struct perf_record {
	uint64_t seq;
	enum record_type type;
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
	size_t nr_events, next;
	/* The regions that perf has a map of, in a search tree. */
	void *mapped;
	uint64_t op;
	uint32_t named_tid;
	char *named_comm;
	uint64_t unknown_bytes;
};

static struct perf_record *add_event(struct perf_export *perf, enum record_type type, uint64_t seq,
				     uint64_t time_ns, const struct region *region)
{
	struct perf_record *event = array_push(perf->events, perf->nr_events);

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

static int add_life(struct perf_export *perf, const struct region *region)
{
	const struct store_info *info = &perf->exporter->info;
	uint64_t born = region->born_seq;
	struct perf_record *event;

	if (!region_gets_map(region) || region->kind == KTEXT_REGION_VMLINUX ||
	    region->died_seq < info->start_seq)
		return 0;

	if (born != UNKNOWN && born >= info->start_seq) {
		event = add_event(perf, RECORD_BIRTH, born, region->born_ns, region);
		event->op = region->born_op;
		event->text_seq = born + 1;
	} else if (region->born_ns != UNKNOWN && region->born_ns > info->start_ns) {
		/* Its birth is in a gap, so it is first seen at the gap's end. */
		int err = store_seq_at(perf->exporter->store, region->born_ns, &born);

		if (err < 0)
			return err;
		born = MIN(born, region->died_seq);
		add_event(perf, RECORD_BIRTH, born, region->born_ns, region);
	} else {
		born = info->start_seq;
		add_event(perf, RECORD_BIRTH, born, info->start_ns, region);
	}

	if (region->died_seq != UNKNOWN) {
		event = add_event(perf,
				  region->died_seq == born ? RECORD_DEATH_AT_BIRTH : RECORD_DEATH,
				  region->died_seq, replay_end_of(perf->exporter->replay, region),
				  region);
		event->op = region->died_op;
	}
	return 0;
}

static int add_rewrite(const struct store_image *found, void *arg)
{
	const struct image *image = &found->image;
	struct perf_export *perf = arg;
	struct perf_record *event;
	struct span addr;
	uint64_t time_ns;
	int err;

	if (!poke_of_image(perf->exporter, image, &addr))
		return 0;
	err = store_time_at(perf->exporter->store, image->seq, &time_ns);
	if (err)
		return err;
	event = add_event(perf, RECORD_REWRITE, image->seq - 1, time_ns, NULL);
	event->addr = addr.first;
	event->size = addr.last - addr.first + 1;
	event->text_seq = image->seq;
	return 0;
}

static int compare_events(const void *left, const void *right)
{
	const struct perf_record *a = left, *b = right;

	if (a->seq != b->seq)
		return compare_u64(a->seq, b->seq);
	if (a->type != b->type)
		return compare_u64(a->type, b->type);
	return compare_u64(a->time_ns, b->time_ns) ?: compare_u64(a->addr, b->addr);
}

static int collect_events(struct perf_export *perf)
{
	const struct exporter *exporter = perf->exporter;
	int err = store_images(exporter->store, &STORE_FILTER_ALL, add_rewrite, perf);

	for (size_t i = 0; !err && i < exporter->nr_regions; i++)
		err = add_life(perf, exporter->regions[i]);
	for (size_t i = 0; i < exporter->nr_gaps; i++) {
		const struct gap *gap = &exporter->replay->gaps[i];

		add_event(perf, RECORD_GAP, gap->first_seq, gap->since_ns, NULL)->lost = gap->lost;
	}
	array_sort(perf->events, perf->nr_events, compare_events);
	return err;
}

/* Makes the following records those of operation @id's task, at @time_ns. */
static int set_context(struct perf_export *perf, uint64_t id, uint64_t time_ns)
{
	struct perf_file_sample_id *sample = &perf->file.id;
	struct op op;
	int found;

	perf_file_in_order(&perf->file);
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
	int err = 0;

	for (uint64_t done = 0; !err && done < event->size; done += SLICE) {
		struct excerpt text;

		excerpt_init(&text, event->addr + done, MIN(event->size - done, SLICE), false);
		text.soon_written = event->region && region_is_inner(event->region);
		err = replay_text(perf->exporter->replay, event->text_seq, &text);
		if (!err)
			put_known_text(perf, &text, going);
		excerpt_free(&text);
	}
	return err;
}

/* Regions that overlap compare as equal, so the tree never holds two of them. */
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

	/* perf would take it for code whose bytes it cannot have. */
	if (text_after(name, "bpf_trampoline_") || text_after(name, "bpf_dispatcher_"))
		name[strlen("bpf")] = '-';
	perf_file_ksymbol(&perf->file, name, region->addr, region->size, unregister);
	free(name);
}

static void map_region(struct perf_export *perf, const struct region *region)
{
	const struct region **node = xcheck(tsearch(region, &perf->mapped, compare_ranges));

	/* perf would put a symbol that is inside another's map at the start of that map. */
	if (*node == region)
		put_symbol(perf, region, false);
}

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
	case RECORD_GAP:
		perf_file_lost(&perf->file, event->lost);
		return 0;
	case RECORD_BIRTH:
		map_region(perf, event->region);
		return put_text(perf, event, false);
	case RECORD_REWRITE:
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
	int err = put_events_to(perf, batch->seq);

	if (!err)
		err = set_context(perf, batch->op, batch->time_ns);
	for (size_t i = 0; !err && i < batch->nr; i++) {
		for (struct change rest = batch->changes[i], part; rest.len;) {
			poke_cut(perf->exporter, batch->seq, &rest, &part);
			perf_file_text_poke(&perf->file, part.addr, part.len, part.old, part.new);
		}
	}
	return ferror(perf->file.out) ? -EIO : err;
}

static int add_if_alive(void *mappings, const struct region *region)
{
	if (region->died_seq == UNKNOWN)
		span_set_add(mappings, (struct span){ region->map_addr,
						      region->map_addr + region->map_size - 1 });
	return 0;
}

/* A live history gets the text of each mapping once, however many regions lie in it. */
static int fetch_text(const struct perf_export *perf)
{
	struct replay *replay = perf->exporter->replay;
	struct span_set mappings = {};
	int err = 0;

	for (size_t i = 0; store_feed(replay->store) && i < perf->nr_events; i++) {
		const struct perf_record *event = &perf->events[i];

		if (event->size)
			addrmap_each_mapping(replay->map, (struct span){ event->addr, event->addr },
					     add_if_alive, &mappings);
	}
	span_set_merge(&mappings);
	for (size_t i = 0; !err && i < mappings.nr; i++)
		err = replay_fetch(replay, mappings.items[i].first,
				   mappings.items[i].last - mappings.items[i].first + 1);
	free(mappings.items);
	return err;
}

/*
 * With the kernel's symbols, perf takes more maps from kcore or from an ELF file's sections, and
 * those would swallow the symbols that follow. A poke makes it do that now, and then they can go.
 */
static int clear_maps(struct perf_export *perf, uint64_t kernel)
{
	const struct exporter *exporter = perf->exporter;
	uint64_t start = exporter->replay->start;
	struct excerpt text;
	int err;

	excerpt_init(&text, kernel, 1, false);
	err = replay_fetch_text(exporter->replay, start, &text);
	if (!err && text_known(&text, 0, 1))
		perf_file_text_poke(&perf->file, kernel, 1, NULL, text.bytes);
	excerpt_free(&text);
	for (size_t i = 0; i < exporter->nr_regions; i++) {
		const struct region *region = exporter->regions[i];
		struct span_set data;

		if (region->kind == KTEXT_REGION_VMLINUX || !region_lives_at(region, start))
			continue;
		data = addrmap_data_pages(exporter->replay->map, region);
		span_set_add(&data, (struct span){ region->addr, region->addr });
		for (size_t n = 0; n < data.nr; n++)
			perf_file_ksymbol(&perf->file, "", data.items[n].first, 1, true);
		free(data.items);
	}
	return err;
}

static void keep_region(void *region)
{
}

int perf_write(const struct exporter *exporter, FILE *out)
{
	struct perf_export perf = { .exporter = exporter, .op = UNKNOWN };
	struct export_kernel kernel = export_kernel(exporter);
	struct store_filter filter = STORE_FILTER_ALL;
	struct perf_head head;
	int err;

	perf_head_of_history(&head, exporter);
	perf_file_begin(&perf.file, out, &head);
	set_context(&perf, 0, exporter->info.start_ns);
	if (kernel.size)
		perf_file_mmap(&perf.file, EXPORT_KERNEL_MAP, kernel.addr, kernel.size, kernel.addr,
			       perf_build_id_of(kernel.build_id));

	err = kernel.size ? clear_maps(&perf, kernel.addr) : 0;
	if (!err)
		err = collect_events(&perf);
	if (!err)
		err = fetch_text(&perf);
	filter.seq.last = exporter->info.end_seq - 1;
	if (!err && exporter->info.end_seq)
		err = store_batches(exporter->store, &filter, put_batch, &perf);
	if (!err)
		err = put_events_to(&perf, UINT64_MAX);
	perf_file_end(&perf.file);
	perf_head_free(&head);
	if (!err && perf.unknown_bytes)
		msg_warn("left out %" PRIu64 " byte%s of new code that the history does not hold",
			 perf.unknown_bytes, text_plural(perf.unknown_bytes));

	tdestroy(perf.mapped, keep_region);
	free(perf.events);
	free(perf.named_comm);
	return err;
}
