// SPDX-License-Identifier: GPL-2.0
/*
 * Packs and unpacks the items that are plain lists of fields. One function lists an item's
 * fields for both directions. Each of its helpers takes a field's value and returns it: when
 * packing it writes that value, and when unpacking it ignores it and returns what it reads.
 */
#include <string.h>

#include "format/pack.h"

/* Far above the module's own number, but a bound on what a file can make others loop over. */
#define TAPS_MAX 1024

struct coder {
	struct bytes *out; /* NULL when unpacking */
	struct cursor in;
	struct arrays *arrays;
	size_t start; /* of the item in @out; 0 for a row, which has no size */
};

void arrays_free(struct arrays *arrays)
{
	bytes_free(&arrays->first);
	bytes_free(&arrays->second);
	bytes_free(&arrays->third);
}

static inline uint64_t number(struct coder *c, uint64_t value)
{
	if (!c->out)
		return get_number(&c->in);
	put_number(c->out, value);
	return value;
}

static inline uint64_t at_most(struct coder *c, uint64_t value, uint64_t max)
{
	return c->out ? number(c, value) : get_at_most(&c->in, max);
}

static inline uint32_t u32(struct coder *c, uint32_t value)
{
	return at_most(c, value, UINT32_MAX);
}

static inline uint64_t signed_number(struct coder *c, uint64_t value)
{
	return unzigzag(number(c, zigzag(value)));
}

/* UNKNOWN becomes 0, which takes one byte. */
static uint64_t optional(struct coder *c, uint64_t value)
{
	return number(c, value + 1) - 1;
}

static inline const char *string(struct coder *c, const char *value)
{
	if (!c->out)
		return get_string(&c->in);
	put_string(c->out, value);
	return value;
}

/* When unpacking, the bytes are copied, which aligns them. */
static inline const void *raw(struct coder *c, const void *data, size_t size)
{
	if (c->out) {
		put_raw(c->out, data, size);
		return data;
	}
	data = get_raw(&c->in, size);
	return data && size ? memcpy(bytes_reserve(&c->arrays->second, size), data, size) : NULL;
}

/* For the fields that were added to this version of the format, which earlier files lack. */
static bool has_more(const struct coder *c)
{
	return c->out || c->in.at < c->in.end;
}

static void require(struct coder *c, bool well_formed)
{
	if (!c->out && !well_formed)
		cursor_fail(&c->in);
}

/* What is left of a chunk. Later versions may add fields at its end too. */
static struct coder begin_row(struct bytes *out, const struct cursor *in, struct arrays *arrays)
{
	return (struct coder){ out, out ? (struct cursor){} : *in, arrays };
}

/* Ends a row or an item. */
static inline void end_fields(const struct coder *c, struct cursor *in)
{
	uint32_t size = c->out ? c->out->size - c->start : 0;

	if (c->out && c->start)
		memcpy(c->out->data + c->start - sizeof(size), &size, sizeof(size));
	else if (c->in.bad)
		cursor_fail(in);
}

static void code_span(struct coder *c, struct span *span)
{
	span->first = signed_number(c, span->first);
	span->last = span->first + number(c, span->last - span->first);
}

void code_entry(struct bytes *out, struct cursor *in, struct block *block)
{
	struct coder c = begin_row(out, in, NULL);

	block->kind = u32(&c, block->kind);
	block->size = at_most(&c, block->size, BLOCK_MAX);
	code_span(&c, &block->seq);
	code_span(&c, &block->time);
	code_span(&c, &block->addr);
	code_span(&c, &block->op);
	block->owner = number(&c, block->owner);
	block->detail = u32(&c, block->detail);
	if (block->kind == BLOCK_BATCHES)
		code_span(&c, &block->edits);
	if (has_more(&c))
		block->filters = at_most(&c, block->filters, GAP_PROGRAMS);
	require(&c, !block->filters || block->filters >= GAP_FILTERS);
	end_fields(&c, in);
}

/* When unpacking, the list goes into @room. */
static void code_cpus(struct coder *c, const struct ktext_cpus **list, size_t *nr,
		      struct bytes *room)
{
	const struct ktext_cpus *given = c->out ? *list : NULL;
	struct ktext_cpus *read = NULL;

	*nr = at_most(c, *nr, CPUS_MAX);
	if (!c->out && *nr)
		*list = read = bytes_reserve(room, *nr * sizeof(*read));
	for (size_t i = 0; i < *nr && !c->in.bad; i++) {
		struct ktext_cpus cpus = given ? given[i] : (struct ktext_cpus){};

		cpus.first = at_most(c, cpus.first, CPUS_MAX - 1);
		cpus.count = at_most(c, cpus.count, UINT16_MAX);
		cpus.flags = at_most(c, cpus.flags, UINT16_MAX);
		cpus.hits = u32(c, cpus.hits);
		if (read)
			read[i] = cpus;
	}
	if (read && !c->in.bad)
		require(c, cpus_are_sound(read, *nr));
}

const struct ktext_cpus *unpack_cpus(struct cursor *in, size_t *nr, struct bytes *room)
{
	struct coder c = begin_row(NULL, in, NULL);
	const struct ktext_cpus *list = NULL;

	code_cpus(&c, &list, nr, room);
	*in = c.in;
	return list;
}

static void code_taps(struct coder *c, struct store_info *info)
{
	struct tap *read = NULL;

	info->nr_taps = at_most(c, info->nr_taps, TAPS_MAX);
	if (!c->out)
		info->taps = read = bytes_reserve(&c->arrays->second,
						  info->nr_taps * sizeof(*read));
	for (size_t i = 0; i < info->nr_taps; i++) {
		struct tap tap = c->out ? info->taps[i] : (struct tap){};

		tap.name = string(c, tap.name) ?: "";
		tap.purpose = string(c, tap.purpose) ?: "";
		tap.active = number(c, tap.active);
		if (read)
			read[i] = tap;
	}
}

void code_info(struct bytes *out, struct cursor *in, struct store_info *info, struct arrays *arrays)
{
	struct coder c = begin_row(out, in, arrays);

	info->state = u32(&c, info->state);
	info->holds = u32(&c, info->holds);
	info->instance = number(&c, info->instance);
	info->start_seq = number(&c, info->start_seq);
	info->start_ns = number(&c, info->start_ns);
	info->end_seq = at_most(&c, info->end_seq, INT64_MAX);
	info->end_ns = at_most(&c, info->end_ns, INT64_MAX);
	info->wall.offset_ns = (int64_t)signed_number(&c, info->wall.offset_ns);
	info->release = string(&c, info->release) ?: "";
	info->version = string(&c, info->version) ?: "";
	info->host = string(&c, info->host) ?: "";
	info->blind = number(&c, info->blind);
	code_cpus(&c, &info->cpus, &info->nr_cpus, arrays ? &arrays->first : NULL);
	code_taps(&c, info);
	info->arch = string(&c, info->arch) ?: DEFAULT_ARCH;
	info->page_size = u32(&c, info->page_size) ?: DEFAULT_PAGE_SIZE;
	info->sighted_ns = number(&c, info->sighted_ns);
	if (has_more(&c)) {
		info->stamp.ns = number(&c, info->stamp.ns);
		info->stamp.log_ns = number(&c, info->stamp.log_ns);
	}
	if (has_more(&c))
		info->zone = string(&c, info->zone);
	require(&c, info->start_seq <= info->end_seq && info->start_ns <= info->end_ns);
	end_fields(&c, in);
}

void code_commit(struct bytes *out, struct cursor *in, struct commit *commit,
		 struct store_info *info, struct bytes *room)
{
	struct coder c = begin_row(out, in, NULL);
	struct wall_clock *wall = &info->wall;
	size_t nr_kinds;

	commit->number = number(&c, commit->number);
	info->state = u32(&c, info->state);
	info->holds = u32(&c, info->holds);
	info->end_seq = at_most(&c, info->end_seq, INT64_MAX);
	info->end_ns = at_most(&c, info->end_ns, INT64_MAX);
	info->blind = number(&c, info->blind);
	info->sighted_ns = info->end_ns + signed_number(&c, info->sighted_ns - info->end_ns);
	nr_kinds = at_most(&c, NR_BLOCK_KINDS, UINT8_MAX);
	for (size_t kind = 0; kind < nr_kinds; kind++) {
		if (kind < NR_BLOCK_KINDS)
			commit->nr_blocks[kind] = number(&c, commit->nr_blocks[kind]);
		else
			number(&c, 0);
	}
	wall->nr = wall->nr_saved + at_most(&c, wall->nr - wall->nr_saved, WALL_STEPS_MAX);
	if (!out)
		wall->steps = bytes_reserve(room, wall->nr * sizeof(*wall->steps));
	for (size_t i = wall->nr_saved; i < wall->nr && !c.in.bad; i++) {
		struct wall_step step = out ? wall->steps[i] : (struct wall_step){};

		code_span(&c, &step.seen);
		step.offset_ns = (int64_t)signed_number(&c, step.offset_ns);
		require(&c, step.seen.first <= step.seen.last);
		wall->steps[i] = step;
	}
	end_fields(&c, in);
}

/* An item starts with its size, so that later versions can add fields at its end. */
static inline struct coder begin_item(struct bytes *out, struct cursor *in, struct arrays *arrays)
{
	if (!out)
		return (struct coder){ NULL, get_item(in), arrays };
	bytes_extend(out, sizeof(uint32_t));
	return (struct coder){ out, .start = out->size };
}

static inline void code_task(struct coder *c, struct task *task)
{
	task->pid = u32(c, task->pid);
	task->comm = string(c, task->comm);
}

void code_region(struct bytes *out, struct cursor *in, struct region *region)
{
	struct coder c = begin_item(out, in, NULL);

	region->id = number(&c, region->id);
	region->kind = u32(&c, region->kind);
	region->flags = u32(&c, region->flags);
	region->addr = signed_number(&c, region->addr);
	region->size = u32(&c, region->size);
	region->map_addr = signed_number(&c, region->map_addr);
	region->map_size = u32(&c, region->map_size);
	region->name = string(&c, region->name);
	region->object = number(&c, region->object);
	region->origin = signed_number(&c, region->origin);
	region->born_seq = optional(&c, region->born_seq);
	region->born_ns = optional(&c, region->born_ns);
	region->born_op = optional(&c, region->born_op);
	region->died_seq = optional(&c, region->died_seq);
	region->died_ns = optional(&c, region->died_ns);
	region->died_op = optional(&c, region->died_op);
	require(&c, region->size <= UINT64_MAX - region->addr &&
			    region->map_size <= UINT64_MAX - region->map_addr);
	end_fields(&c, in);
}

void code_attachment(struct bytes *out, struct cursor *in, struct attachment *attachment,
		     struct arrays *arrays)
{
	struct coder c = begin_item(out, in, arrays);

	attachment->id = number(&c, attachment->id);
	attachment->kind = u32(&c, attachment->kind);
	attachment->flags = u32(&c, attachment->flags);
	attachment->listed = number(&c, attachment->listed);
	attachment->target = string(&c, attachment->target);
	attachment->handler = string(&c, attachment->handler);
	attachment->module = string(&c, attachment->module);
	attachment->since_ns = optional(&c, attachment->since_ns);
	attachment->until_ns = optional(&c, attachment->until_ns);
	attachment->op = optional(&c, attachment->op);
	code_task(&c, &attachment->task);
	attachment->count = u32(&c, attachment->count);
	attachment->first = u32(&c, attachment->first);
	attachment->nr_addrs = at_most(&c, attachment->nr_addrs, UINT16_MAX / sizeof(uint64_t));
	attachment->addrs = raw(&c, attachment->addrs, attachment->nr_addrs * sizeof(uint64_t));
	if (has_more(&c)) {
		attachment->function = number(&c, attachment->function);
		attachment->program = number(&c, attachment->program);
		attachment->settled_ns = number(&c, attachment->settled_ns);
		attachment->leaving_ns = number(&c, attachment->leaving_ns);
	}
	end_fields(&c, in);
}

void code_log_line(struct bytes *out, struct cursor *in, struct log_line *line)
{
	struct coder c = begin_item(out, in, NULL);

	line->number = at_most(&c, line->number, INT64_MAX);
	line->ns = at_most(&c, line->ns, INT64_MAX);
	line->caller = u32(&c, line->caller);
	line->text = string(&c, line->text) ?: "";
	end_fields(&c, in);
}

void code_gap(struct bytes *out, struct cursor *in, struct gap *gap)
{
	struct coder c = begin_item(out, in, NULL);

	gap->first_seq = at_most(&c, gap->first_seq, INT64_MAX);
	gap->lost = at_most(&c, gap->lost, INT64_MAX);
	gap->since_ns = optional(&c, gap->since_ns);
	gap->until_ns = optional(&c, gap->until_ns);
	gap->missed = number(&c, gap->missed);
	gap->what = u32(&c, gap->what);
	require(&c, gap->missed || !gap->what || gap_is_damage(gap) || gap_is_of_filters(gap));
	end_fields(&c, in);
}
