/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of a history adds to its attachments. Errors are as in store.h. */
#ifndef KTEXT_REPLAY_ATTACHED_H
#define KTEXT_REPLAY_ATTACHED_H

#include "replay/replay.h"

#define NOT_LOOKED_AT "function pointers in data, such as timers and notifiers"

/*
 * Returns 1 if the code that had @addr at time @ns has been freed by position @seq, and
 * makes @was that code. It has no region if it was gone before the history. @ns is UNKNOWN for a
 * time before ktext was loaded. Only code of @module counts, unless that is NULL.
 */
int replay_find_freed(struct replay *replay, uint64_t addr, uint64_t ns, const char *module,
		      uint64_t seq, struct location *was);

/*
 * The store's attachments, of which those that dangle are marked. With @inlines, which takes a walk
 * of all operations, the inline ones follow. The result lasts until the next call.
 */
const struct attachment_set *replay_attachments(struct replay *replay, bool inlines);

/*
 * Those of @set that are worth a row at time @ns, or with @ever at any time. A program that has an
 * attachment then is not listed once more for being loaded. Free the items.
 */
struct attachment_set attachments_to_list(const struct attachment_set *set, uint64_t ns, bool ever);

#endif
