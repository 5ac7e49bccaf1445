/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the folder of a rolling recorder within a size and an age, by dropping its oldest parts.
 * Times are on the clock of monotonic_ns(). Errors are as in store.h.
 */
#ifndef KTEXT_STORE_KEEP_H
#define KTEXT_STORE_KEEP_H

#include "store/output.h"

struct keep;

/* Makes @dir if need be, and locks it. A limit of 0 is none. */
struct keep *keep_open(const char *dir, uint64_t max_size, uint64_t max_age_ns);
void keep_close(struct keep *keep);

/* The folder of the load that parts are added to, or NULL if the next part begins one. */
const char *keep_load(const struct keep *keep);
void keep_end_load(struct keep *keep);

/* Creates the next part, which is not dropped until there is another. */
struct output *keep_next_part(struct keep *keep);

/* Call it once a snapshot has fitted. Drops what is too old, and returns when more is, or UNKNOWN. */
uint64_t keep_expire(struct keep *keep);

#endif
