/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a recording that stands on its own from a stretch of any history. Errors are as in store.h. */
#ifndef KTEXT_REPLAY_CUT_H
#define KTEXT_REPLAY_CUT_H

#include "replay/replay.h"
#include "store/writer.h"

/* It has the records from @seq.first to @seq.last - 1, and so the text at both of those. */
struct stretch {
	struct span seq, time;
};

/*
 * Finds the stretch between two moments. It takes in all of an operation or a gap that either
 * names, and with a warning stops where the history does.
 */
int stretch_find(struct replay *replay, const struct when *since, const struct when *until,
		 struct stretch *stretch);

/* Takes over @output, which is NULL if creating it has failed. @replay must have all regions. */
int cut_write(struct replay *replay, struct stretch stretch, struct output *output,
	      struct writer_totals *totals);

#endif
