/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_REGION_H
#define KTEXT_TRACK_REGION_H

#include "log/image.h"
#include "track/types.h"

int ktext_regions_init(void);
void ktext_regions_exit(void);
void ktext_regions_describe(struct ktext_anchor_regions *regions);

/* Brings the spare regions to their usual number, plus @extra. Sleeps. False if memory is short. */
bool ktext_regions_restock(unsigned int extra);

/* Adds a region that is older than ktext, and takes ktext_lock for that. */
void ktext_region_found(const struct ktext_region *template);

/* For the load: replaces @copy with the next outermost region. False at the end. May sleep. */
bool ktext_region_copy_next(struct ktext_region *copy);

static inline enum ktext_lane ktext_lane_of(u32 flags)
{
	if (flags & KTEXT_REGION_PROGRAM)
		return KTEXT_LANE_PROGRAM;
	return flags & KTEXT_REGION_FILTER ? KTEXT_LANE_FILTER : KTEXT_LANE_MAIN;
}

/* The rest need ktext_lock. */

/* Regions that are added before this count as older than the history, and make no records. */
void ktext_regions_publish(void);

/*
 * Adds a copy of @template. Any region in its way must have died unseen, and is ended.
 * If there is no room, the code is untracked and the result is NULL. @op and @image may be NULL.
 */
struct ktext_region *ktext_region_add(const struct ktext_region *template, struct ktext_op *op,
				      const struct ktext_image *image);

/* Ends @region, and all that is inside it. */
void ktext_region_remove(struct ktext_region *region, struct ktext_op *op,
			 const struct ktext_image *image);

/* One piece of the untracked code in @container is freed. @op may be NULL. */
void ktext_region_untracked_dies(struct ktext_region *container, struct ktext_op *op);

/*
 * The marker of the untracked code in @container or, for NULL, of untracked mappings. It lasts
 * until the next call, and is NULL if there is no such code.
 */
const struct ktext_region *ktext_region_marker(const struct ktext_region *container);

/* The same mapping has been made executable again, and may hold other bytes. */
void ktext_region_rewritten(struct ktext_region *region, struct ktext_op *op,
			    const struct ktext_image *image);

/* execmem has finished wiping a dying region. */
void ktext_region_wiped(struct ktext_region *region);

/* Moves @region, which may be NULL, and all that holds it into the main lane. */
void ktext_region_promote(struct ktext_region *region);

/* The caller has improved its name, kind, flags, code or object. */
void ktext_region_renamed(struct ktext_region *region);

/* The innermost region at @addr, and the innermost mapped one. Either may be dying. */
struct ktext_region *ktext_region_at(unsigned long addr);
struct ktext_region *ktext_mapping_at(unsigned long addr);

/* The first slot of the kprobe at @origin, or NULL. */
struct ktext_region *ktext_region_serving(unsigned long origin);

/* Regions are ordered by address, and an outer one comes before those inside it. */
struct ktext_region *ktext_region_from(unsigned long addr);
struct ktext_region *ktext_region_next(struct ktext_region *region);

/* The object whose tables describe the core or init text of @mod, or 0. */
u64 ktext_module_object(const struct module *mod);

/* This number changes whenever a mapping comes, goes or is rewritten. */
unsigned long ktext_mappings_generation(void);
/* A store that no lock holds off is coming, or is over. Meanwhile, that number keeps changing. */
void ktext_mappings_unsettle(bool coming);

struct ktext_usage ktext_regions_usage(void);
unsigned int ktext_regions_untracked(void);

#endif
