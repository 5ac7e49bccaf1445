/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_REGION_H
#define KTEXT_TRACK_REGION_H

#include <linux/bpf.h>
#include <linux/rbtree.h>

#include "log/image.h"
#include "track/operation.h"

#define KTEXT_REGION_NAME_LEN 128
/* A BPF program's name, or "bpf_prog_" and its tag. */
#define KTEXT_PROGRAM_LEN 32

/*
 * A range of executable memory. Regions nest or lie apart, but never overlap
 * otherwise. ktext_lock guards them all.
 */
struct ktext_region {
	/* The caller of ktext_region_add() fills in these. */
	struct ktext_range extent; /* all that is allocated to it */
	struct ktext_range code; /* the part in use; all of it if left empty */
	enum ktext_region_kind kind;
	u32 flags; /* KTEXT_REGION_* */
	bool mapped; /* its pages came with it and will go with it */
	bool cache; /* a chunk of the execmem cache */
	u64 object;
	unsigned long origin;
	struct ktext_who asker; /* who set off what a kernel thread will do to it */
	char program[KTEXT_PROGRAM_LEN];
	char name[KTEXT_REGION_NAME_LEN];

	u64 id;
	u64 born;
	bool dying; /* carved, dead in the history, and not yet wiped */
	struct ktext_region *parent;
	struct rb_node node;
};

int ktext_regions_init(void);
void ktext_regions_exit(void);

/* The rest need ktext_lock. */

/* Until this, regions are found rather than born, and make no records. */
void ktext_regions_publish(void);

/*
 * Adds a copy of @template, and buries whatever stood in its way unnoticed. When
 * the pool is full the event is counted as missed, and the result is NULL. @op
 * and @image may be NULL.
 */
struct ktext_region *ktext_region_add(const struct ktext_region *template, struct ktext_op *op,
				      const struct ktext_image *image);

/* Ends it and all inside it. */
void ktext_region_remove(struct ktext_region *region, struct ktext_op *op,
			 const struct ktext_image *image);

/* Its mapping holds other bytes now. */
void ktext_region_rewritten(struct ktext_region *region, struct ktext_op *op,
			    const struct ktext_image *image);

/* A dying region's bytes are int3 again. */
void ktext_region_wiped(struct ktext_region *region);

/* The caller has improved its name, kind, flags, code or object. */
void ktext_region_renamed(struct ktext_region *region);

/* The innermost region at @addr, and the innermost mapped one. Either may be dying. */
struct ktext_region *ktext_region_at(unsigned long addr);
struct ktext_region *ktext_mapping_at(unsigned long addr);

/* In order of address, outer before inner. */
struct ktext_region *ktext_region_from(unsigned long addr);
struct ktext_region *ktext_region_next(struct ktext_region *region);

#define ktext_for_each_region(region) \
	for (region = ktext_region_from(0); region; region = ktext_region_next(region))

/* Changes whenever a mapping comes, goes or is rewritten. */
unsigned long ktext_mappings_generation(void);

int ktext_regions_put_status(struct sk_buff *skb);

#endif
