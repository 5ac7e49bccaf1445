// SPDX-License-Identifier: GPL-2.0
/* Turns the attributes of records and regions into the structures of model/event.h. */
#include <errno.h>
#include <string.h>

#include <linux/netlink.h>

#include "source/decode.h"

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

const uint64_t *attrs_words(struct attrs payload, struct bytes *room, size_t *nr)
{
	*nr = attrs_size(payload) / sizeof(uint64_t);
	if (!*nr)
		return NULL;
	return memcpy(bytes_reserve(room, *nr * sizeof(uint64_t)), payload.next,
		      *nr * sizeof(uint64_t));
}

bool attrs_put(struct bytes *out, uint16_t type, const void *data, size_t size)
{
	struct nlattr attr = { NLA_HDRLEN + size, type };

	if (size > UINT16_MAX - NLA_HDRLEN)
		return false;
	put_raw(out, &attr, sizeof(attr));
	put_raw(out, data, size);
	put_raw(out, "\0\0", NLA_ALIGN(size) - size);
	return true;
}

bool attrs_put_by(struct bytes *out, const struct attr_rule *rules, size_t nr, const void *object)
{
	for (size_t type = 0; type < nr; type++) {
		const void *member = (const char *)object + rules[type].offset;
		struct attrs payload = {};

		if (rules[type].shape == ATTR_PAYLOAD)
			payload = *(const struct attrs *)member;
		else if (rules[type].shape == ATTR_STRING)
			payload.next = *(const char *const *)member;
		if (payload.next && !payload.end)
			payload.end = strchr(payload.next, '\0') + 1;
		if (payload.next && !attrs_put(out, type, payload.next, attrs_size(payload)))
			return false;
	}
	return true;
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
		[KTEXT_A_ATTACHMENT_ADDRS] = RULE(record, addrs),
		[KTEXT_A_ATTACHMENT_FUNCTION] = RULE(record, attachment.function),
		[KTEXT_A_ATTACHMENT_PROGRAM] = RULE(record, attachment.program),
		[KTEXT_A_ATTACHMENT_SETTLED] = RULE(record, attachment.settled_ns),
		[KTEXT_A_ATTACHMENT_LEAVING] = RULE(record, attachment.leaving_ns),
	};
	struct attachment *attachment = &record->attachment;

	*attachment =
		(struct attachment){ .since_ns = UNKNOWN, .until_ns = UNKNOWN, .op = UNKNOWN };
	record->addrs = (struct attrs){};
	if (attrs_fill(nest, rules, record) || !attachment->id)
		return -EBADMSG;
	attachment->addrs = attrs_words(record->addrs, &record->words, &attachment->nr_addrs);
	return 0;
}

int attachments_next(struct attrs *rest, struct record *record)
{
	struct attrs nest;
	int ret = attrs_next_of(rest, KTEXT_A_ATTACHMENT, &nest);

	return ret > 0 && parse_attachment(nest, record) ? -EBADMSG : ret;
}

bool op_take_attrs(struct packed_op *op, struct attrs attrs)
{
	struct attrs info;

	op->attrs = attrs.next;
	op->size = attrs_size(attrs);
	op->info = NULL;
	if (!(op->size % NLA_ALIGNTO) && attrs_next_of(&attrs, KTEXT_A_OP_INFO, &info) > 0)
		op->info = attrs_struct(info, sizeof(*op->info));
	return op->info;
}

static int parse_op(struct record *record)
{
	record->op = (struct packed_op){ record->op_id, record->seq, record->seq,
					 record->type == KTEXT_RECORD_END, record->filter };
	return record->op_id != UNKNOWN && op_take_attrs(&record->op, record->op_nest) ? 0 :
											 -EBADMSG;
}

static int parse_changes(struct record *record)
{
	const struct ktext_span *span = attrs_struct(record->span, sizeof(*span));

	if (!span || !record->changes.next || span->since > record->time_ns ||
	    span->first > span->last || span->last == UINT64_MAX)
		return -EBADMSG;
	record->batch = (struct packed_batch){
		.seq = record->seq,
		.time_ns = record->time_ns,
		.op = record->op_id,
		.span = *span,
		.changes = (const uint8_t *)record->changes.next,
		.size = attrs_size(record->changes),
		.filter = record->filter,
	};
	return 0;
}

bool attrs_put_changes(struct bytes *out, const struct batch *batch)
{
	struct packed_batch packed;
	struct bytes room = {};
	bool fits = batch_pack(batch, &packed, &room) && room.size <= UINT16_MAX / 2;

	if (fits) {
		attrs_put(out, KTEXT_A_RECORD_SPAN, &packed.span, sizeof(packed.span));
		attrs_put(out, KTEXT_A_RECORD_CHANGES, room.data, room.size);
	}
	bytes_free(&room);
	return fits;
}

static int parse_record(struct attrs nest, struct record *record)
{
	static const struct attr_rule rules[] = {
		[KTEXT_A_RECORD_INFO] = RULE(record, info),
		[KTEXT_A_RECORD_OP] = RULE(record, op_nest),
		[KTEXT_A_RECORD_SPAN] = RULE(record, span),
		[KTEXT_A_RECORD_CHANGES] = RULE(record, changes),
		[KTEXT_A_RECORD_REGION] = RULE(record, region_nest),
		[KTEXT_A_RECORD_IMAGE] = RULE(record, image),
		[KTEXT_A_RECORD_IMAGE_SIZE] = RULE(record, image_size),
		[KTEXT_A_RECORD_FILL_WORD] = RULE(record, fill),
		[KTEXT_A_RECORD_OBJECT] = RULE(record, object),
		[KTEXT_A_RECORD_COUNT] = RULE(record, count),
		[KTEXT_A_RECORD_WHAT] = RULE(record, what),
		[KTEXT_A_RECORD_ATTACHMENT] = RULE(record, attachment_nest),
	};
	const struct ktext_record_info *info;

	memset(record, 0, offsetof(struct record, seq));
	record->image = UNKNOWN;
	if (attrs_fill(nest, rules, record))
		return -EBADMSG;
	info = attrs_struct(record->info, sizeof(*info));
	if (!info || info->time == UNKNOWN ||
	    (record->fill.next && attrs_size(record->fill) != sizeof(uint32_t)))
		return -EBADMSG;
	record->type = info->type;
	record->time_ns = info->time;
	record->op_id = info->op ? info->op : UNKNOWN;
	record->filter = info->flags & KTEXT_RECORD_F_FILTER;

	switch (record->type) {
	case KTEXT_RECORD_BEGIN:
	case KTEXT_RECORD_END:
		return parse_op(record);
	case KTEXT_RECORD_CHANGES:
		return parse_changes(record);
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

void record_free(struct record *record)
{
	bytes_free(&record->words);
}
