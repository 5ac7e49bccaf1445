// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "alloc.h"
#include "source/reply.h"

#define MAX_ERRNO 4095

static const uint8_t reply_policy[KTEXT_A_MAX + 1] = {
	[KTEXT_A_INSTANCE] = ATTR_U64,	    [KTEXT_A_SEQ] = ATTR_U64,
	[KTEXT_A_HEAD] = ATTR_U64,	    [KTEXT_A_LOST] = ATTR_U64,
	[KTEXT_A_CURSOR] = ATTR_U64,	    [KTEXT_A_ADDR] = ATTR_U64,
	[KTEXT_A_TIME] = ATTR_U64,	    [KTEXT_A_LOAD_TIME] = ATTR_U64,
	[KTEXT_A_RING_SIZE] = ATTR_U64,	    [KTEXT_A_RING_USED] = ATTR_U64,
	[KTEXT_A_IMAGES_SIZE] = ATTR_U64,   [KTEXT_A_IMAGES_USED] = ATTR_U64,
	[KTEXT_A_REGIONS_LIMIT] = ATTR_U32, [KTEXT_A_REGIONS_USED] = ATTR_U32,
	[KTEXT_A_MISSED] = ATTR_U64,
};

static const uint8_t record_policy[KTEXT_A_RECORD_MAX + 1] = {
	[KTEXT_A_RECORD_TYPE] = ATTR_U32,   [KTEXT_A_RECORD_TIME] = ATTR_U64,
	[KTEXT_A_RECORD_OP_ID] = ATTR_U64,  [KTEXT_A_RECORD_IMAGE] = ATTR_U64,
	[KTEXT_A_RECORD_FILL] = ATTR_U8,    [KTEXT_A_RECORD_IMAGE_SIZE] = ATTR_U32,
	[KTEXT_A_RECORD_OBJECT] = ATTR_U64, [KTEXT_A_RECORD_COUNT] = ATTR_U64,
};

static const uint8_t op_policy[KTEXT_A_OP_MAX + 1] = {
	[KTEXT_A_OP_REQUEST] = ATTR_U64,
	[KTEXT_A_OP_TIME] = ATTR_U64,
	[KTEXT_A_OP_CAUSE] = ATTR_U32,
	[KTEXT_A_OP_ACTION] = ATTR_U32,
	[KTEXT_A_OP_VIA] = ATTR_U32,
	[KTEXT_A_OP_SUBJECT] = ATTR_STRING,
	[KTEXT_A_OP_KEY] = ATTR_U64,
	[KTEXT_A_OP_OLD_TARGET] = ATTR_STRING,
	[KTEXT_A_OP_NEW_TARGET] = ATTR_STRING,
	[KTEXT_A_OP_PID] = ATTR_U32,
	[KTEXT_A_OP_TID] = ATTR_U32,
	[KTEXT_A_OP_COMM] = ATTR_STRING,
	[KTEXT_A_OP_CPU] = ATTR_U32,
	[KTEXT_A_OP_PARENT_PID] = ATTR_U32,
	[KTEXT_A_OP_PARENT_COMM] = ATTR_STRING,
	[KTEXT_A_OP_CGROUP] = ATTR_STRING,
	[KTEXT_A_OP_WORK] = ATTR_STRING,
	[KTEXT_A_OP_ASKER_PID] = ATTR_U32,
	[KTEXT_A_OP_ASKER_COMM] = ATTR_STRING,
	[KTEXT_A_OP_DURATION] = ATTR_U64,
	[KTEXT_A_OP_SITES] = ATTR_U32,
	[KTEXT_A_OP_SYNC_ROUNDS] = ATTR_U32,
	[KTEXT_A_OP_CROSS_CALLS] = ATTR_U64,
};

static const uint8_t region_policy[KTEXT_A_REGION_MAX + 1] = {
	[KTEXT_A_REGION_ID] = ATTR_U64,	      [KTEXT_A_REGION_KIND] = ATTR_U32,
	[KTEXT_A_REGION_FLAGS] = ATTR_U32,    [KTEXT_A_REGION_ADDR] = ATTR_U64,
	[KTEXT_A_REGION_SIZE] = ATTR_U32,     [KTEXT_A_REGION_MAP_ADDR] = ATTR_U64,
	[KTEXT_A_REGION_MAP_SIZE] = ATTR_U32, [KTEXT_A_REGION_NAME] = ATTR_STRING,
	[KTEXT_A_REGION_OBJECT] = ATTR_U64,   [KTEXT_A_REGION_ORIGIN] = ATTR_U64,
	[KTEXT_A_REGION_BORN] = ATTR_U64,
};

static int parse_error(const struct nlmsghdr *header, struct reply *reply)
{
	static const uint8_t policy[] = { [NLMSGERR_ATTR_MSG] = ATTR_STRING };
	const struct nlattr *attr[ARRAY_SIZE(policy)];
	const struct nlmsgerr *error = mnl_nlmsg_get_payload(header);
	const uint16_t with_reason = NLM_F_CAPPED | NLM_F_ACK_TLVS;
	struct attrs rest;

	if (mnl_nlmsg_get_payload_len(header) < sizeof(*error) || error->error >= 0 ||
	    error->error < -MAX_ERRNO)
		return -EBADMSG;
	reply->error = error->error;
	rest = (struct attrs){ (const char *)(error + 1),
			       (const char *)header + header->nlmsg_len };
	if ((header->nlmsg_flags & with_reason) == with_reason &&
	    !attrs_index(rest, policy, attr, ARRAY_SIZE(attr)))
		reply->extack = attr_string(attr[NLMSGERR_ATTR_MSG], NULL);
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
	return attrs_index(reply->all, reply_policy, reply->attr, ARRAY_SIZE(reply->attr));
}

uint64_t reply_u64(const struct reply *reply, int type, uint64_t absent)
{
	return attr_u64(reply->attr[type], absent);
}

int reply_parse_family(const void *message, size_t size, struct reply *reply, uint16_t *family,
		       uint32_t *group)
{
	static const uint8_t policy[] = {
		[CTRL_ATTR_FAMILY_ID] = ATTR_U16, [CTRL_ATTR_MCAST_GROUPS] = ATTR_ANY
	};
	static const uint8_t group_policy[] = {
		[CTRL_ATTR_MCAST_GRP_NAME] = ATTR_STRING, [CTRL_ATTR_MCAST_GRP_ID] = ATTR_U32
	};
	const struct nlattr *attr[ARRAY_SIZE(policy)], *member[ARRAY_SIZE(group_policy)], *nest;
	int err = parse_header(message, size, reply);
	struct attrs groups;

	if (err || reply->error)
		return err;
	if (attrs_index(reply->all, policy, attr, ARRAY_SIZE(attr)) || !attr[CTRL_ATTR_FAMILY_ID] ||
	    !attr[CTRL_ATTR_MCAST_GROUPS])
		return -EBADMSG;
	*family = mnl_attr_get_u16(attr[CTRL_ATTR_FAMILY_ID]);
	groups = attrs_in(attr[CTRL_ATTR_MCAST_GROUPS]);
	while (attrs_next(&groups, &nest) > 0 &&
	       !attrs_index(attrs_in(nest), group_policy, member, ARRAY_SIZE(member))) {
		*group = attr_u32(member[CTRL_ATTR_MCAST_GRP_ID]);
		if (!strcmp(attr_string(member[CTRL_ATTR_MCAST_GRP_NAME], ""), KTEXT_MCGRP_MORE))
			return 0;
	}
	return -EBADMSG;
}

static int parse_hooks(struct attrs rest, struct module_status *status)
{
	static const uint8_t policy[KTEXT_A_HOOK_MAX + 1] = {
		[KTEXT_A_HOOK_NAME] = ATTR_STRING, [KTEXT_A_HOOK_PURPOSE] = ATTR_STRING
	};
	const struct nlattr *attr[ARRAY_SIZE(policy)], *nest;
	struct hook *hooks = NULL;
	size_t room = 0;
	int ret;

	while ((ret = attrs_next_of(&rest, KTEXT_A_HOOK, &nest)) > 0) {
		if (attrs_index(attrs_in(nest), policy, attr, ARRAY_SIZE(attr)))
			return -EBADMSG;
		hooks = xgrow(hooks, &room, status->nr_hooks + 1, sizeof(*hooks));
		hooks[status->nr_hooks++] = (struct hook){
			.name = attr_string(attr[KTEXT_A_HOOK_NAME], ""),
			.purpose = attr_string(attr[KTEXT_A_HOOK_PURPOSE], ""),
			.active = attr[KTEXT_A_HOOK_ACTIVE],
		};
		status->hooks = hooks;
	}
	return ret;
}

static int parse_trampolines(struct attrs rest, struct module_status *status)
{
	static const uint8_t policy[KTEXT_A_TRAMPOLINE_MAX + 1] = {
		[KTEXT_A_TRAMPOLINE_NAME] = ATTR_STRING,
		[KTEXT_A_TRAMPOLINE_ADDR] = ATTR_U64,
		[KTEXT_A_TRAMPOLINE_SIZE] = ATTR_U32,
	};
	const struct nlattr *attr[ARRAY_SIZE(policy)], *nest;
	struct trampoline *list = NULL;
	size_t room = 0;
	int ret;

	while ((ret = attrs_next_of(&rest, KTEXT_A_TRAMPOLINE, &nest)) > 0) {
		if (attrs_index(attrs_in(nest), policy, attr, ARRAY_SIZE(attr)))
			return -EBADMSG;
		list = xgrow(list, &room, status->nr_trampolines + 1, sizeof(*list));
		list[status->nr_trampolines++] = (struct trampoline){
			.name = attr_string(attr[KTEXT_A_TRAMPOLINE_NAME], ""),
			.addr = attr_u64(attr[KTEXT_A_TRAMPOLINE_ADDR], UNKNOWN),
			.size = attr_u32(attr[KTEXT_A_TRAMPOLINE_SIZE]),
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
		.regions_limit = attr_u32(reply->attr[KTEXT_A_REGIONS_LIMIT]),
		.regions_used = attr_u32(reply->attr[KTEXT_A_REGIONS_USED]),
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

	if (!nest || attrs_index(attrs_in(nest), region_policy, attr, ARRAY_SIZE(attr)))
		return -EBADMSG;
	*region = (struct region){
		.id = attr_u64(attr[KTEXT_A_REGION_ID], 0),
		.kind = attr_u32(attr[KTEXT_A_REGION_KIND]),
		.flags = attr_u32(attr[KTEXT_A_REGION_FLAGS]),
		.addr = attr_u64(attr[KTEXT_A_REGION_ADDR], 0),
		.size = attr_u32(attr[KTEXT_A_REGION_SIZE]),
		.map_addr = attr_u64(attr[KTEXT_A_REGION_MAP_ADDR], 0),
		.map_size = attr_u32(attr[KTEXT_A_REGION_MAP_SIZE]),
		.name = attr_string(attr[KTEXT_A_REGION_NAME], NULL),
		.object = attr_u64(attr[KTEXT_A_REGION_OBJECT], 0),
		.origin = attr_u64(attr[KTEXT_A_REGION_ORIGIN], 0),
		.born_seq = UNKNOWN,
		.born_ns = attr_u64(attr[KTEXT_A_REGION_BORN], UNKNOWN),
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
	int ret = attrs_next_of(rest, KTEXT_A_REGION, &nest);

	return ret <= 0 ? ret : parse_region(nest, region) ?: 1;
}

static struct task task_of(const struct nlattr *pid, const struct nlattr *comm)
{
	return (struct task){ attr_u32(pid), attr_string(comm, NULL) };
}

static int parse_op(const struct nlattr *nest, struct record *record)
{
	const struct nlattr *attr[ARRAY_SIZE(op_policy)], *stack, *cpus;
	struct op *op = &record->op;

	if (!nest || record->op_id == UNKNOWN ||
	    attrs_index(attrs_in(nest), op_policy, attr, ARRAY_SIZE(attr)))
		return -EBADMSG;
	*op = (struct op){
		.id = record->op_id,
		.request = attr_u64(attr[KTEXT_A_OP_REQUEST], UNKNOWN),
		.time_ns = attr_u64(attr[KTEXT_A_OP_TIME], record->time_ns),
		.cause = attr_u32(attr[KTEXT_A_OP_CAUSE]),
		.action = attr_u32(attr[KTEXT_A_OP_ACTION]),
		.via = attr_u32(attr[KTEXT_A_OP_VIA]),
		.subject = attr_string(attr[KTEXT_A_OP_SUBJECT], NULL),
		.key = attr_u64(attr[KTEXT_A_OP_KEY], 0),
		.old_target = attr_string(attr[KTEXT_A_OP_OLD_TARGET], NULL),
		.new_target = attr_string(attr[KTEXT_A_OP_NEW_TARGET], NULL),
		.task = task_of(attr[KTEXT_A_OP_PID], attr[KTEXT_A_OP_COMM]),
		.tid = attr_u32(attr[KTEXT_A_OP_TID]),
		.cpu = attr_u32(attr[KTEXT_A_OP_CPU]),
		.parent = task_of(attr[KTEXT_A_OP_PARENT_PID], attr[KTEXT_A_OP_PARENT_COMM]),
		.cgroup = attr_string(attr[KTEXT_A_OP_CGROUP], NULL),
		.work = attr_string(attr[KTEXT_A_OP_WORK], NULL),
		.asker = task_of(attr[KTEXT_A_OP_ASKER_PID], attr[KTEXT_A_OP_ASKER_COMM]),
		.ended = record->type == KTEXT_RECORD_END,
		.duration_ns = attr_u64(attr[KTEXT_A_OP_DURATION], 0),
		.sites = attr_u32(attr[KTEXT_A_OP_SITES]),
		.sync_rounds = attr_u32(attr[KTEXT_A_OP_SYNC_ROUNDS]),
		.cross_calls = attr_u64(attr[KTEXT_A_OP_CROSS_CALLS], 0),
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

	if (attrs_index(attrs_in(nest), record_policy, attr, ARRAY_SIZE(attr)) ||
	    !attr[KTEXT_A_RECORD_TIME])
		return -EBADMSG;
	record->type = attr_u32(attr[KTEXT_A_RECORD_TYPE]);
	record->time_ns = attr_u64(attr[KTEXT_A_RECORD_TIME], 0);
	record->op_id = attr_u64(attr[KTEXT_A_RECORD_OP_ID], UNKNOWN);
	record->image = attr_u64(attr[KTEXT_A_RECORD_IMAGE], UNKNOWN);
	record->image_size = attr_u32(attr[KTEXT_A_RECORD_IMAGE_SIZE]);
	record->fill = attr[KTEXT_A_RECORD_FILL] ? mnl_attr_get_u8(attr[KTEXT_A_RECORD_FILL]) : -1;
	record->object = attr_u64(attr[KTEXT_A_RECORD_OBJECT], 0);
	record->count = attr_u64(attr[KTEXT_A_RECORD_COUNT], 0);
	changes = attr[KTEXT_A_RECORD_CHANGES];
	record->packed = changes ? (const void *)(changes + 1) : NULL;
	record->packed_size = changes ? changes->nla_len - sizeof(*changes) : 0;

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
	if (records->head == UNKNOWN || records->cursor == UNKNOWN ||
	    records->seq > records->cursor)
		return -EBADMSG;
	return 0;
}

int records_next(struct records *records, struct record *record)
{
	const struct nlattr *nest;
	int ret = attrs_next_of(&records->rest, KTEXT_A_RECORD, &nest);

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
