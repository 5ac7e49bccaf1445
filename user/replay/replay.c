// SPDX-License-Identifier: GPL-2.0
/*
 * Fills an address map from a store, and works out which answers the gaps leave
 * certain. text_at.c builds the text of a moment on top of this.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/bisect.h"
#include "base/message.h"
#include "replay/replay.h"

struct replay {
	struct store *store;
	struct addrmap *map;
	uint64_t start, end;
	const struct gap *gaps;
	size_t nr_gaps;
	/* For each stretch between gaps, whether all regions were listed in it. */
	bool *listed;
	/* From here on, the module may have had no room to follow some region. */
	uint64_t first_missed;
};

/* How many gaps are over by @seq, which is also the number of its stretch. */
static size_t gaps_before(const struct replay *replay, uint64_t seq)
{
	return bisect(i, replay->nr_gaps, gap_end(&replay->gaps[i]) <= seq);
}

const struct gap *replay_gaps(const struct replay *replay, uint64_t a, uint64_t b, size_t *nr)
{
	size_t first = gaps_before(replay, MIN(a, b)), last = gaps_before(replay, MAX(a, b));

	if (last < replay->nr_gaps && replay->gaps[last].first_seq < MAX(a, b))
		last++;
	*nr = last > first ? last - first : 0;
	return *nr ? replay->gaps + first : NULL;
}

bool replay_gap_between(const struct replay *replay, uint64_t a, uint64_t b)
{
	size_t nr;

	return replay_gaps(replay, a, b, &nr);
}

bool replay_inside_gap(const struct replay *replay, uint64_t seq)
{
	return replay_gap_between(replay, seq, seq);
}

bool replay_owner_certain(const struct replay *replay, const struct region *owner, uint64_t seq)
{
	bool vacant = !owner || (owner->flags & KTEXT_REGION_CONTAINER);

	if (!replay->nr_gaps || (owner && owner->kind == KTEXT_REGION_VMLINUX))
		return true;
	if (vacant && seq > replay->first_missed)
		return false;
	if (!replay_inside_gap(replay, seq) && replay->listed[gaps_before(replay, seq)])
		return true;
	if (vacant)
		return false;

	/* Otherwise the region's own birth or death must be recorded, with no gap in between. */
	if (owner->born_seq != UNKNOWN && !replay_gap_between(replay, owner->born_seq, seq))
		return true;
	if (owner->died_seq != UNKNOWN && !replay_gap_between(replay, seq, owner->died_seq + 1))
		return true;
	return false;
}

static int add_table(const struct table *table, void *map)
{
	int err = addrmap_add_table(map, table);

	return err ? msg_fail(err, "cannot read a symbol table: %s", strerror(-err)) : 0;
}

static int load_table(void *arg, struct addrmap *map, uint64_t object, enum ktext_table which)
{
	struct replay *replay = arg;

	return store_tables(replay->store, object, which, add_table, map);
}

static int read_regions(struct replay *replay)
{
	const struct region *regions;
	size_t nr;
	int err = store_regions(replay->store, &regions, &nr);

	for (size_t i = 0; !err && i < nr; i++) {
		struct region region = regions[i];

		region.born_seq = region_birth(&region, replay->gaps, replay->nr_gaps);
		addrmap_add_region(replay->map, &region);
	}
	return err;
}

static int read_listings(struct replay *replay)
{
	const uint64_t *seqs;
	size_t nr;
	int err = store_listings(replay->store, &seqs, &nr);

	free(replay->listed);
	replay->listed = xcalloc(replay->nr_gaps + 1, sizeof(*replay->listed));
	for (size_t i = 0; !err && i < nr; i++)
		if (!replay_inside_gap(replay, seqs[i]))
			replay->listed[gaps_before(replay, seqs[i])] = true;
	return err;
}

static int read_gaps(struct replay *replay)
{
	int err = store_gaps(replay->store, &replay->gaps, &replay->nr_gaps);

	if (err)
		return err;
	replay->first_missed = UNKNOWN;
	for (size_t i = 0; i < replay->nr_gaps; i++) {
		if (replay->gaps[i].first_seq <= replay->start)
			replay->start = MIN(gap_end(&replay->gaps[i]), replay->end);
		if (replay->gaps[i].missed)
			replay->first_missed = MIN(replay->first_missed, replay->gaps[i].first_seq);
	}
	return 0;
}

int replay_update(struct replay *replay)
{
	const struct store_info *info = store_info(replay->store);
	int err;

	replay->start = info->start_seq;
	replay->end = info->end_seq;
	err = read_gaps(replay);
	if (!err)
		err = read_listings(replay);
	return err ? err : read_regions(replay);
}

int replay_fetch(struct replay *replay, uint64_t addr, uint64_t size)
{
	int err = store_fetch_text(replay->store, addr, size);

	if (err || store_info(replay->store)->end_seq == replay->end)
		return err;
	return replay_update(replay);
}

int replay_forget(struct replay *replay, uint64_t seq)
{
	int err = store_forget(replay->store, seq);

	if (err)
		return err;
	addrmap_forget(replay->map, seq);
	return replay_update(replay);
}

struct replay *replay_open(struct store *store)
{
	const struct arch *arch = arch_named(store_info(store)->arch);
	struct replay *replay;

	if (!arch) {
		msg_error(
			"this history is from %s, whose code this ktextctl cannot read: upgrade it",
			store_info(store)->arch);
		return NULL;
	}
	replay = xcalloc(1, sizeof(*replay));
	replay->store = store;
	replay->map = addrmap_new(load_table, replay);
	addrmap_set_arch(replay->map, arch);
	if (!replay_update(replay))
		return replay;
	replay_close(replay);
	return NULL;
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	addrmap_free(replay->map);
	free(replay->listed);
	free(replay);
}

struct store *replay_store(const struct replay *replay)
{
	return replay->store;
}

struct addrmap *replay_map(const struct replay *replay)
{
	return replay->map;
}

uint64_t replay_start(const struct replay *replay)
{
	return replay->start;
}

uint64_t replay_end(const struct replay *replay)
{
	return replay->end;
}
