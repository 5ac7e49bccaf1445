/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CHECK_FOREIGN_H
#define KTEXT_CHECK_FOREIGN_H

#include "check/finding.h"
#include "replay/replay.h"

/*
 * Adds the writes that no mechanism made from time @since_ns on, and the code that is wrong at the
 * end of the history. @paths are as for finder_new(). Errors are as in store.h.
 */
int find_foreign(struct replay *replay, struct findings *findings, uint64_t since_ns,
		 const char *const *paths, size_t nr_paths);

#endif
