// SPDX-License-Identifier: GPL-2.0
/*
 * Compares the text at two positions without reading all of it. The suspects are the addresses
 * that were written between the positions and not put back, and those that were copied again
 * meanwhile, or all code if a gap lies between them. They are sorted, grouped into pieces, and each
 * piece is replayed at both positions.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "check/net_change.h"

/* Text is compared in pieces of about this size, which bounds the memory. */
#define PIECE_SIZE (1 << 20)
/* Changes nearer than this to each other share a piece. */
#define NEAR (16 << 10)
/* A step of a walk of the changes, which each piece takes, costs as much as this many bytes. */
#define BYTES_PER_STEP 8

/* What the changes of one length at one address have come to so far. */
struct site {
	uint64_t addr;
	uint64_t first, last; /* its bytes */
	uint16_t len;
};

/* The addresses of a copy of text, and whether that was made between the positions. */
struct copy {
	struct span addr;
	bool is_between;
};

struct comparison {
	struct net_change *net;
	struct addrmap *map;
	struct span_set suspects; /* where the texts may differ */
	uint64_t done; /* no address below it is reported again */
	struct span piece;
	uint64_t nr_steps; /* that a walk of the changes takes for one piece */
	void *sites; /* a tsearch() tree */
	struct copy *copies;
	size_t nr_copies;
	/* Neighbouring copies that equal earlier ones, and the records between the two. */
	struct store_filter same;
};

static void suspect(struct span_set *suspects, uint64_t addr, uint64_t size)
{
	struct span span = SPAN_ALL;

	if (span_clip(&span, addr, size))
		span_set_add(suspects, span);
}

static void follow_site(struct comparison *c, const struct change *change)
{
	struct site now = { change->addr, .len = change->len }, **node, *site;

	memcpy(&now.first, change->old, now.len);
	memcpy(&now.last, change->new, now.len);
	node = xcheck(tsearch(&now, &c->sites, compare_u64_at));
	site = *node;
	if (site == &now)
		*node = xmemdup(&now, sizeof(now));
	else if (site->len == now.len && site->last == now.first)
		site->last = now.last;
	else
		suspect(&c->suspects, now.addr, MAX(site->len, now.len));
}

static void suspect_site(const void *node, VISIT visit, void *suspects)
{
	const struct site *site = *(const struct site *const *)node;

	if ((visit == postorder || visit == leaf) && site->first != site->last)
		suspect(suspects, site->addr, site->len);
}

static int suspect_batch(const struct batch *batch, void *arg)
{
	const struct change *first = batch->changes, *last = first + batch->nr - 1;
	struct comparison *c = arg;

	/* A walk passes over a batch that lies elsewhere in one step. */
	c->nr_steps += distance_between(first->addr, last->addr) > PIECE_SIZE ? batch->nr : 1;
	for (const struct change *change = first; change <= last; change++) {
		if (change->flags & KTEXT_CHANGE_DORMANT)
			continue;
		if (change->len <= sizeof(uint64_t))
			follow_site(c, change);
		else
			suspect(&c->suspects, change->addr, change->len);
	}
	return 0;
}

static int suspect_changes(struct comparison *c, const struct store_filter *filter)
{
	int err = store_batches(c->net->replay->store, filter, suspect_batch, c);

	twalk_r(c->sites, suspect_site, &c->suspects);
	tdestroy(c->sites, free);
	c->sites = NULL;
	return err;
}

/* Where two copies are equal, a write that no mechanism made can only have undone a change. */
static int suspect_undone(struct comparison *c)
{
	struct store_filter same = c->same;

	c->same.addr = SPAN_EMPTY;
	return same.addr.first <= same.addr.last ? suspect_changes(c, &same) : 0;
}

static int note_same(struct comparison *c, const struct store_image *found)
{
	struct span seq = { found->same_as, found->image.seq - 1 };
	int err = 0;

	if (found->same_as >= found->image.seq)
		return 0;
	if (seq.first != c->same.seq.first || seq.last != c->same.seq.last)
		err = suspect_undone(c);
	c->same.seq = seq;
	span_add(&c->same.addr, found->image.addr, found->image.addr + found->image.size - 1);
	return err;
}

static int note_image(const struct store_image *found, void *arg)
{
	const struct image *image = &found->image;
	struct comparison *c = arg;
	const struct region *region = region_set_find(&c->map->regions, image->region);
	struct copy copy = { SPAN_ALL, image->seq > c->net->since };

	if (found->same_as != UNKNOWN &&
	    !replay_gap_between(c->net->replay, found->same_as, image->seq))
		return copy.is_between ? note_same(c, found) : 0;
	if (image->source == IMAGE_BIRTH && copy.is_between && region &&
	    region_lives_at(region, c->net->since))
		suspect(&c->suspects, image->addr, image->size);
	copy.is_between &= image->source == IMAGE_SNAPSHOT;
	if (image->source != IMAGE_DEATH && span_clip(&copy.addr, image->addr, image->size))
		*array_push(c->copies, c->nr_copies) = copy;
	return 0;
}

/* A write that no mechanism made shows only as a difference between two copies. */
static void suspect_copied_again(struct comparison *c)
{
	uint64_t reach = 0, reach_between = 0;

	array_sort(c->copies, c->nr_copies, compare_u64_at);
	for (size_t i = 0; i < c->nr_copies; i++) {
		const struct copy *copy = &c->copies[i];
		uint64_t last = MIN(copy->addr.last, copy->is_between ? reach : reach_between);

		if (i && copy->addr.first <= last)
			span_set_add(&c->suspects, (struct span){ copy->addr.first, last });
		reach = MAX(reach, copy->addr.last);
		if (copy->is_between)
			reach_between = MAX(reach_between, copy->addr.last);
	}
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

	if (replay_gap_between(c->net->replay, c->net->since, c->net->until)) {
		for_each_region(region, &c->map->regions)
			if (lives_on(c->net, region) && !(region->flags & KTEXT_REGION_CONTAINER))
				suspect(&c->suspects, region->addr, region->size);
		return 0;
	}
	filter.seq = (struct span){ c->net->since, c->net->until - 1 };
	err = suspect_changes(c, &filter);
	c->same = STORE_FILTER_ALL;
	c->same.addr = SPAN_EMPTY;
	filter.seq = (struct span){ 0, c->net->until };
	if (!err)
		err = store_images(store, &filter, note_image, c);
	if (!err)
		err = suspect_undone(c);
	suspect_copied_again(c);
	free(c->copies);
	return err;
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
	uint64_t near = MAX(c->nr_steps * BYTES_PER_STEP, NEAR);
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
	struct comparison c = { net, net->replay->map };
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
