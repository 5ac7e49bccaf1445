/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_REGION_H
#define KTEXT_TRACK_REGION_H

#include "log/image.h"
#include "track/types.h"

int ktext_regions_init(void);
void ktext_regions_exit(void);

/* The rest need ktext_lock. */

/* Regions that are added before this count as older than the history, and make no records. */
void ktext_regions_publish(void);

/*
 * Adds a copy of @template. Any region in its way must have died unseen, and is ended.
 * When the pool is full, the event is counted as missed and the result is NULL. @op and
 * @image may be NULL.
 */
struct ktext_region *ktext_region_add(const struct ktext_region *template, struct ktext_op *op,
				      const struct ktext_image *image);

/* Ends @region, and all that is inside it. */
void ktext_region_remove(struct ktext_region *region, struct ktext_op *op,
			 const struct ktext_image *image);

/* The same mapping has been made executable again, and may hold other bytes. */
void ktext_region_rewritten(struct ktext_region *region, struct ktext_op *op,
			    const struct ktext_image *image);

/* execmem has finished wiping a dying region. */
void ktext_region_wiped(struct ktext_region *region);

/* The caller has improved its name, kind, flags, code or object. */
void ktext_region_renamed(struct ktext_region *region);

/* The innermost region at @addr, and the innermost mapped one. Either may be dying. */
struct ktext_region *ktext_region_at(unsigned long addr);
struct ktext_region *ktext_mapping_at(unsigned long addr);

/* Regions are ordered by address, and an outer one comes before those inside it. */
struct ktext_region *ktext_region_from(unsigned long addr);
struct ktext_region *ktext_region_next(struct ktext_region *region);

#define ktext_for_each_region(region) \
	for (region = ktext_region_from(0); region; region = ktext_region_next(region))

/* The object whose tables describe the core or init text of @mod, or 0. */
u64 ktext_module_object(const struct module *mod);

/* This number changes whenever a mapping comes, goes or is rewritten. */
unsigned long ktext_mappings_generation(void);

struct ktext_usage ktext_regions_usage(void);

#endif
