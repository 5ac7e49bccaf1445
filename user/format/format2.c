// SPDX-License-Identifier: GPL-2.0
/*
 * Format 2 has an operation as a list of numbers and strings. Its other items are as they are
 * today, except for the two fields that unpack_batch_head() supplies.
 */
#include "format/format2.h"

static uint32_t get_u32(struct cursor *in)
{
	return get_at_most(in, UINT32_MAX);
}

static uint64_t get_signed(struct cursor *in)
{
	return unzigzag(get_number(in));
}

static void get_task(struct cursor *in, struct task *task)
{
	task->pid = get_u32(in);
	task->comm = get_string(in);
}

static void get_stack(struct cursor *in, struct op *op, struct bytes *room)
{
	size_t size = get_at_most(in, UINT16_MAX / sizeof(*op->stack)) * sizeof(*op->stack);
	const char *stack = get_raw(in, size);

	if (stack)
		op->stack = attrs_words((struct attrs){ stack, stack + size }, room, &op->nr_stack);
}

void format2_unpack_op(struct cursor *in, struct op *op, struct arrays *arrays)
{
	*op = (struct op){ .id = get_number(in) };
	op->request = op->id - get_signed(in);
	op->time_ns = get_number(in);
	op->duration_ns = get_number(in);
	op->first_seq = get_number(in);
	op->last_seq = op->first_seq + get_number(in);
	op->cpu = get_u32(in);
	op->ended = get_number(in);
	op->action = get_u32(in);
	op->cause = get_u32(in);
	op->via = get_u32(in);
	op->subject = get_string(in);
	op->key = get_signed(in);
	op->old_target = get_string(in);
	op->new_target = get_string(in);
	op->sites = get_u32(in);
	op->sync_rounds = get_u32(in);
	op->cross_calls = get_number(in);
	op->cpus = unpack_cpus(in, &op->nr_cpus, &arrays->first);
	get_task(in, &op->task);
	op->tid = op->task.pid + get_signed(in);
	get_task(in, &op->parent);
	get_task(in, &op->asker);
	op->cgroup = get_string(in);
	op->work = get_string(in);
	get_stack(in, op, &arrays->second);
	get_string(in); /* an older name of its subject */
	op->detail = get_string(in);
	op->owner = get_string(in);
	op->counts_flushes = get_number(in);
	if (op->counts_flushes) {
		op->tlb_flushes = get_number(in);
		op->flushed_cpus = unpack_cpus(in, &op->nr_flushed_cpus, &arrays->third);
	}
	if (get_number(in)) {
		op->wall_ns = op->time_ns + get_signed(in);
		op->log_ns = op->time_ns + get_signed(in);
	}
}
