// SPDX-License-Identifier: GPL-2.0
/* Reads the rows of each view from the store. model/fields.c says what their columns are. */
#include <errno.h>

#include "print/code.h"
#include "base/alloc.h"
#include "replay/attached.h"
#include "sql/view.h"

#define PAGE_ROWS 4096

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
	struct op op;
	int ret;

	/* A join asks for one at a time, which must not cost a look at every block. */
	if (filter.op.first == filter.op.last) {
		ret = store_op(rows->source->replay->store, filter.op.first, &op);
		return ret > 0 ? add_op(&op, rows) : ret;
	}
	return store_ops(rows->source->replay->store, &filter, add_op, rows);
}

static int read_op(struct rows *rows, struct row *row)
{
	int ret;

	row->id = ((const uint64_t *)rows->page.data)[rows->at];
	row->op = (struct op){};
	ret = store_op(rows->source->replay->store, row->id, &row->op);
	op_fields(&row->fields, &row->op);
	return ret;
}

/* The columns "symbol" and "module", for which symbol tables have to be loaded. */
#define CHANGE_LOCATION (1 << 3 | 1 << 4)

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
	struct replay *replay = rows->source->replay;
	struct store_filter filter = rows->filter;
	int ret = rows->columns & CHANGE_LOCATION ? replay_want(replay, WINDOW_ALL) : 0;
	struct op op = {};

	if (!ret && filter.op.first == filter.op.last)
		ret = store_op(replay->store, filter.op.first, &op);
	/* If its beginning and its end were both seen, its changes lie between them. */
	if (ret > 0 && op.ended && op.first_seq < op.last_seq)
		filter.seq = (struct span){ MAX(filter.seq.first, op.first_seq), op.last_seq };
	return ret < 0 ? ret : store_batches(replay->store, &filter, add_batch, rows);
}

static int read_change(struct rows *rows, struct row *row)
{
	const struct change_row *kept = (const struct change_row *)rows->page.data + rows->at;
	const uint8_t *old = rows->pool.data + kept->offset;
	struct change change = { kept->addr, kept->len, .old = old, .new = old + kept->len };
	struct addrmap *map = rows->source->replay->map;
	struct location location = {};

	row->id = kept->seq << 16 | kept->index;
	if (rows->columns & CHANGE_LOCATION)
		location_of_change(map, kept->addr, kept->len, kept->seq, &location);
	rows->source->lacks_symbols |= addrmap_lacks_symbols(map, location.region);
	change_fields(&row->fields, kept->op, kept->time_ns, &change,
		      location_text(&location, row->symbol), location.module);
	return map->error;
}

/* These come in one page, as a fetch in the middle of a scan may move the store's arrays. */
static int fill_regions(struct rows *rows)
{
	const struct region_set *regions = store_regions(rows->source->replay->store);

	if (!regions)
		return -EBADMSG;
	rows->nr = regions->nr;
	put_raw(&rows->page, regions->items, regions->nr * sizeof(void *));
	return 0;
}

static int read_region(struct rows *rows, struct row *row)
{
	const struct region *region = ((const struct region **)rows->page.data)[rows->at];

	row->id = region->id;
	region_fields(&row->fields, region, region_died_in_gap(rows->source->replay, region));
	return 0;
}

static int fill_attachments(struct rows *rows)
{
	const struct attachment_set *set = replay_attachments(rows->source->replay, true);
	struct attachment_set rows_set;

	if (!set)
		return -EBADMSG;
	rows_set = attachments_to_list(set, UNKNOWN, true);
	rows->source->read_attachments = true;
	rows->nr = rows_set.nr;
	put_raw(&rows->page, rows_set.items, rows_set.nr * sizeof(void *));
	free(rows_set.items);
	return 0;
}

static int read_attachment(struct rows *rows, struct row *row)
{
	const struct attachment *attachment = ((struct attachment **)rows->page.data)[rows->at];

	row->id = attachment->id;
	attachment_fields(&row->fields, attachment, UNKNOWN);
	return 0;
}

static int fill_gaps(struct rows *rows)
{
	const struct gap *gaps = store_gaps(rows->source->replay->store, &rows->nr);

	put_raw(&rows->page, gaps, rows->nr * sizeof(*gaps));
	return 0;
}

static int read_gap(struct rows *rows, struct row *row)
{
	row->id = rows->at;
	gap_fields(&row->fields, (const struct gap *)rows->page.data + rows->at);
	return 0;
}

static struct fields op_columns, change_columns, region_columns, attachment_columns, gap_columns;

void views_describe(void)
{
	op_fields(&op_columns, &(struct op){});
	change_fields(&change_columns, 0, 0, &(struct change){}, NULL, NULL);
	region_fields(&region_columns, &(struct region){}, false);
	attachment_fields(&attachment_columns, &(struct attachment){}, UNKNOWN);
	gap_fields(&gap_columns, &(struct gap){});
}

const struct view views[] = {
	{ "ops", &op_columns, 0, 2, fill_ops, read_op, true },
	{ "changes", &change_columns, 0, 1, fill_changes, read_change },
	{ "regions", &region_columns, -1, -1, fill_regions, read_region, true },
	{ "attachments", &attachment_columns, -1, -1, fill_attachments, read_attachment, true },
	{ "gaps", &gap_columns, -1, -1, fill_gaps, read_gap },
	{},
};
