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

#define RECORD_MAX UINT16_MAX
#define SITES_MAX 4096
#define VERSION1_FILL_BYTE 9

/* In version 1, this goes before a record that lacks @len bytes of @fill from @start on. */
struct cut_header {
	uint16_t size; /* of the header and what is left of the record */
	uint16_t zero; /* where a whole record has its type */
	uint16_t start, len;
	uint8_t fill;
} __attribute__((aligned(NLA_ALIGNTO)));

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

/* With its padding, the attribute for a byte has room for a word. */
static void widen_fill(uint8_t *record, size_t size)
{
	struct attrs rest = { (char *)record + NLA_HDRLEN, (char *)record + size }, fill;
	struct nlattr word = { NLA_HDRLEN + sizeof(uint32_t), KTEXT_A_RECORD_FILL_WORD };

	if (size > NLA_HDRLEN && attrs_next_of(&rest, VERSION1_FILL_BYTE, &fill) > 0 &&
	    attrs_size(fill) == 1)
		memset(mempcpy((char *)fill.next - NLA_HDRLEN, &word, sizeof(word)), *fill.next,
		       sizeof(uint32_t));
}

/*
 * The records of ktext 0.2, whose anchor has version 1, differ from today's in three ways. A run of
 * equal bytes may be cut out of one. A mapping may be filled with a byte in place of a word. An
 * operation's subject has no kind, which the store derives as it does for old recordings.
 */
static bool copy_version1(const struct dump *dump, uint64_t at, struct bytes *out)
{
	size_t start = out->size;
	struct cut_header cut;

	if (!read_ring(dump, at, &cut, sizeof(cut)))
		return false;
	if (cut.zero) {
		if (!copy_record(dump, at, out))
			return false;
		widen_fill(out->data + start, out->size - start);
		return true;
	}
	if (cut.size < sizeof(cut) + cut.start ||
	    !read_ring(dump, at + sizeof(cut), bytes_extend(out, cut.start), cut.start))
		return false;
	memset(bytes_extend(out, cut.len), cut.fill, cut.len);
	cut.size -= sizeof(cut) + cut.start;
	return read_ring(dump, at + sizeof(cut) + cut.start, bytes_extend(out, cut.size), cut.size);
}

static struct attrs attrs_from(const struct bytes *bytes, size_t start)
{
	return (struct attrs){ (char *)bytes->data + start, (char *)bytes->data + bytes->size };
}

/* Adds a record to the reply, and leaves it parsed in @dump->scratch and @batch. */
static bool add_record(struct dump *dump, uint64_t seq, struct batch *batch)
{
	struct place place = place_from(dump, seq);
	uint64_t at = place.seq == seq ? place.at : UNKNOWN;
	struct bytes *reply = &dump->reply;
	struct records one = { seq, seq + 1 };
	size_t start = reply->size;
	typeof(&copy_record) copy = dump->anchor.version == 1 ? copy_version1 : copy_record;

	batch->nr = 0;
	if (at != UNKNOWN && copy(dump, at, reply) && reply->size > start &&
	    !(reply->size % NLA_ALIGNTO)) {
		one.rest = attrs_from(reply, start);
		if (records_next(&one, &dump->scratch) > 0 && !attrs_size(one.rest) &&
		    dump->scratch.time_ns <= INT64_MAX &&
		    (dump->scratch.type != KTEXT_RECORD_CHANGES ||
		     !record_batch(&dump->scratch, batch)))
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

static void put_attr(struct bytes *out, uint16_t type, const void *data, size_t size)
{
	struct nlattr attr = { NLA_HDRLEN + size, type };

	put_raw(out, &attr, sizeof(attr));
	put_raw(out, data, size);
}

/*
 * Adds record @seq to the reply, or else the count of the overwritten records of filters from there
 * on. Returns how many records that covers, which is 0 if the record is missing.
 */
static uint64_t add_next(struct dump *dump, uint64_t seq)
{
	const struct ktext_anchor_mark *mark = &dump->oldest_filter;
	uint64_t found = place_from(dump, seq).seq, end = MIN(found, mark->seq), count = end - seq;
	bool programs = seq < mark->programs_end && end > mark->programs_start;

	if (found == seq)
		return add_in_order(dump, seq);
	if (end <= seq || span_meets(dump->damaged, (struct span){ seq, end - 1 }))
		return 0;
	put_attr(&dump->reply, programs ? KTEXT_A_SKIPPED_PROGRAMS : KTEXT_A_SKIPPED, &count,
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

/* Adds a record after the ring's. It has a number of @type, and for changes, the changes. */
static void add_last(struct dump *dump, uint16_t type, uint64_t number, const struct bytes *changes)
{
	uint32_t kind = changes ? KTEXT_RECORD_CHANGES : KTEXT_RECORD_MISSED;
	struct bytes body = {};

	put_attr(&body, KTEXT_A_RECORD_TYPE, &kind, sizeof(kind));
	put_attr(&body, KTEXT_A_RECORD_TIME, &dump->status.time_ns, sizeof(uint64_t));
	put_attr(&body, type, &number, sizeof(number));
	if (changes)
		put_attr(&body, KTEXT_A_RECORD_CHANGES, changes->data, changes->size);
	put_attr(&dump->last, KTEXT_A_RECORD | NLA_F_NESTED, body.data, body.size);
	dump->status.head++;
	free(body.data);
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
	uint64_t nr = open->nr ? memory_number(dump->memory, open->nr, sizeof(uint32_t)) : 0;
	uint64_t op = nr ? memory_number(dump->memory, open->op, sizeof(op)) : UNKNOWN;
	uint64_t seq = nr ? memory_number(dump->memory, open->since, sizeof(seq)) : dump->head;
	struct ktext_anchor_site site;
	struct batch batch = {};

	/* A site may lie in the bytes that were noted for an earlier one. */
	for (uint64_t i = open->sites ? MIN(nr, SITES_MAX) : 0; i--;)
		if (dump->memory->read(dump->memory, open->sites + i * open->stride, &site,
				       sizeof(site)))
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

static void add_unfinished(struct dump *dump)
{
	struct bytes changes = {};
	struct loose_bytes loose = {};
	uint64_t op = find_loose(dump, &loose);
	uint8_t old[SITES_MAX], new[SITES_MAX];
	struct ktext_change run = { .flags = CHANGE_UNFINISHED };

	array_sort(loose.items, loose.nr, compare_loose);
	array_keep(loose.items, loose.nr, i,
		   i + 1 == loose.nr || loose.items[i].addr != loose.items[i + 1].addr);
	for (size_t i = 0; i <= loose.nr; i++) {
		uint64_t found = i < loose.nr ?
					 memory_number(dump->memory, loose.items[i].addr, 1) :
					 UNKNOWN;
		bool differs = found != UNKNOWN && found != loose.items[i].recorded;

		if (run.len && (!differs || loose.items[i].addr != run.addr + run.len ||
				run.len == sizeof(old))) {
			char *at = bytes_extend(&changes, KTEXT_CHANGE_SIZE(run.len));

			memcpy(mempcpy(mempcpy(at, &run, sizeof(run)), old, run.len), new, run.len);
			run.len = 0;
		}
		if (!differs)
			continue;
		run.addr = run.len ? run.addr : loose.items[i].addr;
		old[run.len] = loose.items[i].recorded;
		new[run.len++] = found;
	}
	if (changes.size > RECORD_MAX / 2 || (changes.size && op == UNKNOWN))
		add_last(dump, KTEXT_A_RECORD_COUNT, 1, NULL);
	else if (changes.size)
		add_last(dump, KTEXT_A_RECORD_OP_ID, op, &changes);
	free(changes.data);
	free(loose.items);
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
	/* The CPU that keeps the jiffies may have been stuck. */
	if (dump->head > status->oldest && peek(dump, dump->head - 1, &batch))
		status->time_ns = MAX(status->time_ns, dump->scratch.time_ns);
	add_unfinished(dump);
	if (missed != told)
		add_last(dump, KTEXT_A_RECORD_COUNT, MIN(missed - told, UINT32_MAX), NULL);
	return 0;
}
