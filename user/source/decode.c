// SPDX-License-Identifier: GPL-2.0
/* Turns the attributes of records and regions into the structures of model/event.h. */
#include <errno.h>
#include <string.h>

#include <libmnl/libmnl.h>

#include "base/alloc.h"
#include "source/decode.h"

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

int regions_next(struct attrs *rest, struct region *region)
{
	const struct nlattr *nest;
	int ret = attrs_next_of(rest, KTEXT_A_REGION, &nest);

	if (ret <= 0)
		return ret;
	return parse_region(nest, region) ? -EBADMSG : 1;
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

int records_next(struct records *records, struct record *record)
{
	const struct nlattr *nest;
	int ret = attrs_next_of(&records->rest, KTEXT_A_RECORD, &nest);

	/* A wrong number of records would shift every later position. */
	if (ret < 0 || ret != (records->seq < records->cursor))
		return -EBADMSG;
	if (!ret)
		return 0;
	record->seq = records->seq++;
	return parse_record(nest, record) ? -EBADMSG : 1;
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
