/* SPDX-License-Identifier: GPL-2.0 */
/* Replays a whole history, and compares the replay with all later evidence of each byte. */
#ifndef KTEXT_CHECK_REPLAY_CHECK_H
#define KTEXT_CHECK_REPLAY_CHECK_H

#include "check/difference.h"
#include "replay/timeline.h"

struct discrepancy {
	/* Its "before" is what the replay has, and its "after" is what was seen. */
	const struct difference *difference;
	bool certain; /* if not, a lost record may have made the difference */
	const char *seen_in; /* "change", "snapshot", "death" or "live" */
	uint64_t seq;
	uint64_t op; /* of a change; else UNKNOWN */
};

/* Fill in the first two members, and zero the rest. */
struct replay_check {
	struct replay *replay;
	/* This is called once for each difference. The replay goes on from what was seen. */
	int (*found)(struct replay_check *check, const struct discrepancy *discrepancy);

	uint64_t changes; /* whose old bytes were all compared */
	uint64_t bytes; /* of images, compared */
	uint64_t unchecked; /* live bytes that the replay had no value for */
	uint64_t mismatches;
	uint64_t unknown; /* findings that are not certain */

	/* The rest is private. */
	struct text_piece **pieces; /* the copy of the text, by address */
	size_t nr_pieces;
	struct text_piece *last; /* that was found */
	uint64_t gaps;
	uint64_t seq;
	bool live;
	size_t nr_images; /* the handles below this have been seen */
};

/*
 * Goes through the history to its end. A second call takes up what was added
 * since, as live text. Errors are as in store.h.
 */
int replay_check_run(struct replay_check *check);
void replay_check_free(struct replay_check *check);

#endif
