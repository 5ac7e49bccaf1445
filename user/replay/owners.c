// SPDX-License-Identifier: GPL-2.0
/* The owners of an address over time: across a moment that is blurred, and before it was freed. */
#include "base/alloc.h"
#include "replay/doubt.h"
#include "replay/owners.h"

static int comes_or_goes(void *arg, const struct region *region)
{
	const struct span *records = arg;

	return span_has(*records, region->born_seq) || span_has(*records, region->died_seq);
}

bool moments_agree(struct replay *replay, const struct moment *ends, uint64_t addr)
{
	const struct region *owner = addrmap_owner(replay->map, addr, ends[0].seq);
	struct span records = { ends[0].seq, ends[1].seq - 1 }, at = { addr, addr };

	if (owner && owner->kind == KTEXT_REGION_VMLINUX)
		return true;
	for (size_t i = 0; i < 2; i++)
		if (doubt_of(replay, owner_question(replay, &ends[i], owner, at)).reason)
			return false;
	if (!region_is_apart_from_filters(owner) &&
	    replay_lacks_filters(replay, ends[0].seq, ends[1].seq))
		return false;
	return ends[0].seq >= ends[1].seq ||
	       (!addrmap_each_at(replay->map, at, ANY_POSITION, comes_or_goes, &records) &&
		!replay_gap_between(replay, ends[0].seq, ends[1].seq));
}

int replay_locate(struct replay *replay, uint64_t addr, uint64_t seq, struct location *location)
{
	int err;

	if (!location_find(replay->map, addr, seq, location) || !location_is_vacant(location))
		return 0;
	err = replay_want(replay, (struct window){ { addr, addr }, SPAN_ALL, SPAN_ALL });
	location_find(replay->map, addr, seq, location);
	return err;
}

int replay_each_region(struct replay *replay, struct span addr, uint64_t seq, region_fn fn,
		       void *arg)
{
	int err = 0;

	if (seq == ANY_POSITION)
		err = replay_want(replay, (struct window){ addr, SPAN_ALL, SPAN_ALL });
	return err ? err : addrmap_each_at(replay->map, addr, seq, fn, arg);
}

struct former_owners {
	uint64_t addr, seq;
	const struct region *last;
	struct locations *all; /* or NULL */
};

static int note_dead(void *arg, const struct region *region)
{
	struct former_owners *former = arg;

	if (region->died_seq >= former->seq || !region_holds(region, former->addr) ||
	    (region->flags & KTEXT_REGION_CONTAINER))
		return 0;
	if (!former->last || region->died_seq > former->last->died_seq)
		former->last = region;
	if (former->all)
		array_push(former->all->items, former->all->nr)->region = region;
	return 0;
}

static int find_dead(struct replay *replay, struct former_owners *former)
{
	int err = replay_each_region(replay, (struct span){ former->addr, former->addr },
				     ANY_POSITION, note_dead, former);

	return err ? err :
		     addrmap_each_data(replay->map, former->addr, ANY_POSITION, note_dead, former);
}

int replay_last_owner(struct replay *replay, uint64_t addr, uint64_t seq, struct location *was)
{
	struct former_owners former = { addr, seq };
	int err = find_dead(replay, &former);

	if (err || !former.last)
		return err;
	location_within(replay->map, former.last, addr, was);
	return 1;
}

static int latest_first(const void *left, const void *right)
{
	const struct location *a = left, *b = right;

	return compare_u64(b->region->died_seq, a->region->died_seq);
}

int replay_former_owners(struct replay *replay, uint64_t addr, uint64_t seq, struct locations *all)
{
	int err = find_dead(replay, &(struct former_owners){ addr, seq, .all = all });

	array_sort(all->items, all->nr, latest_first);
	for (size_t i = 0; i < all->nr; i++)
		location_within(replay->map, all->items[i].region, addr, &all->items[i]);
	return err;
}
