// SPDX-License-Identifier: GPL-2.0
/* Keeps the steps of the wall clock, and converts between times and dates. */
#include <string.h>

#include "base/alloc.h"
#include "base/wall.h"

static size_t steps_up_to(const struct wall_clock *wall, uint64_t ns)
{
	return bisect(i, wall->nr, wall->steps[i].seen.first <= ns);
}

void wall_forget(struct wall_clock *wall, size_t nr)
{
	array_keep(wall->steps, wall->nr, i, i >= nr);
	wall->nr_saved -= MIN(wall->nr_saved, nr);
}

void wall_stamp(struct wall_clock *wall, uint64_t ns, uint64_t date)
{
	const struct wall_step step = { { ns, ns }, (int64_t)(date - ns) };
	size_t at;

	if (wall->nr == WALL_STEPS_MAX)
		wall_forget(wall, WALL_STEPS_MAX / 2);
	at = steps_up_to(wall, ns);
	if (at && wall->steps[at - 1].offset_ns == step.offset_ns) {
		at--;
	} else if (at == wall->nr || wall->steps[at].offset_ns != step.offset_ns) {
		*array_push(wall->steps, wall->nr) = step;
		memmove(wall->steps + at + 1, wall->steps + at, (wall->nr - 1 - at) * sizeof(step));
		wall->steps[at] = step;
	}
	span_add(&wall->steps[at].seen, ns, ns);
	wall->nr_saved = MIN(wall->nr_saved, at);
}

void wall_stamp_step(struct wall_clock *wall, struct wall_step step)
{
	wall_stamp(wall, step.seen.first, step.seen.first + step.offset_ns);
	wall_stamp(wall, step.seen.last, step.seen.last + step.offset_ns);
}

uint64_t wall_date(const struct wall_clock *wall, uint64_t ns)
{
	size_t at = steps_up_to(wall, ns);

	return ns + (wall->nr ? wall->steps[at - !!at].offset_ns : wall->offset_ns);
}

static uint64_t time_by(int64_t offset_ns, uint64_t date)
{
	return (int64_t)date > offset_ns ? date - offset_ns : 0;
}

struct span wall_times(const struct wall_clock *wall, uint64_t date)
{
	struct span seen = SPAN_EMPTY;
	uint64_t unseen = UNKNOWN;

	for (size_t i = 0; i < wall->nr; i++) {
		const struct wall_step *step = &wall->steps[i];
		uint64_t ns = time_by(step->offset_ns, date);

		if (span_has(step->seen, ns))
			span_add(&seen, ns, ns);
		else if (i && ns < step->seen.first)
			unseen = MIN(unseen, step->seen.first - 1);
		else if (i + 1 == wall->nr || ns < step[1].seen.first)
			unseen = MIN(unseen, ns);
	}
	/* Between two steps nothing happened, as that would have been stamped. */
	if (seen.first <= seen.last)
		return seen;
	if (!wall->nr)
		unseen = time_by(wall->offset_ns, date);
	return (struct span){ unseen, unseen };
}
