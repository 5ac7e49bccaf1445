// SPDX-License-Identifier: GPL-2.0
/* Turns the attributes of records and regions into the structures of model/event.h. */
#include <errno.h>
#include <string.h>

#include <linux/netlink.h>

#include "source/decode.h"

#define FILLER_FLAGS (KTEXT_CHANGE_OLD_FILLER | KTEXT_CHANGE_NEW_FILLER)

int attrs_next(struct attrs *rest, uint16_t *type, struct attrs *payload)
{
	const struct nlattr *attr = (const void *)rest->next;
	size_t left = attrs_size(*rest);

	if (!left)
		return 0;
	if (left < sizeof(*attr) || attr->nla_len < sizeof(*attr) || attr->nla_len > left)
		return -EBADMSG;
	*type = attr->nla_type & NLA_TYPE_MASK;
	*payload = (struct attrs){ rest->next + sizeof(*attr), rest->next + attr->nla_len };
	rest->next += MIN(NLA_ALIGN((size_t)attr->nla_len), left);
	return 1;
}

int attrs_next_of(struct attrs *rest, int type, struct attrs *payload)
{
	uint16_t found;
	int ret;

	do {
		ret = attrs_next(rest, &found, payload);
	} while (ret > 0 && found != type);
	return ret;
}

/* Each record comes through here, so the usual sizes get a copy that the compiler inlines. */
static inline bool fill_member(void *member, size_t shape, struct attrs payload)
{
	size_t len = attrs_size(payload);

	if (shape == sizeof(uint64_t) && len == shape)
		memcpy(member, payload.next, sizeof(uint64_t));
	else if (shape == sizeof(uint32_t) && len == shape)
		memcpy(member, payload.next, sizeof(uint32_t));
	else if (shape == ATTR_PAYLOAD)
		*(struct attrs *)member = payload;
	else if (shape == ATTR_STRING && memchr(payload.next, '\0', len))
		*(const char **)member = payload.next;
	else if (shape == ATTR_FLAG)
		*(bool *)member = true;
	else if (shape == sizeof(uint16_t) && len == shape)
		memcpy(member, payload.next, sizeof(uint16_t));
	else
		return !shape;
	return true;
}

int attrs_fill_by(struct attrs rest, const struct attr_rule *rules, size_t nr, void *object)
{
	struct attrs payload;
	uint16_t type;
	int ret;

	while ((ret = attrs_next(&rest, &type, &payload)) > 0)
		if (type < nr &&
		    !fill_member((char *)object + rules[type].offset, rules[type].shape, payload))
			return -EBADMSG;
	return ret;
}

static int parse_region(struct attrs nest, struct region *region)
{
	static const struct attr_rule rules[] = {
		[KTEXT_A_REGION_ID] = RULE(region, id),
		[KTEXT_A_REGION_KIND] = RULE(region, kind),
		[KTEXT_A_REGION_FLAGS] = RULE(region, flags),
		[KTEXT_A_REGION_ADDR] = RULE(region, addr),
		[KTEXT_A_REGION_SIZE] = RULE(region, size),
		[KTEXT_A_REGION_MAP_ADDR] = RULE(region, map_addr),
		[KTEXT_A_REGION_MAP_SIZE] = RULE(region, map_size),
		[KTEXT_A_REGION_NAME] = RULE(region, name),
		[KTEXT_A_REGION_OBJECT] = RULE(region, object),
		[KTEXT_A_REGION_ORIGIN] = RULE(region, origin),
		[KTEXT_A_REGION_BORN] = RULE(region, born_ns),
	};

	*region = REGION_WITH_ID(0);
	if (attrs_fill(nest, rules, region) || !region->id ||
	    region->addr > UINT64_MAX - region->size ||
	    region->map_addr > UINT64_MAX - region->map_size)
		return -EBADMSG;
	return 0;
}

int regions_next(struct attrs *rest, struct region *region)
{
	struct attrs nest;
	int ret = attrs_next_of(rest, KTEXT_A_REGION, &nest);

	return ret > 0 && parse_region(nest, region) ? -EBADMSG : ret;
}

static const uint64_t *unpack_words(struct record *record, size_t *nr)
{
	*nr = attrs_size(record->packed_words) / sizeof(uint64_t);
	if (!*nr)
		return NULL;
	return memcpy(bytes_reserve(&record->words, *nr * sizeof(uint64_t)),
		      record->packed_words.next, *nr * sizeof(uint64_t));
}

static int parse_attachment(struct attrs nest, struct record *record)
{
	static const struct attr_rule rules[] = {
		[KTEXT_A_ATTACHMENT_ID] = RULE(record, attachment.id),
		[KTEXT_A_ATTACHMENT_KIND] = RULE(record, attachment.kind),
		[KTEXT_A_ATTACHMENT_FLAGS] = RULE(record, attachment.flags),
		[KTEXT_A_ATTACHMENT_TARGET] = RULE(record, attachment.target),
		[KTEXT_A_ATTACHMENT_HANDLER] = RULE(record, attachment.handler),
		[KTEXT_A_ATTACHMENT_MODULE] = RULE(record, attachment.module),
		[KTEXT_A_ATTACHMENT_SINCE] = RULE(record, attachment.since_ns),
		[KTEXT_A_ATTACHMENT_UNTIL] = RULE(record, attachment.until_ns),
		[KTEXT_A_ATTACHMENT_OP] = RULE(record, attachment.op),
		[KTEXT_A_ATTACHMENT_PID] = RULE(record, attachment.task.pid),
		[KTEXT_A_ATTACHMENT_COMM] = RULE(record, attachment.task.comm),
		[KTEXT_A_ATTACHMENT_COUNT] = RULE(record, attachment.count),
		[KTEXT_A_ATTACHMENT_FIRST] = RULE(record, attachment.first),
		[KTEXT_A_ATTACHMENT_ADDRS] = RULE(record, packed_words),
	};
	struct attachment *attachment = &record->attachment;

	*attachment =
		(struct attachment){ .since_ns = UNKNOWN, .until_ns = UNKNOWN, .op = UNKNOWN };
	record->packed_words = (struct attrs){};
	if (attrs_fill(nest, rules, record) || !attachment->id)
		return -EBADMSG;
	attachment->addrs = unpack_words(record, &attachment->nr_addrs);
	return 0;
}

int attachments_next(struct attrs *rest, struct record *record)
{
	struct attrs nest;
	int ret = attrs_next_of(rest, KTEXT_A_ATTACHMENT, &nest);

	return ret > 0 && parse_attachment(nest, record) ? -EBADMSG : ret;
}

static int parse_op(struct record *record)
{
	static const struct attr_rule rules[] = {
		[KTEXT_A_OP_REQUEST] = RULE(record, op.request),
		[KTEXT_A_OP_TIME] = RULE(record, op.time_ns),
		[KTEXT_A_OP_CAUSE] = RULE(record, op.cause),
		[KTEXT_A_OP_ACTION] = RULE(record, op.action),
		[KTEXT_A_OP_VIA] = RULE(record, op.via),
		[KTEXT_A_OP_SUBJECT] = RULE(record, op.subject),
		[KTEXT_A_OP_KEY] = RULE(record, op.key),
		[KTEXT_A_OP_OLD_TARGET] = RULE(record, op.old_target),
		[KTEXT_A_OP_NEW_TARGET] = RULE(record, op.new_target),
		[KTEXT_A_OP_PID] = RULE(record, op.task.pid),
		[KTEXT_A_OP_TID] = RULE(record, op.tid),
		[KTEXT_A_OP_COMM] = RULE(record, op.task.comm),
		[KTEXT_A_OP_CPU] = RULE(record, op.cpu),
		[KTEXT_A_OP_PARENT_PID] = RULE(record, op.parent.pid),
		[KTEXT_A_OP_PARENT_COMM] = RULE(record, op.parent.comm),
		[KTEXT_A_OP_CGROUP] = RULE(record, op.cgroup),
		[KTEXT_A_OP_WORK] = RULE(record, op.work),
		[KTEXT_A_OP_ASKER_PID] = RULE(record, op.asker.pid),
		[KTEXT_A_OP_ASKER_COMM] = RULE(record, op.asker.comm),
		[KTEXT_A_OP_STACK] = RULE(record, packed_words),
		[KTEXT_A_OP_DURATION] = RULE(record, op.duration_ns),
		[KTEXT_A_OP_SITES] = RULE(record, op.sites),
		[KTEXT_A_OP_SYNC_ROUNDS] = RULE(record, op.sync_rounds),
		[KTEXT_A_OP_CROSS_CALLS] = RULE(record, op.cross_calls),
		[KTEXT_A_OP_CPUS] = RULE(record, packed_cpus),
		[KTEXT_A_OP_DETAIL] = RULE(record, op.detail),
		[KTEXT_A_OP_OWNER] = RULE(record, op.owner),
		[KTEXT_A_OP_TLB_FLUSHES] = RULE(record, op.tlb_flushes),
		[KTEXT_A_OP_FLUSHED_CPUS] = RULE(record, packed_flushed),
		[KTEXT_A_OP_WALL_TIME] = RULE(record, op.wall_ns),
		[KTEXT_A_OP_LOG_TIME] = RULE(record, op.log_ns),
		[KTEXT_A_OP_SUBJECT_KIND] = RULE(record, op.subject_kind),
		[KTEXT_A_OP_NAME] = RULE(record, op.name),
		[KTEXT_A_OP_FUNCTION] = RULE(record, op.function),
	};
	struct op *op = &record->op;

	*op = (struct op){
		.id = record->op_id,
		.request = UNKNOWN,
		.time_ns = record->time_ns,
		.ended = record->type == KTEXT_RECORD_END,
		.tlb_flushes = UNKNOWN,
		.first_seq = record->seq,
		.last_seq = record->seq,
		.filter = record->filter,
	};
	record->packed_words = record->packed_cpus = record->packed_flushed = (struct attrs){};
	if (!record->op_nest.next || op->id == UNKNOWN ||
	    attrs_fill(record->op_nest, rules, record))
		return -EBADMSG;
	op->cpus = (const void *)record->packed_cpus.next;
	op->nr_cpus = attrs_size(record->packed_cpus) / sizeof(*op->cpus);
	op->counts_flushes = op->tlb_flushes != UNKNOWN;
	op->tlb_flushes = op->counts_flushes ? op->tlb_flushes : 0;
	op->flushed_cpus = (const void *)record->packed_flushed.next;
	op->nr_flushed_cpus = attrs_size(record->packed_flushed) / sizeof(*op->flushed_cpus);
	op->stack = unpack_words(record, &op->nr_stack);
	return 0;
}

static int parse_record(struct attrs nest, struct record *record)
{
	static const struct attr_rule rules[] = {
		[KTEXT_A_RECORD_TYPE] = RULE(record, type),
		[KTEXT_A_RECORD_TIME] = RULE(record, time_ns),
		[KTEXT_A_RECORD_OP_ID] = RULE(record, op_id),
		[KTEXT_A_RECORD_OP] = RULE(record, op_nest),
		[KTEXT_A_RECORD_CHANGES] = RULE(record, packed),
		[KTEXT_A_RECORD_REGION] = RULE(record, region_nest),
		[KTEXT_A_RECORD_IMAGE] = RULE(record, image),
		[KTEXT_A_RECORD_IMAGE_SIZE] = RULE(record, image_size),
		[KTEXT_A_RECORD_OBJECT] = RULE(record, object),
		[KTEXT_A_RECORD_COUNT] = RULE(record, count),
		[KTEXT_A_RECORD_ATTACHMENT] = RULE(record, attachment_nest),
		[KTEXT_A_RECORD_WHAT] = RULE(record, what),
		[KTEXT_A_RECORD_FILL_WORD] = RULE(record, fill),
		[KTEXT_A_RECORD_FILTER] = RULE(record, filter),
	};

	memset(record, 0, offsetof(struct record, seq));
	record->time_ns = record->op_id = record->image = UNKNOWN;
	if (attrs_fill(nest, rules, record) || record->time_ns == UNKNOWN ||
	    (record->fill.next && attrs_size(record->fill) != sizeof(uint32_t)))
		return -EBADMSG;

	switch (record->type) {
	case KTEXT_RECORD_BEGIN:
	case KTEXT_RECORD_END:
		return parse_op(record);
	case KTEXT_RECORD_BIRTH:
	case KTEXT_RECORD_NAME:
	case KTEXT_RECORD_DEATH:
	case KTEXT_RECORD_REPEAT:
		return parse_region(record->region_nest, &record->region);
	case KTEXT_RECORD_ATTACH:
	case KTEXT_RECORD_DETACH:
		return parse_attachment(record->attachment_nest, record);
	default:
		return 0;
	}
}

static int parse_skipped(struct records *records, uint16_t type, struct attrs count,
			 struct record *record)
{
	record->type = type == KTEXT_A_SKIPPED ? RECORD_SKIPPED : RECORD_SKIPPED_PROGRAMS;
	record->time_ns = UNKNOWN;
	if (!fill_member(&record->count, sizeof(record->count), count) ||
	    record->count - 1 >= records->cursor - records->seq)
		return -EBADMSG;
	records->seq += record->count;
	return 1;
}

int records_next(struct records *records, struct record *record)
{
	struct attrs payload;
	uint16_t type;
	int ret;

	do {
		ret = attrs_next(&records->rest, &type, &payload);
	} while (ret > 0 && type != KTEXT_A_RECORD && type != KTEXT_A_SKIPPED &&
		 type != KTEXT_A_SKIPPED_PROGRAMS);

	/* A wrong number of records would shift every later position. */
	if (ret < 0 || ret != (records->seq < records->cursor))
		return -EBADMSG;
	if (!ret)
		return 0;
	record->seq = records->seq;
	if (type != KTEXT_A_RECORD)
		return parse_skipped(records, type, payload, record);
	records->seq++;
	return parse_record(payload, record) ? -EBADMSG : 1;
}

void *repeat_word(void *to, const void *word, size_t size)
{
	size_t done = MIN(size, sizeof(uint32_t));

	for (memcpy(to, word, done); done < size; done *= 2)
		memcpy((char *)to + done, to, MIN(done, size - done));
	return to;
}

/* The filler is as long as the other side, so it can take that side's place in a second buffer. */
static void expand_filler(struct record *record, struct change *change)
{
	const uint8_t *word = change->old, *other = word + sizeof(uint32_t);
	uint8_t *filler = bytes_reserve(&record->filler, attrs_size(record->packed));

	filler = repeat_word(filler + ((const char *)other - record->packed.next), word,
			     change->len);
	change->old = (change->flags & KTEXT_CHANGE_OLD_FILLER) ? filler : other;
	change->new = (change->flags & KTEXT_CHANGE_OLD_FILLER) ? other : filler;
	change->flags &= ~FILLER_FLAGS;
}

int record_batch(struct record *record, struct batch *batch)
{
	const char *next = record->packed.next;
	size_t left = attrs_size(record->packed);
	size_t most = left / sizeof(struct ktext_change);
	struct change *first = bytes_reserve(&record->changes, most * sizeof(*first)), *change;

	for (change = first; left; change++) {
		const struct ktext_change *packed = (const void *)next;
		size_t size;

		if (left < sizeof(*packed))
			return -EBADMSG;
		size = KTEXT_CHANGE_STRIDE(packed);
		if (size > left || packed->addr > UINT64_MAX - packed->len)
			return -EBADMSG;
		change->addr = packed->addr;
		change->len = packed->len;
		change->flags = packed->flags;
		change->old = packed->bytes;
		change->new = packed->bytes + packed->len;
		if (packed->flags & FILLER_FLAGS)
			expand_filler(record, change);
		next += size;
		left -= size;
	}
	*batch = (struct batch){
		.seq = record->seq,
		.time_ns = record->time_ns,
		.op = record->op_id,
		.changes = first,
		.nr = change - first,
		.filter = record->filter,
	};
	return 0;
}

void record_free(struct record *record)
{
	bytes_free(&record->changes);
	bytes_free(&record->words);
	bytes_free(&record->filler);
}
