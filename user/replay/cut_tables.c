// SPDX-License-Identifier: GPL-2.0
/*
 * A table of sites gives the state of each key and call when it was read, and operations bring that
 * up to date. If it was read outside the cut, the operations in between are not in the cut either.
 * So the table is moved to the cut's nearer end, and its flags say what those operations did.
 */
#include <search.h>

#include "base/alloc.h"
#include "replay/cut_tables.h"

/* The nearest operation on a key or a call, on one side of the cut. */
struct neighbour {
	uint64_t seq; /* UNKNOWN if there is none */
	uint32_t action;
};

struct key_history {
	uint64_t addr;
	struct neighbour before, after;
};

struct copy {
	struct cut_tables *tables;
	enum ktext_table which;
	bool later; /* the pieces to copy are those that were read after the cut */
};

void cut_tables_leave_out(struct cut_tables *tables, const struct op *op, bool is_later)
{
	struct key_history fresh = { op->key, { UNKNOWN }, { UNKNOWN } }, **key;
	bool flips = op->action == KTEXT_ACTION_ENABLE || op->action == KTEXT_ACTION_DISABLE;

	if (op->cause == KTEXT_CAUSE_STATIC_KEY ?
		    !flips :
		    op->cause != KTEXT_CAUSE_STATIC_CALL || !op->new_target)
		return;
	key = xcheck(tsearch(&fresh, &tables->keys, compare_u64_at));
	if (*key == &fresh)
		*key = xmemdup(&fresh, sizeof(fresh));
	if (!is_later)
		(*key)->before = (struct neighbour){ op->last_seq, op->action };
	else if ((*key)->after.seq == UNKNOWN)
		(*key)->after = (struct neighbour){ op->first_seq, op->action };
}

static void move_site(const struct copy *copy, struct ktext_site *site, uint64_t read_at)
{
	uint64_t addr = site->key;
	struct key_history **key = tfind(&addr, &copy->tables->keys, compare_u64_at);
	const struct neighbour *op = !key ? NULL : copy->later ? &(*key)->after : &(*key)->before;
	bool enabled;

	if (!op || op->seq == UNKNOWN || (op->seq < read_at) != copy->later)
		return;
	enabled = (op->action == KTEXT_ACTION_ENABLE) != copy->later;
	site->entry.flags &= ~(SITE_FLIPPED | SITE_UNSURE);
	if (site->entry.type != KTEXT_ENTRY_JUMP)
		site->entry.flags |= SITE_UNSURE;
	else if (enabled == !(site->entry.flags & KTEXT_SITE_ENABLED))
		site->entry.flags |= SITE_FLIPPED;
}

static void move_sites(const struct copy *copy, uint8_t *entries, const struct table *piece,
		       uint64_t to)
{
	struct question between = {
		SPAN_ALL, { MIN(piece->seq, to), MAX(piece->seq, to) - 1 }, SPAN_ALL, ASKS_OPS
	};
	bool hidden = store_coverage(copy->tables->store, between).nr_gaps;
	struct ktext_site *site;

	for (size_t at = 0; at < piece->size; at += site->entry.size) {
		site = (void *)(entries + at);
		if (site->entry.type < KTEXT_ENTRY_JUMP)
			continue;
		move_site(copy, site, piece->seq);
		site->entry.flags |= hidden ? SITE_UNSURE : 0;
	}
}

static int copy_piece(const struct table *piece, void *arg)
{
	const struct copy *copy = arg;
	struct span seq = copy->tables->seq;
	struct sink *sink = writer_sink(copy->tables->writer);
	struct table moved = *piece;
	uint8_t *entries;
	int err;

	if (copy->which == KTEXT_TABLE_SITES && (piece->seq > seq.last) != copy->later)
		return 0;
	moved.entries = entries = xmemdup(piece->entries, piece->size);
	moved.seq = MIN(MAX(piece->seq, seq.first), seq.last);
	if (copy->which == KTEXT_TABLE_SITES && moved.seq != piece->seq)
		move_sites(copy, entries, piece, moved.seq);
	err = sink->table(sink, &moved);
	free(entries);
	return err;
}

/* Of two pieces with one site the second counts, and one from after the cut is the last resort. */
int cut_tables_write(struct cut_tables *tables, uint64_t object)
{
	struct copy copies[] = {
		{ tables, KTEXT_TABLE_LAYOUT },
		{ tables, KTEXT_TABLE_SYMBOLS },
		{ tables, KTEXT_TABLE_SITES, true },
		{ tables, KTEXT_TABLE_SITES },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(copies); i++)
		err = store_tables(tables->store, object, copies[i].which, copy_piece, &copies[i]);
	return err;
}

void cut_tables_free(struct cut_tables *tables)
{
	tdestroy(tables->keys, free);
}
