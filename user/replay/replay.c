// SPDX-License-Identifier: GPL-2.0
/*
 * Fills an address map from a store, and finds the position that a WHEN names. text_at.c builds
 * the text of a moment on top of this, and doubt.c says which answers are certain.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/span.h"
#include "base/text.h"
#include "replay/replay.h"

size_t replay_gaps_before(const struct replay *replay, uint64_t seq)
{
	return bisect(i, replay->nr_gaps, gap_end(&replay->gaps[i]) <= seq);
}

const struct gap *replay_gaps(const struct replay *replay, uint64_t a, uint64_t b, size_t *nr)
{
	size_t first = replay_gaps_before(replay, MIN(a, b)),
	       last = replay_gaps_before(replay, MAX(a, b));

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

const struct gap *replay_filter_gaps(const struct replay *replay, uint64_t a, uint64_t b,
				     size_t *nr)
{
	const struct gap *gaps = replay->filter_gaps;
	size_t first = bisect(i, replay->nr_filter_gaps, gap_end(&gaps[i]) <= MIN(a, b));

	*nr = bisect(i, replay->nr_filter_gaps, gaps[i].first_seq <= MAX(a, b)) - first;
	return *nr ? gaps + first : NULL;
}

bool replay_lacks_filters(const struct replay *replay, uint64_t a, uint64_t b)
{
	size_t nr;

	return replay_filter_gaps(replay, a, b, &nr);
}

static int note_taken(void *taken, const struct region *region)
{
	struct span addr = SPAN_ALL;

	if (region_is_apart_from_filters(region) &&
	    (span_clip(&addr, region->map_addr, region->map_size) ||
	     span_clip(&addr, region->addr, region->size)))
		span_set_add(taken, addr);
	return 0;
}

struct span_set replay_room_for_filters(const struct replay *replay, struct span addr, uint64_t seq)
{
	struct span_set taken = {}, room = {};

	addrmap_each_at(replay->map, addr, seq, note_taken, &taken);
	span_set_merge(&taken);
	for (size_t i = 0; i < taken.nr; i++) {
		if (taken.items[i].first > addr.first)
			span_set_add(&room, (struct span){ addr.first, taken.items[i].first - 1 });
		addr.first = MAX(addr.first, taken.items[i].last + 1);
	}
	if (addr.first <= addr.last)
		span_set_add(&room, addr);
	free(taken.items);
	return room;
}

uint64_t replay_birth(const struct replay *replay, const struct region *region)
{
	const struct gap *gaps = replay->gaps;
	size_t nr = replay->nr_gaps;

	if (replay->nr_filter_gaps && !region_is_apart_from_filters(region))
		gaps = store_gaps(replay->store, &nr);
	return region_birth(region, gaps, nr);
}

/* The gap in which the filter @region has vanished, or NULL. */
static const struct gap *vanished_in(const struct replay *replay, const struct region *region)
{
	size_t nr;

	if (!(region->flags & KTEXT_REGION_FILTER) || region->died_op != UNKNOWN)
		return NULL;
	return replay_filter_gaps(replay, region->died_seq, region->died_seq, &nr);
}

bool region_died_in_gap(const struct replay *replay, const struct region *region)
{
	return region->died_seq != UNKNOWN &&
	       (replay_gap_between(replay, region->died_seq, region->died_seq + 1) ||
		vanished_in(replay, region));
}

uint64_t replay_end_of(const struct replay *replay, const struct region *region)
{
	const struct gap *gap = vanished_in(replay, region);

	return gap ? MAX(gap->since_ns, region_times(region).first) : region->died_ns;
}

static int add_table(const struct table *table, void *map)
{
	int err = addrmap_add_table(map, table);

	return err ? msg_fail(err, "cannot read a symbol table: %s", strerror(-err)) : 0;
}

static int load_table(void *store, struct addrmap *map, uint64_t object, enum ktext_table which)
{
	return store_tables(store, object, which, add_table, map);
}

static void add_filter_gap(struct replay *replay, const struct gap *gap)
{
	size_t nr = replay->nr_filter_gaps;

	if (nr && gap->first_seq < gap_end(&replay->filter_gaps[nr - 1]))
		gap_extend(&replay->filter_gaps[nr - 1], gap);
	else
		*array_push(replay->filter_gaps, replay->nr_filter_gaps) = *gap;
}

static void read_gaps(struct replay *replay)
{
	size_t nr;
	const struct gap *gap = store_gaps(replay->store, &nr);
	struct gap *last = NULL;

	replay->nr_gaps = replay->nr_filter_gaps = 0;
	replay->first_missed = UNKNOWN;
	for (; nr--; gap++) {
		if (gap_is_of_filters(gap))
			add_filter_gap(replay, gap);
		if (!gap_hides_changes(gap))
			continue;
		if (gap->first_seq <= replay->start)
			replay->start = MIN(MAX(gap_end(gap), replay->start), replay->end);
		if (gap->missed)
			replay->first_missed = MIN(replay->first_missed, gap->first_seq);
		/* Damage may take in other gaps, and searches need them to lie apart. */
		if (!last || gap->first_seq >= gap_end(last))
			last = array_push(replay->gaps, replay->nr_gaps);
		else if (gap_end(gap) <= gap_end(last))
			continue;
		*last = *gap;
	}
}

static void read_listings(struct replay *replay)
{
	size_t nr;
	const uint64_t *seqs = store_listings(replay->store, LISTED_APART, &nr);

	free(replay->listed);
	replay->listed = xcalloc(replay->nr_gaps + 1, sizeof(*replay->listed));
	for (size_t i = 0; i < nr; i++)
		if (!replay_inside_gap(replay, seqs[i]))
			replay->listed[replay_gaps_before(replay, seqs[i])] = true;
}

/* Takes the regions that the store has gained, or has more to say of. */
static void take_news(struct replay *replay, uint64_t forgotten)
{
	struct region *const *news;
	size_t nr;

	replay->start = store_info(replay->store)->start_seq;
	replay->end = store_info(replay->store)->end_seq;
	read_gaps(replay);
	read_listings(replay);
	if (!store_region_news(replay->store, &news, &nr)) {
		addrmap_forget(replay->map, forgotten);
		replay->nr_recent = 0;
	}
	for (size_t i = 0; i < nr; i++) {
		struct region region = *news[i];
		const struct region *kept;

		region.born_seq = replay_birth(replay, &region);
		kept = addrmap_add_region(replay->map, &region);
		if (store_feed(replay->store) &&
		    (region.born_op != UNKNOWN || region.died_op != UNKNOWN))
			*array_push(replay->recent, replay->nr_recent) = kept;
	}
	region_set_sort(&replay->map->regions);
}

static int load(struct replay *replay, struct window window)
{
	if (!store_some_regions(replay->store, window))
		return -EBADMSG;
	take_news(replay, 0);
	return 0;
}

int replay_update(struct replay *replay)
{
	return load(replay, WINDOW_NONE);
}

int replay_want(struct replay *replay, struct window window)
{
	if (replay->whole)
		return 0;
	replay->whole = !memcmp(&window, &WINDOW_ALL, sizeof(window));
	return load(replay, window);
}

int replay_fetch(struct replay *replay, uint64_t addr, uint64_t size)
{
	int err = store_fetch_text(replay->store, addr, size);

	if (err || store_info(replay->store)->end_seq == replay->end)
		return err;
	return replay_update(replay);
}

static bool has_op(struct store *store, uint64_t id)
{
	struct op op;

	return id != UNKNOWN && store_op(store, id, &op);
}

int replay_forget(struct replay *replay, uint64_t seq)
{
	struct store *store = replay->store;
	int err = replay_update(replay);

	if (!err)
		err = store_forget(store, seq);
	if (err)
		return err;
	take_news(replay, seq);
	addrmap_ask_again(replay->map);
	array_keep(replay->recent, replay->nr_recent, i,
		   has_op(store, replay->recent[i]->born_op) ||
			   has_op(store, replay->recent[i]->died_op));
	return 0;
}

struct replay *replay_open(struct store *store, struct window window)
{
	struct replay *replay;

	if (!store)
		return NULL;
	/* A live history has no index, and so nothing to be lazy about. */
	if (store_feed(store))
		window = WINDOW_ALL;
	replay = xcalloc(1, sizeof(*replay));
	replay->store = store;
	replay->map = addrmap_new(arch_named(store_info(store)->arch), load_table, store);
	if (!replay->map->arch)
		msg_error(
			"this history is from %s, whose code this ktextctl cannot read: upgrade it",
			store_info(store)->arch);
	else if (!replay_want(replay, window))
		return replay;
	replay_close(replay);
	return NULL;
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	while (replay->inlines.nr)
		free(replay->inlines.items[--replay->inlines.nr]);
	free(replay->inlines.items);
	free(replay->attached.items);
	addrmap_free(replay->map);
	store_close(replay->store);
	free(replay->gaps);
	free(replay->filter_gaps);
	free(replay->listed);
	free(replay->recent);
	free(replay);
}

static void move_past(struct moment *moment, uint64_t record, uint64_t ns)
{
	if (record != UNKNOWN && record >= moment->seq) {
		moment->seq = record + 1;
		moment->ns = ns;
	}
}

static int note_last_batch(const struct batch *batch, void *moment)
{
	move_past(moment, batch->seq, batch->time_ns);
	return 1;
}

/*
 * Finds the position just after an operation's last write. Its END record will not do, as
 * that may come much later, after the writes of other operations.
 */
static int after_op(struct replay *replay, uint64_t id, struct moment *moment)
{
	struct store_filter filter = STORE_FILTER_ALL;
	const struct region *region;
	uint64_t finish;
	struct op op;
	int ret = store_op(replay->store, id, &op);

	if (ret < 0)
		return ret;
	if (!ret)
		return msg_fail(-ENOENT, NO_SUCH_OP, id);
	finish = op.ended ? op.last_seq : replay->end;
	*moment = (struct moment){ .seq = op.first_seq, .ns = op.time_ns };
	ret = replay_want(replay,
			  (struct window){ SPAN_ALL, SPAN_EMPTY, { op.first_seq, finish } });
	if (ret)
		return ret;

	for_each_region(region, &replay->map->regions) {
		if (region->born_op == id)
			move_past(moment, region->born_seq, region->born_ns);
		if (region->died_op == id)
			move_past(moment, region->died_seq, region->died_ns);
	}

	filter.op = (struct span){ id, id };
	filter.seq = (struct span){ op.first_seq, finish };
	filter.backwards = true;
	ret = store_batches(replay->store, &filter, note_last_batch, moment);
	if (ret < 0)
		return ret;

	moment->seq = MIN(moment->seq, replay->end);
	if (replay_gap_between(replay, moment->seq, finish))
		moment->doubt = MOMENT_IN_GAP;
	return 0;
}

static int find_time(struct replay *replay, const struct when *when, struct moment *moment)
{
	const struct store_info *info = store_info(replay->store);
	int ret = when_check(when, info->start_ns, info->end_ns, &info->wall);

	*moment = (struct moment){
		.seq = replay->end,
		.ns = when_time(when, info->start_ns, info->end_ns, &info->wall),
		.is_end = when->kind == WHEN_END,
		.blur_ns = when->blur_ns,
	};
	if (ret || moment->is_end)
		return ret;
	if (moment->ns > info->end_ns) {
		moment->doubt = MOMENT_TOO_LATE;
		return 0;
	}
	if (when->kind == WHEN_START || moment->ns < info->start_ns) {
		moment->seq = replay->start;
		if (moment->ns + PRINTED_NS <= info->start_ns)
			moment->doubt = MOMENT_TOO_EARLY;
		else if (moment->seq != info->start_seq)
			moment->doubt = MOMENT_IN_GAP;
		return 0;
	}

	ret = replay_want(replay,
			  (struct window){ SPAN_ALL, { moment->ns, moment->ns }, SPAN_EMPTY });
	if (!ret)
		ret = store_seq_at(replay->store, moment->ns, &moment->seq);
	if (ret < 0)
		return ret;
	moment->seq = MIN(moment->seq, replay->end);
	moment->doubt = ret ? MOMENT_IN_GAP : MOMENT_EXACT;
	return 0;
}

int moment_find(struct replay *replay, const struct when *when, struct moment *moment)
{
	struct when placed = *when;
	int err;

	if (when->kind == WHEN_OP)
		return after_op(replay, when->value, moment);
	err = store_place(replay->store, &placed);
	if (!err)
		err = find_time(replay, &placed, moment);
	/* Any other moment has been found by its time, and has its regions from that. */
	if (err || !(moment->doubt || moment->seq == replay->start || moment->seq == replay->end))
		return err;
	return replay_want(replay,
			   (struct window){ SPAN_ALL, SPAN_EMPTY, { moment->seq, moment->seq } });
}

int moment_ends(struct replay *replay, const struct moment *moment, struct moment ends[2])
{
	struct when first = { WHEN_MONOTONIC, moment->ns - MIN(moment->ns, moment->blur_ns) };
	struct when last = { WHEN_MONOTONIC, MIN(moment->ns + moment->blur_ns, INT64_MAX) };
	int err;

	ends[0] = ends[1] = *moment;
	if (!moment->blur_ns)
		return 0;
	/* Nothing happens after a crash. */
	if (store_info(replay->store)->state == STORE_DUMPED && moment->doubt != MOMENT_TOO_LATE)
		last.value = MIN(last.value, store_info(replay->store)->end_ns);
	err = replay_want(replay,
			  (struct window){ SPAN_ALL, { first.value, last.value }, SPAN_EMPTY });
	if (!err)
		err = moment_find(replay, &first, &ends[0]);
	return err ? err : moment_find(replay, &last, &ends[1]);
}

int moment_find_within(struct replay *replay, const struct when *when, struct moment *moment)
{
	const struct store_info *info = store_info(replay->store);
	char at[TEXT_NUMBER_MAX], start[TEXT_NUMBER_MAX], end[TEXT_NUMBER_MAX];
	struct moment ends[2];
	int err = moment_find(replay, when, moment);

	if (!err)
		err = moment_ends(replay, moment, ends);
	if (!err && ends[0].seq != ends[1].seq)
		msg_warn(
			"that time is known only to within %s, in which the code changed: op:N is exact",
			text_duration(at, moment->blur_ns));
	if (err || moment->doubt < MOMENT_TOO_EARLY)
		return err;
	return msg_fail(-ERANGE, "%s is outside the history, which runs from %s to %s",
			text_time(at, moment->ns), text_time(start, info->start_ns),
			text_time(end, info->end_ns));
}

const struct region *replay_inner_owner(struct replay *replay, struct span addr, uint64_t seq)
{
	const struct region *owner = addrmap_owner(replay->map, addr.first, seq);

	/* If its birth was lost, so was the operation that wrote it. */
	if (!owner || !region_is_inner(owner) || !region_holds(owner, addr.last) ||
	    (owner->born_op == UNKNOWN && owner->born_seq != UNKNOWN))
		return NULL;
	return owner;
}
