// SPDX-License-Identifier: GPL-2.0
/*
 * The regions of executable memory that are alive. They are kept in a tree by address,
 * and come from a pool that is allocated at load, since a hook cannot allocate.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/moduleparam.h>
#include <linux/vmalloc.h>

#include "track/encoding.h"
#include "track/operation.h"
#include "track/region.h"

#define MIN_REGIONS 64
#define MAX_REGIONS 1048576

static unsigned int max_regions = 16384;
module_param(max_regions, uint, 0444);
MODULE_PARM_DESC(
	max_regions,
	"Modules, BPF programs, trampolines and kprobe slots alive at once, from 64 to 1048576 (default 16384)");

static struct rb_root tree = RB_ROOT;
static struct ktext_region *pool;
static struct ktext_region *spare; /* freed ones, linked through their parent */
static unsigned int nr_touched, nr_used;
static unsigned long generation;
static u64 last_id;
static bool published;

static struct ktext_region *to_region(struct rb_node *node)
{
	return rb_entry_safe(node, struct ktext_region, node);
}

struct ktext_region *ktext_region_next(struct ktext_region *region)
{
	return to_region(rb_next(&region->node));
}

/* The last region that starts at or before @addr. */
static struct ktext_region *last_upto(unsigned long addr)
{
	struct rb_node *node = tree.rb_node, *best = NULL;

	lockdep_assert_held(&ktext_lock);
	while (node) {
		if (to_region(node)->extent.start <= addr) {
			best = node;
			node = node->rb_right;
		} else {
			node = node->rb_left;
		}
	}
	return to_region(best);
}

struct ktext_region *ktext_region_from(unsigned long addr)
{
	struct ktext_region *before = addr ? last_upto(addr - 1) : NULL;

	return before ? ktext_region_next(before) : to_region(rb_first(&tree));
}

struct ktext_region *ktext_region_at(unsigned long addr)
{
	struct ktext_region *region = last_upto(addr);

	while (region && addr >= region->extent.end)
		region = region->parent;
	return region;
}

struct ktext_region *ktext_mapping_at(unsigned long addr)
{
	struct ktext_region *region = ktext_region_at(addr);

	while (region && !region->mapped)
		region = region->parent;
	return region;
}

static u64 object_at(struct ktext_range text)
{
	struct ktext_region *region = ktext_mapping_at(text.start);

	return !ktext_range_is_empty(text) && region && !region->dying ? region->object : 0;
}

u64 ktext_module_object(const struct module *mod)
{
	return object_at(ktext_module_text(mod, false)) ?: object_at(ktext_module_text(mod, true));
}

static void record(enum ktext_record_type type, struct ktext_region *region, struct ktext_op *op,
		   const struct ktext_image *image)
{
	if (region->mapped && type != KTEXT_RECORD_NAME)
		generation++;
	if (published)
		ktext_record_region(type, region, op, image);
}

static void release(struct ktext_region *region)
{
	rb_erase(&region->node, &tree);
	region->parent = spare;
	spare = region;
	nr_used--;
}

/* Ends the regions inside @region. No hook saw them die, so their last bytes are not known. */
static void bury_inner(struct ktext_region *region, struct ktext_op *op)
{
	struct ktext_region *inner;

	while ((inner = last_upto(region->extent.end - 1)) != region) {
		if (!inner->dying)
			record(KTEXT_RECORD_DEATH, inner, op, NULL);
		release(inner);
	}
}

static void bury(struct ktext_region *region)
{
	bury_inner(region, NULL);
	if (!region->dying)
		record(KTEXT_RECORD_DEATH, region, NULL, NULL);
	release(region);
}

void ktext_region_remove(struct ktext_region *region, struct ktext_op *op,
			 const struct ktext_image *image)
{
	if (op)
		ktext_op_publish(op);
	bury_inner(region, op);
	record(KTEXT_RECORD_DEATH, region, op, image);
	if (region->flags & KTEXT_REGION_CARVED)
		region->dying = true;
	else
		release(region);
}

void ktext_region_wiped(struct ktext_region *region)
{
	generation++;
	release(region);
}

static bool can_hold(const struct ktext_region *outer, const struct ktext_region *inner)
{
	return !outer->dying && inner->extent.end <= outer->extent.end && !inner->cache &&
	       (inner->mapped ? outer->cache : outer->flags & KTEXT_REGION_CONTAINER);
}

/* Ends whatever is in the way of @new, and returns the region that will hold it. */
static struct ktext_region *make_room(const struct ktext_region *new)
{
	struct ktext_region *parent, *stale;

	while ((parent = ktext_region_at(new->extent.start)) && !can_hold(parent, new))
		bury(parent);
	while ((stale = ktext_region_from(new->extent.start + 1)) &&
	       stale->extent.start < new->extent.end)
		bury(stale);
	return parent;
}

/* One that starts where others do is inside them, and so comes after. */
static bool starts_before(struct rb_node *a, const struct rb_node *b)
{
	return to_region(a)->extent.start < rb_entry(b, struct ktext_region, node)->extent.start;
}

struct ktext_region *ktext_region_add(const struct ktext_region *template, struct ktext_op *op,
				      const struct ktext_image *image)
{
	struct ktext_region *parent = make_room(template), *region = spare;

	if (region) {
		spare = region->parent;
	} else if (nr_touched < max_regions) {
		region = &pool[nr_touched++];
	} else {
		ktext_record_missed(1);
		ktext_records_sync();
		return NULL;
	}

	nr_used++;
	*region = *template;
	region->id = ++last_id;
	region->parent = parent;
	if (!region->code.end)
		region->code = region->extent;
	if (region->mapped && parent)
		region->flags |= KTEXT_REGION_CARVED;
	rb_add(&region->node, &tree, starts_before);

	if (op)
		ktext_op_publish(op);
	region->born = published ? ktext_records_tick() : 0;
	record(KTEXT_RECORD_BIRTH, region, op, image);
	return region;
}

void ktext_region_rewritten(struct ktext_region *region, struct ktext_op *op,
			    const struct ktext_image *image)
{
	ktext_op_publish(op);
	ktext_records_tick();
	record(KTEXT_RECORD_BIRTH, region, op, image);
}

void ktext_region_renamed(struct ktext_region *region)
{
	record(KTEXT_RECORD_NAME, region, NULL, NULL);
}

void ktext_regions_publish(void)
{
	lockdep_assert_held(&ktext_lock);
	published = true;
}

unsigned long ktext_mappings_generation(void)
{
	lockdep_assert_held(&ktext_lock);
	return generation;
}

struct ktext_usage ktext_regions_usage(void)
{
	return (struct ktext_usage){ nr_used, max_regions };
}

int __init ktext_regions_init(void)
{
	if (max_regions < MIN_REGIONS || max_regions > MAX_REGIONS) {
		pr_err("max_regions=%u is out of range: give %u to %u\n", max_regions, MIN_REGIONS,
		       MAX_REGIONS);
		return -EINVAL;
	}
	pool = vmalloc(array_size(max_regions, sizeof(*pool)));
	return pool ? 0 : -ENOMEM;
}

void ktext_regions_exit(void)
{
	vfree(pool);
}
