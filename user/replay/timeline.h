/* SPDX-License-Identifier: GPL-2.0 */
/* All that bears on the bytes of some addresses besides changes, in order. */
#ifndef KTEXT_REPLAY_TIMELINE_H
#define KTEXT_REPLAY_TIMELINE_H

#include "replay/replay.h"

/* Of the events with one seq, this is also the order. */
enum event_type {
	/* What stood there at position seq. */
	EVENT_VACANT, /* the architecture's fill, where a carved mapping is about to be or has just been */
	EVENT_IMAGE,
	/* Record seq: the bytes before it say nothing of those after it. */
	EVENT_BIRTH,
	EVENT_DEATH,
	EVENT_GAP, /* comes twice, for its first and its last record */
};

struct event {
	uint64_t seq;
	enum event_type type;
	struct span addr; /* cut down to the addresses asked for */
	enum image_source source; /* of an image; VACANT has that of its neighbour */
	size_t handle; /* of an image */
	size_t order;
};

struct timeline {
	struct event *events;
	size_t nr;
	size_t room;
};

/* Lost images are left out. Free timeline->events, even after a failure. */
int timeline_read(struct timeline *timeline, struct replay *replay, struct span addr);

/* The index of the first event that comes after position @seq. */
size_t timeline_after(const struct timeline *timeline, uint64_t seq);

/* Whether @event has happened by the time of record @seq. */
bool event_precedes(const struct event *event, uint64_t seq);

#endif
