// SPDX-License-Identifier: GPL-2.0
/* The rows of each view. Their names and values are those of the JSON. */
#include <string.h>

#include "model/names.h"
#include "sql/view.h"

#define PAGE_ROWS 4096

#define NUMBER(name, value)                     \
	{                                       \
		name, FIELD_NUMBER, value, NULL \
	}
#define NUMBER_IF(name, known, value) NUMBER(name, (known) ? (value) : UNKNOWN)
#define BOOLEAN(name, value)                         \
	{                                            \
		name, FIELD_BOOLEAN, !!(value), NULL \
	}
#define ADDR(name, value)                     \
	{                                     \
		name, FIELD_ADDR, value, NULL \
	}
#define TEXT(name, value)                  \
	{                                  \
		name, FIELD_TEXT, 0, value \
	}
#define HEX(name, bytes, len)               \
	{                                   \
		name, FIELD_HEX, len, bytes \
	}
#define TASK(name, task)                                  \
	{                                                 \
		name, FIELD_TASK, (task).pid, (task).comm \
	}
#define CPUS(name, op, flags)                                      \
	{                                                          \
		name, FIELD_CPUS, flags, (op)->ended ? (op) : NULL \
	}

#define SET_FIELDS(row, ...)                                                              \
	do {                                                                              \
		const struct field list[] = { __VA_ARGS__, {} };                          \
		_Static_assert(sizeof(list) <= sizeof((row)->fields), "too many fields"); \
		memcpy((row)->fields, list, sizeof(list));                                \
	} while (0)

static int add_op(const struct op *op, void *arg)
{
	struct rows *rows = arg;

	put_raw(&rows->page, &op->id, sizeof(op->id));
	rows->filter.op.first = op->id + 1;
	rows->more = ++rows->nr >= PAGE_ROWS && op->id != UINT64_MAX;
	return rows->more;
}

static int fill_ops(struct rows *rows)
{
	struct store_filter filter = rows->filter;

	return store_ops(rows->source->store, &filter, add_op, rows);
}

static int read_op(struct rows *rows, struct row *row)
{
	struct op *op = &row->op;
	int ret = 0;

	*op = (struct op){};
	if (rows) {
		row->id = ((const uint64_t *)rows->page.data)[rows->at];
		ret = store_op(rows->source->store, row->id, op);
	}
	SET_FIELDS(row, NUMBER("id", op->id), NUMBER("request", op->request),
		   NUMBER("time_ns", op->time_ns),
		   NUMBER_IF("duration_ns", op->ended, op->duration_ns),
		   TEXT("cause", cause_name(op->cause)), TEXT("subject", op->subject),
		   TEXT("action", action_name(op->action)), TEXT("via", via_name(op->via)),
		   NUMBER_IF("pid", op->task.comm, op->task.pid),
		   NUMBER_IF("tid", op->task.comm, op->tid), TEXT("comm", op->task.comm),
		   NUMBER("cpu", op->cpu), TEXT("work", op->work), TASK("asker", op->asker),
		   NUMBER_IF("sites", op->ended, op->sites),
		   NUMBER_IF("sync_rounds", op->ended, op->sync_rounds),
		   NUMBER_IF("cross_calls", op->ended, op->cross_calls),
		   TEXT("old_target", op->old_target), TEXT("new_target", op->new_target),
		   NUMBER_IF("ppid", op->parent.comm, op->parent.pid),
		   TEXT("parent_comm", op->parent.comm), TEXT("cgroup", op->cgroup),
		   CPUS("cpus", op, 0), CPUS("isolated_cpus", op, KTEXT_CPUS_ISOLATED),
		   CPUS("nohz_full_cpus", op, KTEXT_CPUS_NOHZ_FULL));
	return ret;
}

struct change_row {
	uint64_t seq, time_ns, op, addr;
	uint32_t index, len;
	size_t offset; /* of its old and new bytes in the pool */
};

static int add_batch(const struct batch *batch, void *arg)
{
	struct rows *rows = arg;

	for (size_t i = 0; i < batch->nr; i++) {
		const struct change *change = &batch->changes[i];
		struct change_row row = {
			batch->seq, batch->time_ns, batch->op,	     change->addr,
			i,	    change->len,    rows->pool.size,
		};

		put_raw(&rows->page, &row, sizeof(row));
		put_raw(&rows->pool, change->old, change->len);
		put_raw(&rows->pool, change->new, change->len);
	}
	rows->nr += batch->nr;
	rows->filter.seq.first = batch->seq + 1;
	rows->more = rows->nr >= PAGE_ROWS;
	return rows->more;
}

static int fill_changes(struct rows *rows)
{
	struct store_filter filter = rows->filter;

	return store_batches(rows->source->store, &filter, add_batch, rows);
}

/* The columns that need symbols. */
#define CHANGE_LOCATION (1 << 3 | 1 << 4)

static int read_change(struct rows *rows, struct row *row)
{
	struct change_row change = {};
	const uint8_t *old = NULL, *new = NULL;
	struct location location = {};
	int ret = 0;

	if (rows) {
		struct addrmap *map = replay_map(rows->source->replay);

		change = ((const struct change_row *)rows->page.data)[rows->at];
		row->id = change.seq << 16 | change.index;
		old = rows->pool.data + change.offset;
		new = old + change.len;
		if (rows->columns & CHANGE_LOCATION)
			location_find(map, change.addr, change.seq, &location);
		ret = addrmap_error(map);
	}
	SET_FIELDS(row, NUMBER("op", change.op), NUMBER("time_ns", change.time_ns),
		   ADDR("addr", change.addr), TEXT("symbol", location_text(&location, row->symbol)),
		   TEXT("module", location.module), HEX("old", old, change.len),
		   HEX("new", new, change.len));
	return ret;
}

static int fill_regions(struct rows *rows)
{
	const struct region *regions;
	int ret = store_regions(rows->source->store, &regions, &rows->nr);

	rows->array = regions;
	return ret;
}

static int read_region(struct rows *rows, struct row *row)
{
	struct region region = {};
	bool in_gap = false;

	if (rows) {
		region = ((const struct region *)rows->array)[rows->at];
		row->id = region.id;
		in_gap = region.died_seq != UNKNOWN &&
			 replay_gap_between(rows->source->replay, region.died_seq,
					    region.died_seq + 1);
	}
	SET_FIELDS(row, NUMBER("id", region.id), ADDR("addr", region.addr),
		   NUMBER("size", region.size), TEXT("kind", kind_name(region.kind)),
		   TEXT("name", region.name),
		   BOOLEAN("container", region.flags & KTEXT_REGION_CONTAINER),
		   BOOLEAN("init", region.flags & KTEXT_REGION_INIT),
		   ADDR("origin", region.origin ?: UNKNOWN), NUMBER("born_ns", region.born_ns),
		   NUMBER_IF("born_op", region.born_op, region.born_op),
		   NUMBER("died_ns", region.died_ns),
		   NUMBER_IF("died_op", region.died_op, region.died_op),
		   BOOLEAN("died_in_gap", in_gap));
	return 0;
}

static int fill_gaps(struct rows *rows)
{
	const struct gap *gaps;
	int ret = store_gaps(rows->source->store, &gaps, &rows->nr);

	rows->array = gaps;
	return ret;
}

static int read_gap(struct rows *rows, struct row *row)
{
	struct gap gap = {};

	if (rows) {
		gap = ((const struct gap *)rows->array)[rows->at];
		row->id = rows->at;
	}
	SET_FIELDS(row, NUMBER("lost", gap.lost), NUMBER("first_seq", gap.first_seq),
		   NUMBER("since_ns", gap.since_ns), NUMBER("until_ns", gap.until_ns),
		   BOOLEAN("missed", gap.missed));
	return 0;
}

const struct view views[] = {
	{ "ops", 0, 2, fill_ops, read_op },
	{ "changes", 0, 1, fill_changes, read_change },
	{ "regions", -1, -1, fill_regions, read_region },
	{ "gaps", -1, -1, fill_gaps, read_gap },
	{},
};
