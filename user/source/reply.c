// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "alloc.h"
#include "source/reply.h"

#define MAX_ERRNO 4095

/* What to check of an attribute. One that is missing from a policy may hold anything. */
enum shape { ANY, U8 = 1, U16 = 2, U32 = 4, U64 = 8, STRING };

static const uint8_t reply_policy[KTEXT_A_MAX + 1] = {
	[KTEXT_A_INSTANCE] = U64,     [KTEXT_A_SEQ] = U64,	   [KTEXT_A_HEAD] = U64,
	[KTEXT_A_LOST] = U64,	      [KTEXT_A_CURSOR] = U64,	   [KTEXT_A_ADDR] = U64,
	[KTEXT_A_TIME] = U64,	      [KTEXT_A_LOAD_TIME] = U64,   [KTEXT_A_RING_SIZE] = U64,
	[KTEXT_A_RING_USED] = U64,    [KTEXT_A_IMAGES_SIZE] = U64, [KTEXT_A_IMAGES_USED] = U64,
	[KTEXT_A_REGIONS_LIMIT] = U32, [KTEXT_A_REGIONS_USED] = U32, [KTEXT_A_MISSED] = U64,
};

static const uint8_t record_policy[KTEXT_A_RECORD_MAX + 1] = {
	[KTEXT_A_RECORD_TYPE] = U32,   [KTEXT_A_RECORD_TIME] = U64,
	[KTEXT_A_RECORD_OP_ID] = U64,  [KTEXT_A_RECORD_IMAGE] = U64,
	[KTEXT_A_RECORD_FILL] = U8,    [KTEXT_A_RECORD_IMAGE_SIZE] = U32,
	[KTEXT_A_RECORD_OBJECT] = U64, [KTEXT_A_RECORD_COUNT] = U64,
};

static const uint8_t op_policy[KTEXT_A_OP_MAX + 1] = {
	[KTEXT_A_OP_REQUEST] = U64,	  [KTEXT_A_OP_TIME] = U64,
	[KTEXT_A_OP_CAUSE] = U32,	  [KTEXT_A_OP_ACTION] = U32,
	[KTEXT_A_OP_VIA] = U32,		  [KTEXT_A_OP_SUBJECT] = STRING,
	[KTEXT_A_OP_KEY] = U64,		  [KTEXT_A_OP_OLD_TARGET] = STRING,
	[KTEXT_A_OP_NEW_TARGET] = STRING, [KTEXT_A_OP_PID] = U32,
	[KTEXT_A_OP_TID] = U32,		  [KTEXT_A_OP_COMM] = STRING,
	[KTEXT_A_OP_CPU] = U32,		  [KTEXT_A_OP_PARENT_PID] = U32,
	[KTEXT_A_OP_PARENT_COMM] = STRING, [KTEXT_A_OP_CGROUP] = STRING,
	[KTEXT_A_OP_WORK] = STRING,	  [KTEXT_A_OP_ASKER_PID] = U32,
	[KTEXT_A_OP_ASKER_COMM] = STRING, [KTEXT_A_OP_DURATION] = U64,
	[KTEXT_A_OP_SITES] = U32,	  [KTEXT_A_OP_SYNC_ROUNDS] = U32,
	[KTEXT_A_OP_CROSS_CALLS] = U64,
};

static const uint8_t region_policy[KTEXT_A_REGION_MAX + 1] = {
	[KTEXT_A_REGION_ID] = U64,	 [KTEXT_A_REGION_KIND] = U32,
	[KTEXT_A_REGION_FLAGS] = U32,	 [KTEXT_A_REGION_ADDR] = U64,
	[KTEXT_A_REGION_SIZE] = U32,	 [KTEXT_A_REGION_MAP_ADDR] = U64,
	[KTEXT_A_REGION_MAP_SIZE] = U32, [KTEXT_A_REGION_NAME] = STRING,
	[KTEXT_A_REGION_OBJECT] = U64,	 [KTEXT_A_REGION_ORIGIN] = U64,
	[KTEXT_A_REGION_BORN] = U64,
};

static struct attrs nested(const struct nlattr *nest)
{
	const char *payload = mnl_attr_get_payload(nest);

	return (struct attrs){ payload, payload + mnl_attr_get_payload_len(nest) };
}

/* Returns 1, or 0 at the end. */
static int next_attr(struct attrs *rest, const struct nlattr **attr)
{
	size_t left = rest->end - rest->next, len;

	if (!left)
		return 0;
	*attr = (const struct nlattr *)rest->next;
	if (left < sizeof(**attr) || (*attr)->nla_len < sizeof(**attr) || (*attr)->nla_len > left)
		return -EBADMSG;
	len = MNL_ALIGN((size_t)(*attr)->nla_len);
	rest->next += len < left ? len : left;
	return 1;
}

static int next_of_type(struct attrs *rest, int type, const struct nlattr **attr)
{
	int ret;

	do {
		ret = next_attr(rest, attr);
	} while (ret > 0 && mnl_attr_get_type(*attr) != type);
	return ret;
}

/* @policy and @table both have @nr elements. */
static int index_attrs(struct attrs rest, const uint8_t *policy, const struct nlattr **table,
		       size_t nr)
{
	const struct nlattr *attr;
	int ret;

	for (size_t i = 0; i < nr; i++)
		table[i] = NULL;
	while ((ret = next_attr(&rest, &attr)) > 0) {
		size_t type = attr->nla_type & NLA_TYPE_MASK, len = attr->nla_len - sizeof(*attr);

		if (type >= nr)
			continue;
		if (policy[type] == STRING ? !memchr(attr + 1, '\0', len) :
					     policy[type] && policy[type] != len)
			return -EBADMSG;
		table[type] = attr;
	}
	return ret;
}

static uint64_t u64_or(const struct nlattr *attr, uint64_t absent)
{
	return attr ? mnl_attr_get_u64(attr) : absent;
}

static uint32_t u32_of(const struct nlattr *attr)
{
	return attr ? mnl_attr_get_u32(attr) : 0;
}

static const char *string_or(const struct nlattr *attr, const char *absent)
{
	return attr ? mnl_attr_get_str(attr) : absent;
}

static int parse_error(const struct nlmsghdr *header, struct reply *reply)
{
	static const uint8_t policy[] = { [NLMSGERR_ATTR_MSG] = STRING };
	const struct nlattr *attr[ARRAY_SIZE(policy)];
	const struct nlmsgerr *error = mnl_nlmsg_get_payload(header);
	const uint16_t with_reason = NLM_F_CAPPED | NLM_F_ACK_TLVS;
	struct attrs rest;

	if (mnl_nlmsg_get_payload_len(header) < sizeof(*error) || error->error >= 0 ||
	    error->error < -MAX_ERRNO)
		return -EBADMSG;
	reply->error = error->error;
	rest = (struct attrs){ (const char *)(error + 1), (const char *)header + header->nlmsg_len };
	if ((header->nlmsg_flags & with_reason) == with_reason &&
	    !index_attrs(rest, policy, attr, ARRAY_SIZE(attr)))
		reply->extack = string_or(attr[NLMSGERR_ATTR_MSG], NULL);
	return 0;
}

static int parse_header(const void *message, size_t size, struct reply *reply)
{
	const size_t start = sizeof(struct nlmsghdr) + sizeof(struct genlmsghdr);
	const struct nlmsghdr *header = message;

	*reply = (struct reply){};
	if (size < start || header->nlmsg_len < start || header->nlmsg_len > size)
		return -EBADMSG;
	if (header->nlmsg_type == NLMSG_ERROR)
		return parse_error(header, reply);
	reply->all.next = (const char *)message + start;
	reply->all.end = (const char *)message + header->nlmsg_len;
	return 0;
}

int reply_parse(const void *message, size_t size, struct reply *reply)
{
	int err = parse_header(message, size, reply);

	if (err || reply->error)
		return err;
	return index_attrs(reply->all, reply_policy, reply->attr, ARRAY_SIZE(reply->attr));
}

uint64_t reply_u64(const struct reply *reply, int type, uint64_t absent)
{
	return u64_or(reply->attr[type], absent);
}

int reply_parse_family(const void *message, size_t size, struct reply *reply, uint16_t *family,
		       uint32_t *group)
{
	static const uint8_t policy[] = { [CTRL_ATTR_FAMILY_ID] = U16,
					  [CTRL_ATTR_MCAST_GROUPS] = ANY };
	static const uint8_t group_policy[] = { [CTRL_ATTR_MCAST_GRP_NAME] = STRING,
						[CTRL_ATTR_MCAST_GRP_ID] = U32 };
	const struct nlattr *attr[ARRAY_SIZE(policy)], *member[ARRAY_SIZE(group_policy)], *nest;
	int err = parse_header(message, size, reply);
	struct attrs groups;

	if (err || reply->error)
		return err;
	if (index_attrs(reply->all, policy, attr, ARRAY_SIZE(attr)) || !attr[CTRL_ATTR_FAMILY_ID] ||
	    !attr[CTRL_ATTR_MCAST_GROUPS])
		return -EBADMSG;
	*family = mnl_attr_get_u16(attr[CTRL_ATTR_FAMILY_ID]);
	groups = nested(attr[CTRL_ATTR_MCAST_GROUPS]);
	while (next_attr(&groups, &nest) > 0 &&
	       !index_attrs(nested(nest), group_policy, member, ARRAY_SIZE(member))) {
		*group = u32_of(member[CTRL_ATTR_MCAST_GRP_ID]);
		if (!strcmp(string_or(member[CTRL_ATTR_MCAST_GRP_NAME], ""), KTEXT_MCGRP_MORE))
			return 0;
	}
	return -EBADMSG;
}

static int parse_hooks(struct attrs rest, struct module_status *status)
{
	static const uint8_t policy[KTEXT_A_HOOK_MAX + 1] = { [KTEXT_A_HOOK_NAME] = STRING,
							      [KTEXT_A_HOOK_PURPOSE] = STRING };
	const struct nlattr *attr[ARRAY_SIZE(policy)], *nest;
	struct hook *hooks = NULL;
	size_t room = 0;
	int ret;

	while ((ret = next_of_type(&rest, KTEXT_A_HOOK, &nest)) > 0) {
		if (index_attrs(nested(nest), policy, attr, ARRAY_SIZE(attr)))
			return -EBADMSG;
		hooks = xgrow(hooks, &room, status->nr_hooks + 1, sizeof(*hooks));
		hooks[status->nr_hooks++] = (struct hook){
			.name = string_or(attr[KTEXT_A_HOOK_NAME], ""),
			.purpose = string_or(attr[KTEXT_A_HOOK_PURPOSE], ""),
			.active = attr[KTEXT_A_HOOK_ACTIVE],
		};
		status->hooks = hooks;
	}
	return ret;
}

static int parse_trampolines(struct attrs rest, struct module_status *status)
{
	static const uint8_t policy[KTEXT_A_TRAMPOLINE_MAX + 1] = {
		[KTEXT_A_TRAMPOLINE_NAME] = STRING,
		[KTEXT_A_TRAMPOLINE_ADDR] = U64,
		[KTEXT_A_TRAMPOLINE_SIZE] = U32,
	};
	const struct nlattr *attr[ARRAY_SIZE(policy)], *nest;
	struct trampoline *list = NULL;
	size_t room = 0;
	int ret;

	while ((ret = next_of_type(&rest, KTEXT_A_TRAMPOLINE, &nest)) > 0) {
		if (index_attrs(nested(nest), policy, attr, ARRAY_SIZE(attr)))
			return -EBADMSG;
		list = xgrow(list, &room, status->nr_trampolines + 1, sizeof(*list));
		list[status->nr_trampolines++] = (struct trampoline){
			.name = string_or(attr[KTEXT_A_TRAMPOLINE_NAME], ""),
			.addr = u64_or(attr[KTEXT_A_TRAMPOLINE_ADDR], UNKNOWN),
			.size = u32_of(attr[KTEXT_A_TRAMPOLINE_SIZE]),
		};
		status->trampolines = list;
	}
	return ret;
}

int reply_status(const struct reply *reply, struct module_status *status)
{
	*status = (struct module_status){
		.instance = reply_u64(reply, KTEXT_A_INSTANCE, 0),
		.oldest = reply_u64(reply, KTEXT_A_SEQ, UNKNOWN),
		.head = reply_u64(reply, KTEXT_A_HEAD, UNKNOWN),
		.time_ns = reply_u64(reply, KTEXT_A_TIME, UNKNOWN),
		.load_time_ns = reply_u64(reply, KTEXT_A_LOAD_TIME, UNKNOWN),
		.ring_size = reply_u64(reply, KTEXT_A_RING_SIZE, UNKNOWN),
		.ring_used = reply_u64(reply, KTEXT_A_RING_USED, UNKNOWN),
		.images_size = reply_u64(reply, KTEXT_A_IMAGES_SIZE, UNKNOWN),
		.images_used = reply_u64(reply, KTEXT_A_IMAGES_USED, UNKNOWN),
		.regions_limit = u32_of(reply->attr[KTEXT_A_REGIONS_LIMIT]),
		.regions_used = u32_of(reply->attr[KTEXT_A_REGIONS_USED]),
		.missed = reply_u64(reply, KTEXT_A_MISSED, 0),
		.blind = reply->attr[KTEXT_A_BLIND],
	};
	if (status->head == UNKNOWN || status->oldest > status->head)
		return -EBADMSG;
	return parse_hooks(reply->all, status) ?: parse_trampolines(reply->all, status);
}

void reply_free_status(struct module_status *status)
{
	free((void *)status->hooks);
	free((void *)status->trampolines);
	*status = (struct module_status){};
}

static int parse_region(const struct nlattr *nest, struct region *region)
{
	const struct nlattr *attr[ARRAY_SIZE(region_policy)];

	if (!nest || index_attrs(nested(nest), region_policy, attr, ARRAY_SIZE(attr)))
		return -EBADMSG;
	*region = (struct region){
		.id = u64_or(attr[KTEXT_A_REGION_ID], 0),
		.kind = u32_of(attr[KTEXT_A_REGION_KIND]),
		.flags = u32_of(attr[KTEXT_A_REGION_FLAGS]),
		.addr = u64_or(attr[KTEXT_A_REGION_ADDR], 0),
		.size = u32_of(attr[KTEXT_A_REGION_SIZE]),
		.map_addr = u64_or(attr[KTEXT_A_REGION_MAP_ADDR], 0),
		.map_size = u32_of(attr[KTEXT_A_REGION_MAP_SIZE]),
		.name = string_or(attr[KTEXT_A_REGION_NAME], NULL),
		.object = u64_or(attr[KTEXT_A_REGION_OBJECT], 0),
		.origin = u64_or(attr[KTEXT_A_REGION_ORIGIN], 0),
		.born_seq = UNKNOWN,
		.born_ns = u64_or(attr[KTEXT_A_REGION_BORN], UNKNOWN),
		.born_op = UNKNOWN,
		.died_seq = UNKNOWN,
		.died_ns = UNKNOWN,
		.died_op = UNKNOWN,
	};
	if (!region->id || region->addr > UINT64_MAX - region->size ||
	    region->map_addr > UINT64_MAX - region->map_size)
		return -EBADMSG;
	return 0;
}

int reply_next_region(struct attrs *rest, struct region *region)
{
	const struct nlattr *nest;
	int ret = next_of_type(rest, KTEXT_A_REGION, &nest);

	return ret <= 0 ? ret : parse_region(nest, region) ?: 1;
}

static struct task task_of(const struct nlattr *pid, const struct nlattr *comm)
{
	return (struct task){ u32_of(pid), string_or(comm, NULL) };
}

static int parse_op(const struct nlattr *nest, struct record *record)
{
	const struct nlattr *attr[ARRAY_SIZE(op_policy)], *stack, *cpus;
	struct op *op = &record->op;

	if (!nest || record->op_id == UNKNOWN ||
	    index_attrs(nested(nest), op_policy, attr, ARRAY_SIZE(attr)))
		return -EBADMSG;
	*op = (struct op){
		.id = record->op_id,
		.request = u64_or(attr[KTEXT_A_OP_REQUEST], UNKNOWN),
		.time_ns = u64_or(attr[KTEXT_A_OP_TIME], record->time_ns),
		.cause = u32_of(attr[KTEXT_A_OP_CAUSE]),
		.action = u32_of(attr[KTEXT_A_OP_ACTION]),
		.via = u32_of(attr[KTEXT_A_OP_VIA]),
		.subject = string_or(attr[KTEXT_A_OP_SUBJECT], NULL),
		.key = u64_or(attr[KTEXT_A_OP_KEY], 0),
		.old_target = string_or(attr[KTEXT_A_OP_OLD_TARGET], NULL),
		.new_target = string_or(attr[KTEXT_A_OP_NEW_TARGET], NULL),
		.task = task_of(attr[KTEXT_A_OP_PID], attr[KTEXT_A_OP_COMM]),
		.tid = u32_of(attr[KTEXT_A_OP_TID]),
		.cpu = u32_of(attr[KTEXT_A_OP_CPU]),
		.parent = task_of(attr[KTEXT_A_OP_PARENT_PID], attr[KTEXT_A_OP_PARENT_COMM]),
		.cgroup = string_or(attr[KTEXT_A_OP_CGROUP], NULL),
		.work = string_or(attr[KTEXT_A_OP_WORK], NULL),
		.asker = task_of(attr[KTEXT_A_OP_ASKER_PID], attr[KTEXT_A_OP_ASKER_COMM]),
		.ended = record->type == KTEXT_RECORD_END,
		.duration_ns = u64_or(attr[KTEXT_A_OP_DURATION], 0),
		.sites = u32_of(attr[KTEXT_A_OP_SITES]),
		.sync_rounds = u32_of(attr[KTEXT_A_OP_SYNC_ROUNDS]),
		.cross_calls = u64_or(attr[KTEXT_A_OP_CROSS_CALLS], 0),
		.first_seq = record->seq,
		.last_seq = record->seq,
	};

	cpus = attr[KTEXT_A_OP_CPUS];
	if (cpus) {
		op->cpus = mnl_attr_get_payload(cpus);
		op->nr_cpus = mnl_attr_get_payload_len(cpus) / sizeof(*op->cpus);
	}
	/* Copied, since netlink does not align it for 64 bits. */
	stack = attr[KTEXT_A_OP_STACK];
	op->nr_stack = stack ? mnl_attr_get_payload_len(stack) / sizeof(*op->stack) : 0;
	if (op->nr_stack) {
		record->stack = xgrow(record->stack, &record->stack_room, op->nr_stack,
				      sizeof(*op->stack));
		op->stack = memcpy(record->stack, mnl_attr_get_payload(stack),
				   op->nr_stack * sizeof(*op->stack));
	}
	return 0;
}

static int parse_record(const struct nlattr *nest, struct record *record)
{
	const struct nlattr *attr[ARRAY_SIZE(record_policy)], *changes;

	if (index_attrs(nested(nest), record_policy, attr, ARRAY_SIZE(attr)) ||
	    !attr[KTEXT_A_RECORD_TIME])
		return -EBADMSG;
	record->type = u32_of(attr[KTEXT_A_RECORD_TYPE]);
	record->time_ns = u64_or(attr[KTEXT_A_RECORD_TIME], 0);
	record->op_id = u64_or(attr[KTEXT_A_RECORD_OP_ID], UNKNOWN);
	record->image = u64_or(attr[KTEXT_A_RECORD_IMAGE], UNKNOWN);
	record->image_size = u32_of(attr[KTEXT_A_RECORD_IMAGE_SIZE]);
	record->fill = attr[KTEXT_A_RECORD_FILL] ? mnl_attr_get_u8(attr[KTEXT_A_RECORD_FILL]) : -1;
	record->object = u64_or(attr[KTEXT_A_RECORD_OBJECT], 0);
	record->count = u64_or(attr[KTEXT_A_RECORD_COUNT], 0);
	changes = attr[KTEXT_A_RECORD_CHANGES];
	record->packed = changes ? mnl_attr_get_payload(changes) : NULL;
	record->packed_size = changes ? mnl_attr_get_payload_len(changes) : 0;

	switch (record->type) {
	case KTEXT_RECORD_BEGIN:
	case KTEXT_RECORD_END:
		return parse_op(attr[KTEXT_A_RECORD_OP], record);
	case KTEXT_RECORD_BIRTH:
	case KTEXT_RECORD_NAME:
	case KTEXT_RECORD_DEATH:
		return parse_region(attr[KTEXT_A_RECORD_REGION], &record->region);
	default:
		return 0;
	}
}

int reply_records(const struct reply *reply, struct records *records)
{
	records->head = reply_u64(reply, KTEXT_A_HEAD, UNKNOWN);
	records->cursor = reply_u64(reply, KTEXT_A_CURSOR, UNKNOWN);
	records->seq = reply_u64(reply, KTEXT_A_SEQ, records->cursor);
	records->rest = reply->all;
	if (records->head == UNKNOWN || records->cursor == UNKNOWN || records->seq > records->cursor)
		return -EBADMSG;
	return 0;
}

int records_next(struct records *records, struct record *record)
{
	const struct nlattr *nest;
	int ret = next_of_type(&records->rest, KTEXT_A_RECORD, &nest);

	/* If the count were off, so would every later position be. */
	if (ret < 0 || ret != (records->seq < records->cursor))
		return -EBADMSG;
	if (!ret)
		return 0;
	record->seq = records->seq++;
	return parse_record(nest, record) ?: 1;
}

int record_batch(struct record *record, struct batch *batch)
{
	const uint8_t *next = record->packed;
	size_t left = record->packed_size;
	struct change *change;

	record->changes = xgrow(record->changes, &record->changes_room,
				left / sizeof(struct ktext_change) + 1, sizeof(*change));
	for (change = record->changes; left; change++) {
		const struct ktext_change *packed = (const void *)next;
		size_t size;

		if (left < sizeof(*packed))
			return -EBADMSG;
		size = KTEXT_CHANGE_SIZE(packed->len);
		if (size > left || packed->addr > UINT64_MAX - packed->len)
			return -EBADMSG;
		change->addr = packed->addr;
		change->len = packed->len;
		change->flags = packed->flags;
		change->old = packed->bytes;
		change->new = packed->bytes + packed->len;
		next += size;
		left -= size;
	}
	*batch = (struct batch){
		.seq = record->seq,
		.time_ns = record->time_ns,
		.op = record->op_id,
		.changes = record->changes,
		.nr = change - record->changes,
	};
	return 0;
}

void record_free(struct record *record)
{
	free(record->changes);
	free(record->stack);
}
