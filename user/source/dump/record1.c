// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the records of ktext 0.2, whose anchor has version 1, into today's. Each number was an
 * attribute of its own then, and changes were not packed. The nests for regions and attachments
 * have stayed the same.
 */
#include <string.h>

#include <linux/netlink.h>

#include "source/dump/state.h"
#include "source/packed_op.h"

/* This goes before a record that lacks @len bytes of @fill from @start on. */
struct cut_header {
	uint16_t size; /* of the header and what is left of the record */
	uint16_t zero; /* where a whole record has its type */
	uint16_t start, len;
	uint8_t fill;
} __attribute__((aligned(NLA_ALIGNTO)));

/* The old bytes and the new ones follow, and then padding. */
struct change1 {
	uint64_t addr;
	uint16_t len, flags;
} __attribute__((packed, aligned(NLA_ALIGNTO)));

struct record1 {
	struct ktext_record_info info;
	struct attrs op_nest, changes, fill_byte;
	struct attrs region, image, image_size, fill_word, object, count, what, attachment;
	struct op op;
	struct attrs stack, cpus, flushed_cpus;
};

static const struct attr_rule record_rules[] = {
	[1] = RULE(record1, info.type), [2] = RULE(record1, info.time),
	[3] = RULE(record1, info.op),	[4] = RULE(record1, op_nest),
	[5] = RULE(record1, changes),	[6] = RULE(record1, region),
	[7] = RULE(record1, image),	[8] = RULE(record1, image_size),
	[9] = RULE(record1, fill_byte), [10] = RULE(record1, object),
	[11] = RULE(record1, count),	[12] = RULE(record1, attachment),
	[13] = RULE(record1, what),	[14] = RULE(record1, fill_word),
};

static const struct attr_rule op_rules[] = {
	[1] = RULE(record1, op.request),      [2] = RULE(record1, op.time_ns),
	[3] = RULE(record1, op.cause),	      [4] = RULE(record1, op.action),
	[5] = RULE(record1, op.via),	      [6] = RULE(record1, op.subject),
	[7] = RULE(record1, op.key),	      [8] = RULE(record1, op.old_target),
	[9] = RULE(record1, op.new_target),   [10] = RULE(record1, op.task.pid),
	[11] = RULE(record1, op.tid),	      [12] = RULE(record1, op.task.comm),
	[13] = RULE(record1, op.cpu),	      [14] = RULE(record1, op.parent.pid),
	[15] = RULE(record1, op.parent.comm), [16] = RULE(record1, op.cgroup),
	[17] = RULE(record1, op.work),	      [18] = RULE(record1, op.asker.pid),
	[19] = RULE(record1, op.asker.comm),  [20] = RULE(record1, stack),
	[21] = RULE(record1, op.duration_ns), [22] = RULE(record1, op.sites),
	[23] = RULE(record1, op.sync_rounds), [24] = RULE(record1, op.cross_calls),
	[25] = RULE(record1, cpus),	      [27] = RULE(record1, op.detail),
	[28] = RULE(record1, op.owner),	      [29] = RULE(record1, op.tlb_flushes),
	[30] = RULE(record1, flushed_cpus),   [31] = RULE(record1, op.wall_ns),
	[32] = RULE(record1, op.log_ns),
};

/* These need only today's numbers. */
static const struct attr_rule kept_rules[] = {
	[KTEXT_A_RECORD_REGION] = RULE(record1, region),
	[KTEXT_A_RECORD_IMAGE] = RULE(record1, image),
	[KTEXT_A_RECORD_IMAGE_SIZE] = RULE(record1, image_size),
	[KTEXT_A_RECORD_FILL_WORD] = RULE(record1, fill_word),
	[KTEXT_A_RECORD_OBJECT] = RULE(record1, object),
	[KTEXT_A_RECORD_COUNT] = RULE(record1, count),
	[KTEXT_A_RECORD_WHAT] = RULE(record1, what),
	[KTEXT_A_RECORD_ATTACHMENT] = RULE(record1, attachment),
};

static bool read_whole(const struct dump *dump, uint64_t at, struct bytes *out)
{
	typeof(dump->storage->read_place) read = dump->storage->read_place;
	struct cut_header cut;

	if (!read(dump, at, &cut, sizeof(cut)))
		return false;
	if (cut.zero)
		return read(dump, at, bytes_extend(out, cut.size), cut.size);
	if (cut.size < sizeof(cut) + cut.start ||
	    !read(dump, at + sizeof(cut), bytes_extend(out, cut.start), cut.start))
		return false;
	memset(bytes_extend(out, cut.len), cut.fill, cut.len);
	cut.size -= sizeof(cut) + cut.start;
	return read(dump, at + sizeof(cut) + cut.start, bytes_extend(out, cut.size), cut.size);
}

static bool put_op(struct bytes *body, struct record1 *old)
{
	struct bytes words = {}, attrs = {};
	struct op *op = &old->op;
	struct packed_op packed;
	bool sound;

	*op = (struct op){ .request = UNKNOWN, .time_ns = old->info.time, .tlb_flushes = UNKNOWN };
	if (attrs_fill(old->op_nest, op_rules, old))
		return false;
	op->counts_flushes = op->tlb_flushes != UNKNOWN;
	op->stack = attrs_words(old->stack, &words, &op->nr_stack);
	op->cpus = (const void *)old->cpus.next;
	op->nr_cpus = attrs_size(old->cpus) / sizeof(*op->cpus);
	op->flushed_cpus = (const void *)old->flushed_cpus.next;
	op->nr_flushed_cpus = attrs_size(old->flushed_cpus) / sizeof(*op->flushed_cpus);
	sound = op_pack(op, &packed, &attrs) &&
		attrs_put(body, KTEXT_A_RECORD_OP, attrs.data, attrs.size);
	bytes_free(&words);
	bytes_free(&attrs);
	return sound;
}

static bool put_changes(struct bytes *body, const struct record1 *old)
{
	struct batch batch = { .time_ns = old->info.time };
	struct attrs rest = old->changes;
	struct change *changes = NULL;
	const struct change1 *change;
	bool sound;

	while ((change = attrs_struct(rest, sizeof(*change)))) {
		size_t size = NLA_ALIGN(sizeof(*change) + 2UL * change->len);
		const uint8_t *bytes = (const uint8_t *)(change + 1);

		if (size > attrs_size(rest))
			break;
		*array_push(changes, batch.nr) = (struct change){ change->addr, change->len,
								  change->flags, bytes,
								  bytes + change->len };
		rest.next += size;
	}
	batch.changes = changes;
	sound = !attrs_size(rest) && attrs_put_changes(body, &batch);
	free(changes);
	return sound;
}

static bool convert(struct attrs attrs, struct bytes *body)
{
	struct record1 old = { .info.time = UNKNOWN };
	char word[sizeof(uint32_t)];
	struct attrs nest;

	if (attrs_next_of(&attrs, KTEXT_A_RECORD, &nest) <= 0 || attrs_size(attrs) ||
	    attrs_fill(nest, record_rules, &old))
		return false;
	if (attrs_size(old.fill_byte)) {
		memset(word, *old.fill_byte.next, sizeof(word));
		old.fill_word = (struct attrs){ word, word + sizeof(word) };
	}
	attrs_put(body, KTEXT_A_RECORD_INFO, &old.info, sizeof(old.info));
	if (old.op_nest.next && !put_op(body, &old))
		return false;
	if (old.changes.next && !put_changes(body, &old))
		return false;
	return attrs_put_by(body, kept_rules, ARRAY_SIZE(kept_rules), &old);
}

bool dump_copy_record1(const struct dump *dump, uint64_t at, struct bytes *out)
{
	struct bytes whole = {}, body = {};
	bool sound = read_whole(dump, at, &whole) && convert(attrs_from(&whole, 0), &body) &&
		     attrs_put(out, KTEXT_A_RECORD | NLA_F_NESTED, body.data, body.size);

	bytes_free(&whole);
	bytes_free(&body);
	return sound;
}
