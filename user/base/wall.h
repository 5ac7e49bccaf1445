/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the wall clock went beside CLOCK_MONOTONIC. A slew moves both alike, so the wall clock is
 * ahead by a fixed offset until it is set, or the machine sleeps.
 */
#ifndef KTEXT_BASE_WALL_H
#define KTEXT_BASE_WALL_H

#include "base/span.h"

/* The first and the last time at which one offset was seen. */
struct wall_step {
	struct span seen;
	int64_t offset_ns;
};

/* A clock that has this many steps forgets the older half. */
#define WALL_STEPS_MAX 16384

/* Start with a zeroed one, and free @steps. */
struct wall_clock {
	int64_t offset_ns; /* holds for as long as there are no steps */
	struct wall_step *steps;
	size_t nr;
	size_t nr_saved; /* for the owner to raise; a stamp lowers it to the step that it changes */
};

/* Notes that at time @ns the wall clock showed @date. Stamps may come in any order. */
void wall_stamp(struct wall_clock *wall, uint64_t ns, uint64_t date);
void wall_stamp_step(struct wall_clock *wall, struct wall_step step);
/* Drops the first @nr steps. */
void wall_forget(struct wall_clock *wall, size_t nr);

/* The date at time @ns, by the last stamp before it, or else the first. */
uint64_t wall_date(const struct wall_clock *wall, uint64_t ns);

/*
 * The first and the last time at which the wall clock showed @date. For a date that it jumped
 * over, that is just before it was first seen to have done so. A time before boot is 0.
 */
struct span wall_times(const struct wall_clock *wall, uint64_t date);

#endif
