// SPDX-License-Identifier: GPL-2.0
/* The owners of an address over time: across a moment that is blurred, and before it was freed. */
#include "replay/doubt.h"
#include "replay/owners.h"

static int comes_or_goes(void *arg, const struct region *region)
{
	const struct span *records = arg;

	return span_has(*records, region->born_seq) || span_has(*records, region->died_seq);
}

bool moments_agree(struct replay *replay, const struct moment ends[2], uint64_t addr)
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

struct last_owner {
	uint64_t addr, seq;
	const struct region *region;
};

static int note_dead(void *arg, const struct region *region)
{
	struct last_owner *last = arg;

	if (region->died_seq < last->seq && region_holds(region, last->addr) &&
	    !(region->flags & KTEXT_REGION_CONTAINER) &&
	    (!last->region || region->died_seq > last->region->died_seq))
		last->region = region;
	return 0;
}

int replay_last_owner(struct replay *replay, uint64_t addr, uint64_t seq, struct location *was)
{
	struct last_owner last = { addr, seq };
	int err = replay_each_region(replay, (struct span){ addr, addr }, ANY_POSITION, note_dead,
				     &last);

	if (err || !last.region)
		return err;
	location_within(replay->map, last.region, addr, was);
	return 1;
}
