/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the folder of a rolling recorder within a size, an age and its disk, by dropping its oldest
 * parts. Filters have a share of it, beyond which their oldest history is dropped instead.
 * Times are on the clock of monotonic_ns(). Errors are as in store.h.
 */
#ifndef KTEXT_CAPTURE_KEEP_H
#define KTEXT_CAPTURE_KEEP_H

#include "format/output.h"

/* A part is worth its snapshot if it has room for this many bytes of changes. */
#define PART_CHANGES_MIN (1U << 20)

struct keep;

/* Makes @dir if need be, and locks it. A limit of 0 is none. */
struct keep *keep_open(const char *dir, uint64_t max_size, uint64_t max_age_ns);
void keep_close(struct keep *keep);

/* Whether the folder that was locked is still at its path. */
bool keep_is_in_place(const struct keep *keep);

/*
 * Finds the parts that are there, and makes the folder again if it has gone. Call it before each
 * run of parts. @now describes the load of the module that is about to be recorded.
 */
int keep_scan(struct keep *keep, const struct store_info *now);

/* The folder of the load that parts are added to, or NULL if the next part begins one. */
const char *keep_load(const struct keep *keep);
void keep_end_load(struct keep *keep);

/*
 * Creates the next part, which is not dropped until there is another. One that @continues has no
 * snapshot of its own, so the parts that it rests on are not dropped either.
 */
struct output *keep_next_part(struct keep *keep, bool continues);

/* The size of the parts that the newest rests on, with or without their filters. */
uint64_t keep_earlier_size(const struct keep *keep, bool with_filters);

/*
 * Whether @newest, the part being written, is getting too large to be thinned once it has @more
 * bytes that are not of filters. Its filters should then go on in another.
 */
bool keep_wants_split(const struct keep *keep, const struct output *newest, uint64_t more);

/* Notes how much of @newest is of filters. Call it before that is split. */
void keep_count_filters(struct keep *keep, const struct output *newest);

/* Whether filters have more than their share. */
bool keep_has_excess(struct keep *keep, const struct output *newest);

/* Whether they are so far beyond it that no more of them fit until some have been dropped. */
bool keep_is_flooded(const struct keep *keep, const struct output *newest);

/*
 * Drops some of the oldest history of filters, and returns whether that was in @newest, all of
 * which must be committed, or in a part that it rests on. Filters that cannot be dropped count as
 * the rest of their part from then on.
 */
bool keep_thin(struct keep *keep, struct output *newest);

/* Notes in the part that an earlier recorder completed that the newest part goes on from it. */
void keep_mark_sequel(struct keep *keep, uint64_t instance);

/* Notes that the newest part has a whole snapshot, of @size bytes. */
void keep_has_snapshot(struct keep *keep, uint64_t size);

/* The most that the folder can hold, by its limit and by its disk. */
uint64_t keep_room(const struct keep *keep);

/* Call it once a snapshot has fitted. Drops what is too old, and returns when more is, or UNKNOWN. */
uint64_t keep_expire(struct keep *keep);

#endif
