// SPDX-License-Identifier: GPL-2.0
/* Turns the attributes of an operation into a struct op, and back. */
#include <string.h>

#include "source/packed_op.h"

struct op_attrs {
	struct op op;
	struct attrs stack, cpus, flushed_cpus;
};

static const struct attr_rule rules[] = {
	[KTEXT_A_OP_SUBJECT] = RULE(op_attrs, op.subject),
	[KTEXT_A_OP_NAME] = RULE(op_attrs, op.name),
	[KTEXT_A_OP_FUNCTION] = RULE(op_attrs, op.function),
	[KTEXT_A_OP_DETAIL] = RULE(op_attrs, op.detail),
	[KTEXT_A_OP_OWNER] = RULE(op_attrs, op.owner),
	[KTEXT_A_OP_OLD_TARGET] = RULE(op_attrs, op.old_target),
	[KTEXT_A_OP_NEW_TARGET] = RULE(op_attrs, op.new_target),
	[KTEXT_A_OP_COMM] = RULE(op_attrs, op.task.comm),
	[KTEXT_A_OP_PARENT_COMM] = RULE(op_attrs, op.parent.comm),
	[KTEXT_A_OP_ASKER_COMM] = RULE(op_attrs, op.asker.comm),
	[KTEXT_A_OP_CGROUP] = RULE(op_attrs, op.cgroup),
	[KTEXT_A_OP_WORK] = RULE(op_attrs, op.work),
	[KTEXT_A_OP_STACK] = RULE(op_attrs, stack),
	[KTEXT_A_OP_CPUS] = RULE(op_attrs, cpus),
	[KTEXT_A_OP_FLUSHED_CPUS] = RULE(op_attrs, flushed_cpus),
};

static bool take_cpus(struct attrs attrs, const struct ktext_cpus **list, size_t *nr)
{
	*nr = attrs_size(attrs) / sizeof(**list);
	*list = *nr ? (const void *)attrs.next : NULL;
	return cpus_are_sound(*list, *nr);
}

bool op_unpack(const struct packed_op *packed, struct op *op, struct bytes *words)
{
	struct attrs attrs = { packed->attrs, packed->attrs + packed->size };
	const struct ktext_op_info *info = packed->info;
	bool counts_flushes = info->tlb_flushes != UNKNOWN;
	struct op_attrs found = { .op = {
					  .id = packed->id,
					  .first_seq = packed->first_seq,
					  .last_seq = packed->last_seq,
					  .ended = packed->ended,
					  .filter = packed->filter,
					  .time_ns = info->time,
					  .duration_ns = info->duration,
					  .request = info->request,
					  .log_ns = info->time + info->log_offset,
					  .wall_ns = info->time + info->wall_offset,
					  .key = info->key,
					  .cross_calls = info->cross_calls,
					  .counts_flushes = counts_flushes,
					  .tlb_flushes = counts_flushes ? info->tlb_flushes : 0,
					  .sites = info->sites,
					  .sync_rounds = info->sync_rounds,
					  .cause = info->cause,
					  .action = info->action,
					  .via = info->via,
					  .subject_kind = info->subject_kind,
					  .task.pid = info->pid,
					  .tid = info->tid,
					  .parent.pid = info->parent_pid,
					  .asker.pid = info->asker_pid,
					  .cpu = info->cpu,
				  } };

	if (attrs_fill(attrs, rules, &found))
		return false;
	*op = found.op;
	op->stack = attrs_words(found.stack, words, &op->nr_stack);
	return take_cpus(found.cpus, &op->cpus, &op->nr_cpus) &&
	       take_cpus(found.flushed_cpus, &op->flushed_cpus, &op->nr_flushed_cpus);
}

static struct attrs array_of(const void *items, size_t size)
{
	return size ? (struct attrs){ items, (const char *)items + size } : (struct attrs){};
}

bool op_pack(const struct op *op, struct packed_op *packed, struct bytes *room)
{
	const struct ktext_op_info info = {
		.time = op->time_ns,
		.duration = op->duration_ns,
		.request = op->request,
		.log_offset = (int64_t)(op->log_ns - op->time_ns),
		.wall_offset = (int64_t)(op->wall_ns - op->time_ns),
		.key = op->key,
		.cross_calls = op->cross_calls,
		.tlb_flushes = op->counts_flushes ? op->tlb_flushes : UNKNOWN,
		.sites = op->sites,
		.sync_rounds = op->sync_rounds,
		.cause = op->cause,
		.action = op->action,
		.via = op->via,
		.subject_kind = op->subject_kind,
		.pid = op->task.pid,
		.tid = op->tid,
		.parent_pid = op->parent.pid,
		.asker_pid = op->asker.pid,
		.cpu = op->cpu,
	};
	size_t nr_flushed = op->counts_flushes ? op->nr_flushed_cpus : 0;
	const struct op_attrs rest = {
		*op,
		array_of(op->stack, op->nr_stack * sizeof(*op->stack)),
		array_of(op->cpus, op->nr_cpus * sizeof(*op->cpus)),
		array_of(op->flushed_cpus, nr_flushed * sizeof(*op->flushed_cpus)),
	};

	*packed = (struct packed_op){ op->id, op->first_seq, op->last_seq, op->ended, op->filter };
	room->size = 0;
	attrs_put(room, KTEXT_A_OP_INFO, &info, sizeof(info));
	return attrs_put_by(room, rules, ARRAY_SIZE(rules), &rest) &&
	       op_take_attrs(packed, attrs_from(room, 0));
}
