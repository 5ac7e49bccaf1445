// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's log and perf stamp their lines with local_clock(). That starts some time before
 * CLOCK_MONOTONIC does, is not slewed with it, and may differ a little from one CPU to the next.
 */
#include "store/store_private.h"

/* How far apart the two may have started, for a history that has no stamps. */
#define START_SKEW_NS (250 * NSEC_PER_MSEC)

static int take_stamp(const struct op *op, void *arg)
{
	*(struct clock_pair *)arg = (struct clock_pair){ op->time_ns, op->log_ns };
	return 1;
}

static int find_stamp(struct store *store, struct span time, bool last, struct clock_pair *pair)
{
	struct store_filter filter = STORE_FILTER_ALL;

	filter.time = time;
	filter.backwards = last;
	*pair = (struct clock_pair){};
	return MIN(store_ops(store, &filter, take_stamp, pair), 0);
}

static uint64_t by_pair(struct clock_pair pair, uint64_t log_ns)
{
	return clock_convert(log_ns, pair.log_ns, pair.ns);
}

/* A profile has many lines between the same two operations. */
static int find_stamps(struct store *store, uint64_t log_ns)
{
	struct log_clock *clock = &store->log_clock;
	uint64_t guess = log_ns;
	int err = 0;

	if (clock->end_seq == store->info.end_seq + 1 && log_ns >= clock->before.log_ns &&
	    (!clock->after.log_ns || log_ns < clock->after.log_ns))
		return 0;
	clock->end_seq = store->info.end_seq + 1;
	for (int round = 0; !err && round < 2; round++) {
		err = find_stamp(store, (struct span){ 0, guess }, true, &clock->before);
		if (!err)
			err = find_stamp(store, (struct span){ guess + 1, UNKNOWN }, false,
					 &clock->after);
		if (!clock->before.log_ns && !clock->after.log_ns)
			clock->before = store->info.stamp;
		if (clock->before.log_ns || clock->after.log_ns)
			guess = by_pair(clock->before.log_ns ? clock->before : clock->after,
					log_ns);
	}
	return err;
}

int store_place(struct store *store, struct when *when)
{
	const struct log_clock *clock = &store->log_clock;
	uint64_t stamp = when->value;
	struct clock_pair near, far;
	int err;

	when_find_year(when, wall_date(&store->info.wall, store->info.end_ns));
	if (when->kind != WHEN_LOG && when->kind != WHEN_TRACE)
		return 0;
	err = find_stamps(store, stamp);
	near = clock->before.log_ns ? clock->before : clock->after;
	far = clock->after.log_ns ? clock->after : near;
	if (distance_between(far.log_ns, stamp) < distance_between(near.log_ns, stamp)) {
		far = near;
		near = clock->after;
	}
	if (near.log_ns) {
		when->value = by_pair(near, stamp);
		when->blur_ns = clock_blur(distance_between(near.log_ns, stamp));
		/* More than drift lies between the two if the machine has slept. */
		if (distance_between(by_pair(far, stamp), when->value) >
		    clock_blur(distance_between(near.log_ns, far.log_ns)))
			when->blur_ns += distance_between(by_pair(far, stamp), when->value);
	} else {
		when->blur_ns = START_SKEW_NS + clock_blur(stamp);
	}
	if (when->kind == WHEN_TRACE)
		when->blur_ns = MAX(when->blur_ns, distance_between(stamp, when->value));
	when->kind = WHEN_MONOTONIC;
	return err;
}
