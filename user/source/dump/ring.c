// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the module's ring and images out of a dump. A record that is missing or makes no sense is
 * left out, and so becomes a gap.
 *
 * A crash may come between a record and the write that it tells of, or between the steps of a
 * batch. One more record then takes the text from what the ring says to what memory holds.
 */
#include <string.h>

#include <linux/netlink.h>

#include "source/dump/state.h"
#include "source/packed_op.h"

#define RECORD_MAX UINT16_MAX
#define SITES_MAX 4096
/* The place of the run that the module was holding back. */
#define RUN_PLACE (UNKNOWN - 1)

static bool read_ring(const struct dump *dump, uint64_t at, void *to, size_t len)
{
	return dump->storage->read_place(dump, at, to, len);
}

/* The first record from @seq on that was found. If there is none, it has the number of the head. */
static struct place place_from(const struct dump *dump, uint64_t seq)
{
	size_t index = bisect(i, dump->nr_places, dump->places[i].seq < seq);

	return index < dump->nr_places ? dump->places[index] :
					 (struct place){ dump->head, UNKNOWN };
}

/* Appends the record at the place @at to @out. */
static bool copy_record(const struct dump *dump, uint64_t at, struct bytes *out)
{
	struct nlattr header;
	size_t size;

	if (!read_ring(dump, at, &header, sizeof(header)))
		return false;
	size = NLA_ALIGN((size_t)header.nla_len);
	return read_ring(dump, at, bytes_extend(out, size), size);
}

static bool copy_run(const struct dump *dump, struct bytes *out)
{
	const size_t fixed = 4UL * NLA_HDRLEN + sizeof(struct ktext_record_info) +
			     sizeof(struct ktext_span);
	uint64_t at = dump->anchor.batch.run;
	uint64_t last = memory_number(dump->memory, at + fixed - NLA_HDRLEN, sizeof(uint16_t));
	size_t size = NLA_ALIGN(fixed - NLA_HDRLEN + last);
	struct ktext_record_info *info;
	struct nlattr *record;

	if (last < NLA_HDRLEN || last > RECORD_MAX / 2)
		return false;
	record = bytes_extend(out, size);
	if (!dump->memory->read(dump->memory, at, record, size))
		return false;
	record->nla_len = size;
	/* Its last site may have come at any time until the crash. */
	info = (void *)(record + 2);
	info->time = MAX(info->time, dump->status.time_ns);
	return true;
}

static bool copy_any(const struct dump *dump, uint64_t at, struct bytes *out)
{
	if (at == RUN_PLACE)
		return copy_run(dump, out);
	return dump->anchor.version == 1 ? dump_copy_record1(dump, at, out) :
					   copy_record(dump, at, out);
}

/* A store takes operations and changes without unpacking them, so damage must be found here. */
static bool unpacks(struct dump *dump, struct batch *batch)
{
	struct record *record = &dump->scratch;
	struct op op;

	if (record->type == KTEXT_RECORD_BEGIN || record->type == KTEXT_RECORD_END)
		return op_unpack(&record->op, &op, &record->words);
	if (record->type != KTEXT_RECORD_CHANGES)
		return true;
	if (!batch_unpack(&record->batch, SPAN_ALL, &dump->changes, &dump->sides))
		return false;
	batch->op = record->op_id;
	batch->changes = (const void *)dump->changes.data;
	batch->nr = NR_ITEMS(dump->changes, struct change);
	return true;
}

/* Adds a record to the reply, and leaves it parsed in @dump->scratch and @batch. */
static bool add_record(struct dump *dump, uint64_t seq, struct batch *batch)
{
	struct place place = place_from(dump, seq);
	struct bytes *reply = &dump->reply;
	struct records one = { seq, seq + 1 };
	size_t start = reply->size;

	batch->nr = 0;
	if (place.seq == seq && place.at != UNKNOWN && copy_any(dump, place.at, reply) &&
	    reply->size > start) {
		one.rest = attrs_from(reply, start);
		if (records_next(&one, &dump->scratch) > 0 && !attrs_size(one.rest) &&
		    dump->scratch.time_ns <= INT64_MAX && unpacks(dump, batch))
			return true;
	}
	reply->size = start;
	return false;
}

static bool peek(struct dump *dump, uint64_t seq, struct batch *batch)
{
	dump->reply.size = 0;
	return add_record(dump, seq, batch);
}

static bool add_in_order(struct dump *dump, uint64_t seq)
{
	size_t start = dump->reply.size;
	struct batch batch;

	if (add_record(dump, seq, &batch) &&
	    span_has((struct span){ dump->read_ns, dump->status.time_ns }, dump->scratch.time_ns)) {
		dump->read_ns = dump->scratch.time_ns;
		return true;
	}
	dump->reply.size = start;
	return false;
}

/*
 * Adds record @seq to the reply, or else the count of the overwritten records of filters from there
 * on. Returns how many records that covers, which is 0 if the record is missing.
 */
static uint64_t add_next(struct dump *dump, uint64_t seq)
{
	const struct ktext_anchor_mark *mark = &dump->oldest_filter;
	uint64_t found = place_from(dump, seq).seq, end = MIN(found, mark->seq), count = end - seq;
	bool programs = ktext_mark_has_programs(mark, seq, end);

	if (found == seq)
		return add_in_order(dump, seq);
	if (end <= seq || span_meets(dump->damaged, (struct span){ seq, end - 1 }))
		return 0;
	attrs_put(&dump->reply, programs ? KTEXT_A_SKIPPED_PROGRAMS : KTEXT_A_SKIPPED, &count,
		  sizeof(count));
	return count;
}

int dump_ring_read(struct source *source, uint64_t seq, struct records *records)
{
	struct dump *dump = container_of(source, struct dump, source);
	struct bytes *reply = &dump->reply;
	uint64_t next;

	reply->size = 0;
	seq = MAX(seq, dump->status.oldest);
	for (next = seq; next < dump->head && reply->size < KTEXT_REPLY_MAX;) {
		uint64_t count = add_next(dump, next);

		if (!count && reply->size)
			break;
		/* A reply starts after any records that are missing. */
		if (!count)
			seq = next = place_from(dump, next + 1).seq;
		next += count;
	}
	if (next == dump->head && dump->last.size) {
		put_raw(reply, dump->last.data, dump->last.size);
		next = dump->status.head;
	}
	*records = (struct records){ seq, next, dump->status.head };
	if (reply->size)
		records->rest = attrs_from(reply, 0);
	return 0;
}

int dump_image(struct source *source, uint64_t position, void *buf, size_t size)
{
	struct dump *dump = container_of(source, struct dump, source);

	return dump->storage->read_image(dump, position, buf, size) ? 0 : -ESTALE;
}

/* Adds a record after the module's own. @body has all but its info, and is freed. */
static void add_last(struct dump *dump, enum ktext_record_type type, uint64_t op,
		     struct bytes *body)
{
	struct ktext_record_info info = { dump->status.time_ns, op, type };

	attrs_put(body, KTEXT_A_RECORD_INFO, &info, sizeof(info));
	attrs_put(&dump->last, KTEXT_A_RECORD | NLA_F_NESTED, body->data, body->size);
	dump->status.head++;
	bytes_free(body);
}

static void add_missed(struct dump *dump, uint64_t count)
{
	struct bytes body = {};

	attrs_put(&body, KTEXT_A_RECORD_COUNT, &count, sizeof(count));
	add_last(dump, KTEXT_RECORD_MISSED, 0, &body);
}

/* A byte of text that a crash may have left other than the history has it. */
struct loose {
	uint64_t addr;
	size_t order; /* of two for one address, the later holds */
	uint8_t recorded;
};

struct loose_bytes {
	struct loose *items;
	size_t nr;
};

static void add_loose(struct loose_bytes *loose, uint64_t addr, const uint8_t *bytes, size_t len)
{
	for (size_t i = 0, order = loose->nr; i < len; i++)
		*array_push(loose->items, loose->nr) = (struct loose){ addr + i, order, bytes[i] };
}

static int compare_loose(const void *left, const void *right)
{
	const struct loose *a = left, *b = right;

	return a->addr != b->addr ? compare_u64(a->addr, b->addr) : compare_u64(a->order, b->order);
}

/* Collects the bytes that were being written, and returns the operation that did so. */
static uint64_t find_loose(struct dump *dump, struct loose_bytes *loose)
{
	const struct ktext_anchor_batch *open = &dump->anchor.batch;
	uint64_t nr = open->left ? memory_number(dump->memory, open->left, sizeof(uint32_t)) : 0;
	uint64_t op = nr ? memory_number(dump->memory, open->op, sizeof(op)) : UNKNOWN;
	uint64_t seq = nr ? memory_number(dump->memory, open->since, sizeof(seq)) : dump->head;
	struct {
		uint64_t addr;
		uint8_t old[8];
	} site;
	struct batch batch = {};

	/* A site may lie in the bytes that were noted for an earlier one. */
	for (uint64_t i = dump->old_sites ? MIN(nr, SITES_MAX) : 0; i--;)
		if (dump->memory->read(dump->memory, dump->old_sites + i * dump->old_sites_stride,
				       &site, sizeof(site)))
			add_loose(loose, site.addr, site.old, sizeof(site.old));
	/* Outside a batch, the last write may have been recorded and not made. */
	if (!nr && dump_is_locked(dump, dump->anchor.writing) && seq)
		seq--;
	for (seq = place_from(dump, seq).seq; seq < dump->head && loose->nr < RECORD_MAX;
	     seq = place_from(dump, seq + 1).seq) {
		if (!peek(dump, seq, &batch))
			continue;
		for (size_t i = 0; i < batch.nr; i++)
			add_loose(loose, batch.changes[i].addr, batch.changes[i].new,
				  batch.changes[i].len);
		op = nr || !batch.nr ? op : batch.op;
	}
	return op;
}

/* Neighbouring bytes make one change. @old and @new have room for a byte of each item. */
static struct change *compare_with_memory(struct dump *dump, const struct loose_bytes *loose,
					  uint8_t *old, uint8_t *new, size_t *nr)
{
	struct change *changes = NULL, *last = NULL;

	for (size_t i = 0; i < loose->nr; i++) {
		uint64_t addr = loose->items[i].addr, found = memory_number(dump->memory, addr, 1);

		if (found == UNKNOWN || found == loose->items[i].recorded)
			continue;
		old[i] = loose->items[i].recorded;
		new[i] = found;
		if (!last || last->addr + last->len != addr || last->len == SITES_MAX) {
			last = array_push(changes, *nr);
			*last = (struct change){ addr, 0, CHANGE_UNFINISHED, &old[i], &new[i] };
		}
		last->len++;
	}
	return changes;
}

static void add_unfinished(struct dump *dump)
{
	struct batch batch = { .time_ns = dump->status.time_ns };
	struct loose_bytes loose = {};
	uint64_t op = find_loose(dump, &loose);
	uint8_t *sides = xmalloc(2 * loose.nr + 1);
	struct bytes body = {};
	struct change *changes;

	array_sort(loose.items, loose.nr, compare_loose);
	array_keep(loose.items, loose.nr, i,
		   i + 1 == loose.nr || loose.items[i].addr != loose.items[i + 1].addr);
	batch.changes = changes = compare_with_memory(dump, &loose, sides, sides + loose.nr,
						      &batch.nr);
	if (batch.nr && op != UNKNOWN && attrs_put_changes(&body, &batch))
		add_last(dump, KTEXT_RECORD_CHANGES, op, &body);
	else if (batch.nr)
		add_missed(dump, 1);
	free(changes);
	free(sides);
	free(loose.items);
}

static void add_run(struct dump *dump)
{
	uint64_t at = dump->anchor.batch.run_seq;

	if (!at || memory_number(dump->memory, at, sizeof(uint64_t)) != dump->head)
		return;
	*array_push(dump->places, dump->nr_places) = (struct place){ dump->head, RUN_PLACE };
	dump->status.head = ++dump->head;
}

int dump_ring_open(struct dump *dump)
{
	const struct ktext_anchor_ring *ring = &dump->anchor.ring;
	struct module_status *status = &dump->status;
	uint64_t missed = memory_number(dump->memory, ring->missed, sizeof(uint64_t));
	uint64_t told = memory_number(dump->memory, ring->missed_recorded, sizeof(uint64_t));
	struct batch batch;

	status->head = dump->head = memory_number(dump->memory, ring->head, sizeof(uint64_t));
	if (dump->head > INT64_MAX / 2 || dump->storage->open(dump) || status->oldest > dump->head)
		return -EBADMSG;
	add_run(dump);
	/* The CPU that keeps the jiffies may have been stuck. */
	if (dump->head > status->oldest && peek(dump, dump->head - 1, &batch))
		status->time_ns = MAX(status->time_ns, dump->scratch.time_ns);
	add_unfinished(dump);
	if (missed != told)
		add_missed(dump, MIN(missed - told, UINT32_MAX));
	return 0;
}
