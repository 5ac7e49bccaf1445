// SPDX-License-Identifier: GPL-2.0
/* Packs and unpacks the items that are plain lists of fields. */
#include <string.h>

#include "store/pack.h"

#define CHECKSUM_SIZE sizeof(uint32_t)
/* Far above the kernel's own limits, but a bound on what a file can make others loop over. */
#define CPUS_MAX 65536
#define HOOKS_MAX 1024

void arrays_free(struct arrays *arrays)
{
	bytes_free(&arrays->first);
	bytes_free(&arrays->second);
}

/* 32-bit FNV-1a. */
static uint32_t checksum(const uint8_t *data, size_t size)
{
	uint32_t sum = 0x811c9dc5;

	while (size--)
		sum = (sum ^ *data++) * 0x01000193;
	return sum;
}

static void put_checksum(struct bytes *out)
{
	uint32_t sum = checksum(out->data, out->size);

	put_raw(out, &sum, CHECKSUM_SIZE);
}

static void take_checksum(struct cursor *in)
{
	size_t size = in->end - in->at;
	uint32_t sum;

	if (size < CHECKSUM_SIZE) {
		cursor_fail(in);
		return;
	}
	in->end -= CHECKSUM_SIZE;
	memcpy(&sum, in->end, CHECKSUM_SIZE);
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	if (sum != checksum(in->at, size - CHECKSUM_SIZE))
		cursor_fail(in);
#endif
}

/* UNKNOWN becomes 0, which takes one byte. */
static void put_optional(struct bytes *out, uint64_t value)
{
	put_number(out, value + 1);
}

static uint64_t get_optional(struct cursor *in)
{
	return get_number(in) - 1;
}

static void put_span(struct bytes *out, struct span span)
{
	put_number(out, zigzag(span.first));
	put_number(out, span.last - span.first);
}

static struct span get_span(struct cursor *in)
{
	struct span span;

	span.first = unzigzag(get_number(in));
	span.last = span.first + get_number(in);
	return span;
}

void pack_entry(struct bytes *out, const struct block *block)
{
	out->size = 0;
	put_number(out, block->kind);
	put_number(out, block->size);
	put_span(out, block->seq);
	put_span(out, block->time);
	put_span(out, block->addr);
	put_span(out, block->op);
	put_number(out, block->owner);
	put_number(out, block->detail);
	put_checksum(out);
}

void unpack_entry(struct cursor *in, struct block *block)
{
	take_checksum(in);
	block->kind = get_u32(in);
	block->size = get_at_most(in, BLOCK_MAX);
	block->seq = get_span(in);
	block->time = get_span(in);
	block->addr = get_span(in);
	block->op = get_span(in);
	block->owner = get_number(in);
	block->detail = get_u32(in);
}

static void put_cpus(struct bytes *out, const struct ktext_cpus *cpus, size_t nr)
{
	put_number(out, nr);
	for (size_t i = 0; i < nr; i++) {
		put_number(out, cpus[i].first);
		put_number(out, cpus[i].count);
		put_number(out, cpus[i].flags);
		put_number(out, cpus[i].hits);
	}
}

static const struct ktext_cpus *get_cpus(struct cursor *in, size_t *nr, struct bytes *array)
{
	uint64_t left = get_number(in), total = 0;

	array->size = 0;
	for (*nr = 0; left && !in->bad; left--, (*nr)++) {
		struct ktext_cpus cpus;

		cpus.first = get_at_most(in, CPUS_MAX - 1);
		cpus.count = get_at_most(in, UINT16_MAX);
		cpus.flags = get_at_most(in, UINT16_MAX);
		cpus.hits = get_u32(in);
		total += cpus.count;
		if (total > CPUS_MAX || cpus.first + cpus.count > CPUS_MAX)
			cursor_fail(in);
		put_raw(array, &cpus, sizeof(cpus));
	}
	return *nr ? (const void *)array->data : NULL;
}

static const char *get_text(struct cursor *in)
{
	const char *string = get_string(in);

	return string ? string : "";
}

void pack_info(struct bytes *out, const struct store_info *info, uint64_t nr_blocks)
{
	out->size = 0;
	put_number(out, nr_blocks);
	put_number(out, info->state);
	put_number(out, info->holds);
	put_number(out, info->instance);
	put_number(out, info->start_seq);
	put_number(out, info->start_ns);
	put_number(out, info->end_seq);
	put_number(out, info->end_ns);
	put_number(out, zigzag(info->wall_offset_ns));
	put_string(out, info->release);
	put_string(out, info->version);
	put_string(out, info->host);
	put_number(out, info->blind);
	put_cpus(out, info->cpus, info->nr_cpus);
	put_number(out, info->nr_hooks);
	for (size_t i = 0; i < info->nr_hooks; i++) {
		put_string(out, info->hooks[i].name);
		put_string(out, info->hooks[i].purpose);
		put_number(out, info->hooks[i].active);
	}
	put_string(out, info->arch);
	put_number(out, info->page_size);
	put_checksum(out);
}

void unpack_info(struct cursor *in, struct store_info *info, uint64_t *nr_blocks,
		 struct arrays *arrays)
{
	struct hook *hooks;

	take_checksum(in);
	*nr_blocks = get_number(in);
	info->state = get_u32(in);
	info->holds = get_u32(in);
	info->instance = get_number(in);
	info->start_seq = get_number(in);
	info->start_ns = get_number(in);
	info->end_seq = get_at_most(in, INT64_MAX);
	info->end_ns = get_at_most(in, INT64_MAX);
	info->wall_offset_ns = (int64_t)unzigzag(get_number(in));
	info->release = get_text(in);
	info->version = get_text(in);
	info->host = get_text(in);
	info->blind = get_number(in);
	info->cpus = get_cpus(in, &info->nr_cpus, &arrays->first);
	info->nr_hooks = get_at_most(in, HOOKS_MAX);
	hooks = bytes_reserve(&arrays->second, info->nr_hooks * sizeof(*hooks));
	for (size_t i = 0; i < info->nr_hooks; i++) {
		hooks[i].name = get_text(in);
		hooks[i].purpose = get_text(in);
		hooks[i].active = get_number(in);
	}
	info->hooks = hooks;
	/* The info of an older recording ends here. */
	info->arch = in->at < in->end ? get_string(in) : NULL;
	info->page_size = in->at < in->end ? get_u32(in) : 0;
	if (!info->arch)
		info->arch = DEFAULT_ARCH;
	if (!info->page_size)
		info->page_size = DEFAULT_PAGE_SIZE;
	if (info->start_seq > info->end_seq || info->start_ns > info->end_ns)
		cursor_fail(in);
}

/* An item starts with its size, so that later versions can add fields at its end. */
static size_t begin_item(struct bytes *out)
{
	uint32_t size = 0;

	put_raw(out, &size, sizeof(size));
	return out->size;
}

static void end_item(struct bytes *out, size_t start)
{
	uint32_t size = out->size - start;

	memcpy(out->data + start - sizeof(size), &size, sizeof(size));
}

static struct cursor get_item(struct cursor *in)
{
	uint32_t size = 0;
	const uint8_t *at = get_raw(in, sizeof(size));

	if (at)
		memcpy(&size, at, sizeof(size));
	at = get_raw(in, size);
	return in->bad ? *in : CURSOR(at, size);
}

static void put_task(struct bytes *out, const struct task *task)
{
	put_number(out, task->pid);
	put_string(out, task->comm);
}

static void get_task(struct cursor *in, struct task *task)
{
	task->pid = get_u32(in);
	task->comm = get_string(in);
}

/* The fields that vary come first, so that the rest is one run that compresses well. */
void pack_op(struct bytes *out, const struct op *op)
{
	size_t start = begin_item(out);

	put_number(out, op->id);
	put_number(out, zigzag(op->id - op->request));
	put_number(out, op->time_ns);
	put_number(out, op->duration_ns);
	put_number(out, op->first_seq);
	put_number(out, op->last_seq - op->first_seq);
	put_number(out, op->cpu);
	put_number(out, op->ended);
	put_number(out, op->action);
	put_number(out, op->cause);
	put_number(out, op->via);
	put_string(out, op->subject);
	put_number(out, zigzag(op->key));
	put_string(out, op->old_target);
	put_string(out, op->new_target);
	put_number(out, op->sites);
	put_number(out, op->sync_rounds);
	put_number(out, op->cross_calls);
	put_cpus(out, op->cpus, op->nr_cpus);
	put_task(out, &op->task);
	put_number(out, zigzag((uint64_t)op->tid - op->task.pid));
	put_task(out, &op->parent);
	put_task(out, &op->asker);
	put_string(out, op->cgroup);
	put_string(out, op->work);
	put_number(out, op->nr_stack);
	put_raw(out, op->stack, op->nr_stack * sizeof(*op->stack));
	end_item(out, start);
}

uint64_t skip_op(struct cursor *in)
{
	struct cursor item = get_item(in);
	uint64_t id = get_number(&item);

	if (item.bad)
		cursor_fail(in);
	return id;
}

void unpack_op(struct cursor *in, struct op *op, struct arrays *arrays)
{
	struct cursor item = get_item(in);
	const void *stack;

	op->id = get_number(&item);
	op->request = op->id - unzigzag(get_number(&item));
	op->time_ns = get_number(&item);
	op->duration_ns = get_number(&item);
	op->first_seq = get_number(&item);
	op->last_seq = op->first_seq + get_number(&item);
	op->cpu = get_u32(&item);
	op->ended = get_number(&item);
	op->action = get_u32(&item);
	op->cause = get_u32(&item);
	op->via = get_u32(&item);
	op->subject = get_string(&item);
	op->key = unzigzag(get_number(&item));
	op->old_target = get_string(&item);
	op->new_target = get_string(&item);
	op->sites = get_u32(&item);
	op->sync_rounds = get_u32(&item);
	op->cross_calls = get_number(&item);
	op->cpus = get_cpus(&item, &op->nr_cpus, &arrays->first);
	get_task(&item, &op->task);
	op->tid = op->task.pid + unzigzag(get_number(&item));
	get_task(&item, &op->parent);
	get_task(&item, &op->asker);
	op->cgroup = get_string(&item);
	op->work = get_string(&item);
	op->nr_stack = get_at_most(&item, UINT16_MAX / sizeof(*op->stack));
	stack = get_raw(&item, op->nr_stack * sizeof(*op->stack));
	if (item.bad) {
		cursor_fail(in);
		return;
	}
	arrays->second.size = 0;
	put_raw(&arrays->second, stack, op->nr_stack * sizeof(*op->stack));
	op->stack = op->nr_stack ? (const void *)arrays->second.data : NULL;
}

void pack_region(struct bytes *out, const struct region *region)
{
	size_t start = begin_item(out);

	put_number(out, region->id);
	put_number(out, region->kind);
	put_number(out, region->flags);
	put_number(out, zigzag(region->addr));
	put_number(out, region->size);
	put_number(out, zigzag(region->map_addr));
	put_number(out, region->map_size);
	put_string(out, region->name);
	put_number(out, region->object);
	put_number(out, zigzag(region->origin));
	put_optional(out, region->born_seq);
	put_optional(out, region->born_ns);
	put_optional(out, region->born_op);
	put_optional(out, region->died_seq);
	put_optional(out, region->died_ns);
	put_optional(out, region->died_op);
	end_item(out, start);
}

void unpack_region(struct cursor *in, struct region *region)
{
	struct cursor item = get_item(in);

	region->id = get_number(&item);
	region->kind = get_u32(&item);
	region->flags = get_u32(&item);
	region->addr = unzigzag(get_number(&item));
	region->size = get_u32(&item);
	region->map_addr = unzigzag(get_number(&item));
	region->map_size = get_u32(&item);
	region->name = get_string(&item);
	region->object = get_number(&item);
	region->origin = unzigzag(get_number(&item));
	region->born_seq = get_optional(&item);
	region->born_ns = get_optional(&item);
	region->born_op = get_optional(&item);
	region->died_seq = get_optional(&item);
	region->died_ns = get_optional(&item);
	region->died_op = get_optional(&item);
	if (item.bad || region->size > UINT64_MAX - region->addr ||
	    region->map_size > UINT64_MAX - region->map_addr)
		cursor_fail(in);
}

void pack_gap(struct bytes *out, const struct gap *gap)
{
	size_t start = begin_item(out);

	put_number(out, gap->first_seq);
	put_number(out, gap->lost);
	put_optional(out, gap->since_ns);
	put_optional(out, gap->until_ns);
	put_number(out, gap->missed);
	end_item(out, start);
}

void unpack_gap(struct cursor *in, struct gap *gap)
{
	struct cursor item = get_item(in);

	gap->first_seq = get_at_most(&item, INT64_MAX);
	gap->lost = get_at_most(&item, INT64_MAX);
	gap->since_ns = get_optional(&item);
	gap->until_ns = get_optional(&item);
	gap->missed = get_number(&item);
	if (item.bad)
		cursor_fail(in);
}
