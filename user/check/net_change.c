// SPDX-License-Identifier: GPL-2.0
/*
 * Compares the text at two positions without reading all of it. The suspects are the
 * addresses that were written between the positions, or all code if a gap lies between them.
 * They are sorted, grouped into pieces, and each piece is replayed at both positions.
 */
#include <stdlib.h>

#include "check/net_change.h"

/* Text is compared in pieces of about this size, which bounds the memory. */
#define PIECE_SIZE (1 << 20)
/* Changes nearer than this to each other share a piece. */
#define NEAR (16 << 10)
/* Past this many changes, walking them for a piece costs more than a whole piece of text. */
#define MANY_CHANGES 100000

struct comparison {
	struct net_change *net;
	struct addrmap *map;
	struct span_set suspects; /* where the texts may differ */
	uint64_t done; /* no address below it is reported again */
	struct span piece;
	uint64_t nr_changes;
	bool gap;
};

static void suspect(struct span_set *suspects, uint64_t addr, uint64_t size)
{
	struct span span = SPAN_ALL;

	if (span_clip(&span, addr, size))
		span_set_add(suspects, span);
}

static int suspect_batch(const struct batch *batch, void *arg)
{
	struct comparison *c = arg;

	c->nr_changes += batch->nr;
	for (size_t i = 0; i < batch->nr; i++)
		if (!(batch->changes[i].flags & KTEXT_CHANGE_DORMANT))
			suspect(&c->suspects, batch->changes[i].addr, batch->changes[i].len);
	return 0;
}

static int suspect_rewrite(const struct store_image *found, void *arg)
{
	struct comparison *c = arg;
	const struct region *region = region_set_find(&c->map->regions, found->image.region);

	if (found->image.source == IMAGE_BIRTH && region && region_lives_at(region, c->net->since))
		suspect(&c->suspects, found->image.addr, found->image.size);
	return 0;
}

static bool lives_on(const struct net_change *net, const struct region *region)
{
	return region && region_lives_at(region, net->since) && region_lives_at(region, net->until);
}

static int find_suspects(struct comparison *c)
{
	struct store *store = c->net->replay->store;
	struct store_filter filter = STORE_FILTER_ALL;
	const struct region *region;
	int err;

	if (c->gap) {
		for_each_region(region, &c->map->regions)
			if (lives_on(c->net, region) && !(region->flags & KTEXT_REGION_CONTAINER))
				suspect(&c->suspects, region->addr, region->size);
		return 0;
	}
	filter.seq = (struct span){ c->net->since, c->net->until - 1 };
	err = store_batches(store, &filter, suspect_batch, c);
	filter.seq = (struct span){ c->net->since + 1, c->net->until };
	return err ? err : store_images(store, &filter, suspect_rewrite, c);
}

/*
 * Returns the region that owns @addr at both positions, or NULL. A region that came or went
 * is reported as a whole, and a container's free space is not code.
 */
static const struct region *lasting_owner(const struct comparison *c, uint64_t addr)
{
	const struct region *owner = addrmap_owner(c->map, addr, c->net->until);

	if (!lives_on(c->net, owner) || (owner->flags & KTEXT_REGION_CONTAINER))
		return NULL;
	return owner == addrmap_owner(c->map, addr, c->net->since) ? owner : NULL;
}

static int report_edit(const struct difference *d, void *arg)
{
	struct comparison *c = arg;
	uint64_t addr = d->after->addr + d->first, op = 0;
	struct op writer;
	int ret;

	if (addr < c->done || addr > c->piece.last || !lasting_owner(c, addr))
		return 0;
	c->done = d->after->addr + d->end;

	for (size_t i = d->first; i <= d->last; i++)
		if (d->before->bytes[i] != d->after->bytes[i])
			op = MAX(op, d->after->writer[i] ?: UNKNOWN);
	ret = op == UNKNOWN ? 0 : store_op(c->net->replay->store, op, &writer);
	if (ret < 0)
		return ret;
	if (ret && writer.ended && writer.last_seq < c->net->since)
		op = UNKNOWN;
	return c->net->edit(c->net, d, op);
}

static bool is_hidden(const struct excerpt *before, const struct excerpt *after, size_t i)
{
	return before->state[i] == BYTE_UNKNOWN || after->state[i] == BYTE_UNKNOWN;
}

static int report_unknown(struct comparison *c, const struct excerpt *before,
			  const struct excerpt *after, struct span span)
{
	size_t end = span.last - before->addr + 1;
	int err = 0;

	for (size_t i = span.first - before->addr, n; !err && i < end; i += n) {
		uint64_t addr = before->addr + i;
		const struct region *owner;

		n = 1;
		owner = is_hidden(before, after, i) ? lasting_owner(c, addr) : NULL;
		if (!owner)
			continue;
		while (i + n < end && addr + n != owner->addr + owner->size &&
		       is_hidden(before, after, i + n))
			n++;
		err = c->net->unknown(c->net, addr, n);
	}
	return err;
}

/* Compares c->piece, which holds @nr suspects. The first and the last may reach beyond it. */
static int compare_piece(struct comparison *c, const struct span *suspects, size_t nr)
{
	const struct net_change *net = c->net;
	struct excerpt before, after;
	int err;

	difference_texts_init(c->map, net->until, c->piece, &before, &after, true);
	c->done = MAX(c->done, c->piece.first);
	err = replay_fetch_text(net->replay, net->since, &before);
	if (!err)
		err = replay_text(net->replay, net->until, &after);
	if (!err)
		err = differences_each(c->map, net->until, &before, &after, report_edit, c);
	for (size_t i = 0; !err && i < nr; i++) {
		struct span span = suspects[i];

		if (span_clip(&span, c->piece.first, c->piece.last - c->piece.first + 1))
			err = report_unknown(c, &before, &after, span);
	}
	excerpt_free(&before);
	excerpt_free(&after);
	return err;
}

static int compare_suspects(struct comparison *c)
{
	uint64_t near = c->nr_changes > MANY_CHANGES ? PIECE_SIZE : NEAR;
	struct span *next = c->suspects.items;
	int err = 0;

	for (size_t left = c->suspects.nr; !err && left;) {
		size_t nr = 1;

		while (nr < left && next[nr].first - next[nr - 1].last < near &&
		       next[nr].first - next->first < PIECE_SIZE)
			nr++;
		c->piece.first = next->first;
		c->piece.last = next->first + MIN(next[nr - 1].last - next->first, PIECE_SIZE - 1);
		err = compare_piece(c, next, nr);

		if (c->piece.last < next[nr - 1].last)
			next[--nr].first = c->piece.last + 1;
		next += nr;
		left -= nr;
	}
	return err;
}

static int report_regions(struct net_change *net, bool added)
{
	const struct region *region;
	int err = 0;

	for_each_region(region, &net->replay->map->regions)
		if (!err && region_lives_at(region, added ? net->until : net->since) &&
		    !lives_on(net, region))
			err = net->region(net, region, added);
	return err;
}

int net_change_each(struct net_change *net)
{
	struct comparison c = {
		.net = net,
		.map = net->replay->map,
		.gap = replay_gap_between(net->replay, net->since, net->until),
	};
	int err;

	if (net->since >= net->until)
		return 0;
	err = report_regions(net, false);
	if (!err)
		err = report_regions(net, true);
	if (!err)
		err = find_suspects(&c);
	span_set_merge(&c.suspects);
	if (!err)
		err = compare_suspects(&c);
	free(c.suspects.items);
	return err;
}
