// SPDX-License-Identifier: GPL-2.0
/*
 * The regions of executable memory that are alive, in a tree by address.
 *
 * A tap cannot allocate, so it takes a spare one. A task that has done so replaces it as it
 * leaves the kernel, and a worker does that for kernel threads. Filters, which any user can make,
 * have a limit and may not take the last spares. All else needs privilege and has no limit.
 *
 * Code that gets no region is "untracked". For as long as a container holds any, a marker with
 * the container's range is alive in the history, and so is in every list of regions.
 *
 * A container that is born for a filter is in the filters' lane too, or a user could flood the
 * main one with packs. The main lane must stand without the other, so it is told of such a
 * container again before it is told of anything inside.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "track/encoding.h"
#include "track/region.h"
#include "track/task.h"

#define MIN_REGIONS 64
#define MAX_REGIONS 1048576

/* Enough for every task that has a slot to make a filter, with a third left for all else. */
#define NR_SPARES 3072
#define NR_RESERVED 1024
/* So many may be taken, or given back, before the spares are seen to. */
#define SLACK 64
/* Untracked code that comes within this time of the last is part of the same burst. */
#define BURST_NS (10 * NSEC_PER_SEC)

static unsigned int max_regions = 131072;
module_param(max_regions, uint, 0444);
MODULE_PARM_DESC(max_regions,
		 "Seccomp and socket filters alive at once, from 64 to 1048576 (default 131072)");

static struct rb_root tree = RB_ROOT;
static DEFINE_HASHTABLE(by_origin, 8);
static struct ktext_region *spares; /* linked through their parent */
static unsigned int nr_spares, nr_used, nr_filters, nr_untracked;
static u64 last_untracked;
/* Stands for the container of a mapping, and never learns that what it holds has gone. */
static struct ktext_region module_area;
static unsigned long generation;
static unsigned int nr_stores;
static unsigned long stores_end; /* a store that fails is never said to be over */
static u64 last_id;
static bool published;

static void restock_for_threads(struct work_struct *work)
{
	ktext_regions_restock(0);
}

static DECLARE_DELAYED_WORK(restocking, restock_for_threads);

static void put_spare(struct ktext_region *region)
{
	region->parent = spares;
	spares = region;
	nr_spares++;
}

static struct ktext_region *take_spare(void)
{
	struct ktext_region *region = spares;

	spares = region->parent;
	nr_spares--;
	return region;
}

bool ktext_regions_restock(unsigned int extra)
{
	struct ktext_region *region;

	while (READ_ONCE(nr_spares) < NR_SPARES + extra) {
		region = ktext_memory_alloc_small(sizeof(*region));
		if (!region)
			return false;
		raw_spin_lock_irq(&ktext_lock);
		put_spare(region);
		raw_spin_unlock_irq(&ktext_lock);
	}
	while (READ_ONCE(nr_spares) > NR_SPARES + extra) {
		raw_spin_lock_irq(&ktext_lock);
		region = nr_spares > NR_SPARES + extra ? take_spare() : NULL;
		raw_spin_unlock_irq(&ktext_lock);
		kfree(region);
		ktext_yield();
	}
	return true;
}

/* A task that has used up spares replaces them itself, if it can. So does discovery. */
static void refill_region_pool(void)
{
	struct ktext_exit_work *work;

	if (!published || abs((int)nr_spares - NR_SPARES) <= SLACK)
		return;
	work = nr_spares < NR_SPARES ? ktext_exit_work() : NULL;
	if (work)
		work->restock = true;
	else
		ktext_queue_work(&restocking, 0);
}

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
	if (region->mapped && (type == KTEXT_RECORD_BIRTH || type == KTEXT_RECORD_DEATH))
		generation++;
	if (published)
		ktext_record_region(type, region, op, image);
}

const struct ktext_region *ktext_region_marker(const struct ktext_region *container)
{
	static struct ktext_region marker = { .name = "untracked_code" };

	container = container ?: &module_area;
	marker.flags = KTEXT_REGION_CONTAINER | KTEXT_REGION_UNTRACKED | container->marker_flags;
	marker.id = container->marker_id;
	marker.born = container->marker_born;
	marker.code = container->extent;
	marker.kind = container == &module_area ? KTEXT_REGION_OTHER : container->kind;
	/* A chunk of the execmem cache has no kind, and only BPF puts bare code there. */
	if (container->cache)
		marker.kind = KTEXT_REGION_BPF;
	return container->untracked ? &marker : NULL;
}

static void record_marker(enum ktext_record_type type, struct ktext_region *container,
			  struct ktext_op *op)
{
	if (published)
		ktext_record_region(type, ktext_region_marker(container), op, NULL);
}

static void add_untracked(struct ktext_region *container, bool is_filter)
{
	u64 now = ktext_records_tick();

	if (published && !nr_untracked && (!last_untracked || now - last_untracked > BURST_NS))
		ktext_record_missed_part(KTEXT_MISSED_REGIONS);
	last_untracked = now;
	nr_untracked++;
	if (!container->untracked++) {
		container->marker_id = ++last_id;
		container->marker_born = published ? ktext_records_tick() : 0;
		container->marker_flags = is_filter ? KTEXT_REGION_FILTER : 0;
		record_marker(KTEXT_RECORD_BIRTH, container, NULL);
	} else if (container->marker_flags && !is_filter) {
		container->marker_flags = 0;
		record_marker(KTEXT_RECORD_REPEAT, container, NULL);
	}
}

static void remove_untracked(struct ktext_region *container, unsigned int nr, struct ktext_op *op)
{
	if (nr && container->untracked == nr)
		record_marker(KTEXT_RECORD_DEATH, container, op);
	container->untracked -= nr;
	nr_untracked -= nr;
}

void ktext_region_untracked_dies(struct ktext_region *container, struct ktext_op *op)
{
	if (op)
		ktext_op_publish(op);
	remove_untracked(container, 1, op);
}

static void release(struct ktext_region *region)
{
	remove_untracked(region, region->untracked, NULL);
	rb_erase(&region->node, &tree);
	hash_del(&region->origin_link);
	nr_filters -= region->filter;
	nr_used--;
	put_spare(region);
	refill_region_pool();
}

/* Ends the regions inside @region. No tap saw them die, so their last bytes are not known. */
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

static void publish(struct ktext_op *op)
{
	if (!op)
		return;
	op->lingers = true;
	ktext_op_publish(op);
}

void ktext_region_remove(struct ktext_region *region, struct ktext_op *op,
			 const struct ktext_image *image)
{
	publish(op);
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

void ktext_region_promote(struct ktext_region *region)
{
	for (; region; region = region->parent) {
		if (!(region->flags & KTEXT_REGION_FILTER))
			continue;
		region->flags &= ~KTEXT_REGION_LANE;
		record(KTEXT_RECORD_REPEAT, region, NULL, NULL);
	}
}

/* One that starts where others do is inside them, and so comes after. */
static bool starts_before(struct rb_node *a, const struct rb_node *b)
{
	return to_region(a)->extent.start < rb_entry(b, struct ktext_region, node)->extent.start;
}

struct ktext_region *ktext_region_add(const struct ktext_region *template, struct ktext_op *op,
				      const struct ktext_image *image)
{
	struct ktext_region *parent = make_room(template), *region;
	bool filter = template->filter && !template->mapped;

	refill_region_pool();
	publish(op);
	if (!(template->flags & KTEXT_REGION_FILTER))
		ktext_region_promote(parent);
	if (filter ? nr_filters >= max_regions || nr_spares <= NR_RESERVED : !nr_spares) {
		add_untracked(parent && !template->mapped ? parent : &module_area,
			      filter && (template->flags & KTEXT_REGION_FILTER));
		return NULL;
	}

	region = take_spare();
	nr_used++;
	nr_filters += filter;
	*region = *template;
	region->filter = filter;
	if (region->origin)
		hash_add(by_origin, &region->origin_link, region->origin);
	region->id = ++last_id;
	region->parent = parent;
	if (!region->code.end)
		region->code = region->extent;
	if (region->mapped && parent)
		region->flags |= KTEXT_REGION_CARVED;
	rb_add(&region->node, &tree, starts_before);

	region->born = published ? ktext_records_tick() : 0;
	record(KTEXT_RECORD_BIRTH, region, op, image);
	return region;
}

void __init ktext_region_found(const struct ktext_region *template)
{
	raw_spin_lock_irq(&ktext_lock);
	ktext_region_add(template, NULL, NULL);
	raw_spin_unlock_irq(&ktext_lock);
}

struct ktext_region *ktext_region_serving(unsigned long origin)
{
	struct ktext_region *region, *first = NULL;

	hash_for_each_possible(by_origin, region, origin_link, origin)
		if (region->origin == origin &&
		    (!first || region->extent.start < first->extent.start))
			first = region;
	return first;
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
	if (nr_untracked)
		ktext_record_missed_part(KTEXT_MISSED_REGIONS);
}

unsigned long ktext_mappings_generation(void)
{
	lockdep_assert_held(&ktext_lock);
	if (time_after(jiffies, stores_end))
		nr_stores = 0;
	generation += !!nr_stores;
	return generation;
}

void ktext_mappings_unsettle(bool coming)
{
	lockdep_assert_held(&ktext_lock);
	generation++;
	if (coming) {
		nr_stores++;
		stores_end = jiffies + HZ;
	} else if (nr_stores) {
		nr_stores--;
	}
}

bool __init ktext_region_copy_next(struct ktext_region *copy)
{
	const struct ktext_region *region;

	ktext_yield();
	raw_spin_lock_irq(&ktext_lock);
	region = ktext_region_from(copy->extent.end);
	if (region)
		*copy = *region;
	raw_spin_unlock_irq(&ktext_lock);
	return region;
}

struct ktext_usage ktext_regions_usage(void)
{
	return (struct ktext_usage){ nr_used, max_regions };
}

unsigned int ktext_regions_untracked(void)
{
	return nr_untracked;
}

#define AT(member) .member = offsetof(struct ktext_region, member)

void __init ktext_regions_describe(struct ktext_anchor_regions *regions)
{
	*regions = (struct ktext_anchor_regions){
		.root = (unsigned long)&tree.rb_node,
		.count = (unsigned long)&nr_used,
		.module_area = (unsigned long)&module_area,
		.size = sizeof(struct ktext_region),
		.left = offsetof(struct ktext_region, node.rb_left),
		.right = offsetof(struct ktext_region, node.rb_right),
		AT(node),
		AT(id),
		AT(object),
		AT(origin),
		AT(born),
		AT(marker_id),
		AT(marker_born),
		AT(extent),
		AT(code),
		AT(kind),
		AT(flags),
		AT(untracked),
		AT(mapped),
		AT(cache),
		AT(dying),
		AT(name),
	};
}

int __init ktext_regions_init(void)
{
	if (max_regions < MIN_REGIONS || max_regions > MAX_REGIONS) {
		pr_err("max_regions=%u is out of range: give %u to %u\n", max_regions, MIN_REGIONS,
		       MAX_REGIONS);
		return -EINVAL;
	}
	module_area.extent = ktext_arch_module_area();
	if (ktext_regions_restock(0))
		return 0;
	pr_err("no memory to spare for regions: free some\n");
	return -ENOMEM;
}

void ktext_regions_exit(void)
{
	struct ktext_region *region, *next;

	cancel_delayed_work_sync(&restocking);
	rbtree_postorder_for_each_entry_safe(region, next, &tree, node)
		put_spare(region);
	while (spares) {
		kfree(take_spare());
		ktext_yield();
	}
}
