/* SPDX-License-Identifier: GPL-2.0 */
/* The events other than changes that affect the bytes at some addresses, in order. */
#ifndef KTEXT_REPLAY_TIMELINE_H
#define KTEXT_REPLAY_TIMELINE_H

#include "replay/replay.h"

/* Events with the same seq are sorted in this order. */
enum event_type {
	/* These two say what was in memory at position seq. */
	EVENT_VACANT, /* the architecture's fill, where a carved mapping is about to be or has just been */
	EVENT_IMAGE,
	/* These are record seq. The bytes before such a record say nothing about those after it. */
	EVENT_FILTER_GAP, /* as EVENT_GAP, where filters may be, and where lives end within it */
	EVENT_BIRTH,
	EVENT_DEATH,
	EVENT_GAP, /* comes twice, for its first and its last record */
};

struct event {
	uint64_t seq;
	enum event_type type;
	struct span addr; /* cut down to the addresses asked for */
	enum image_source source; /* of an image; VACANT has that of its neighbour */
	uint64_t ns; /* when a snapshot was taken, or UNKNOWN */
	size_t handle; /* of an image */
	size_t order; /* keeps equal events in the order in which they were found */
};

struct timeline {
	const struct replay *replay;
	struct span addr;
	struct event *events;
	size_t nr;
};

/* Lost images are left out. Free timeline->events, even after a failure. */
int timeline_read(struct timeline *timeline, struct replay *replay, struct span addr);

/* Whether @event has happened by the time of record @seq. */
bool event_precedes(const struct event *event, uint64_t seq);

#endif
