// SPDX-License-Identifier: GPL-2.0
/* Reads the module's regions, attachments and tables out of a dump, by the anchor's offsets. */
#include <string.h>

#include "source/dump/state.h"

/* The module's own limit, and room for all that is no filter. */
#define ITEMS_MAX (1U << 21)
#define TREE_DEPTH_MAX 128
/* An id that no region of the module's has. */
#define DOUBT_ID (1ULL << 62)

/* A copy of one of the module's structures. */
struct structure {
	const char *data;
	size_t size;
};

static bool fetch(struct dump *dump, uint64_t addr, size_t size, struct structure *item)
{
	void *copy = memory_copy(dump->memory, addr, size);

	if (copy)
		*array_push(dump->copies, dump->nr_copies) = copy;
	*item = (struct structure){ copy, size };
	return copy;
}

static uint64_t number(struct structure item, size_t offset, size_t size)
{
	uint64_t value = 0;

	if (offset + size <= item.size)
		memcpy(&value, item.data + offset, size);
	return value;
}

static const char *string(struct structure item, size_t offset)
{
	return offset < item.size && item.data[offset] ? item.data + offset : NULL;
}

static size_t items_max(const struct dump *dump, size_t size)
{
	return MIN(ITEMS_MAX, dump->memory->limit / MAX(size, 64));
}

static void add_marker(struct dump *dump, uint64_t id, uint32_t kind, uint64_t start, uint64_t end,
		       uint64_t born_ns)
{
	struct region marker = REGION_WITH_ID(id);

	marker.kind = kind;
	marker.flags = KTEXT_REGION_CONTAINER | KTEXT_REGION_UNTRACKED;
	marker.addr = start;
	marker.size = MIN(end - start, UINT32_MAX);
	marker.name = "untracked_code";
	marker.born_ns = born_ns ?: UNKNOWN;
	region_set_merge(&dump->regions, &marker, 0);
}

static bool add_region(struct dump *dump, struct structure item, bool in_tree)
{
	const struct ktext_anchor_regions *at = &dump->anchor.regions;
	uint64_t start = number(item, at->extent, 8), end = number(item, at->extent + 8, 8);
	uint64_t code = number(item, at->code, 8), code_end = number(item, at->code + 8, 8);
	struct region region = REGION_WITH_ID(number(item, at->id, 8));
	bool mapped = number(item, at->mapped, 1);

	if (start >= end ||
	    (in_tree && (end - start > UINT32_MAX || !region.id || region.id >= DOUBT_ID ||
			 code > code_end || code_end - code > UINT32_MAX)))
		return false;
	region.kind = in_tree ? number(item, at->kind, 4) : KTEXT_REGION_OTHER;
	region.flags = number(item, at->flags, 4);
	region.addr = code;
	region.size = code_end - code;
	region.map_addr = mapped ? start : 0;
	region.map_size = mapped ? end - start : 0;
	region.name = string(item, at->name);
	region.object = number(item, at->object, 8);
	region.origin = number(item, at->origin, 8);
	region.born_ns = number(item, at->born, 8) ?: UNKNOWN;

	if (number(item, at->dying, 1)) {
		span_set_add(&dump->dying, (struct span){ start, end - 1 });
	} else if (in_tree) {
		region_set_merge(&dump->regions, &region, 0);
		if (mapped)
			span_set_add(&dump->mapped, (struct span){ start, end - 1 });
	}
	if (number(item, at->untracked, 4) && number(item, at->marker_id, 8))
		add_marker(dump, number(item, at->marker_id, 8),
			   number(item, at->cache, 1) ? KTEXT_REGION_BPF : region.kind, start, end,
			   number(item, at->marker_born, 8));
	return true;
}

/* Returns whether the tree at @node is whole, and counts its regions down from *@left. */
static bool walk_tree(struct dump *dump, uint64_t node, int depth, uint64_t *left)
{
	const struct ktext_anchor_regions *at = &dump->anchor.regions;
	struct structure item;
	bool whole;

	if (!node)
		return true;
	if (!*left || depth == TREE_DEPTH_MAX || !fetch(dump, node - at->node, at->size, &item))
		return false;
	--*left;
	whole = walk_tree(dump, number(item, at->left, 8), depth + 1, left);
	whole &= add_region(dump, item, true);
	return walk_tree(dump, number(item, at->right, 8), depth + 1, left) && whole;
}

void dump_read_regions(struct dump *dump)
{
	const struct ktext_anchor_regions *at = &dump->anchor.regions;
	uint64_t count = memory_number(dump->memory, at->count, sizeof(uint32_t));
	uint64_t most = items_max(dump, at->size), left = most;
	struct span area = dump->memory->module_area;
	struct structure item;
	bool whole = walk_tree(dump, memory_number(dump->memory, at->root, 8), 0, &left);

	whole &= fetch(dump, at->module_area, at->size, &item) && add_region(dump, item, false);
	/* The crash came as the tree was being changed, or the dump lacks some of it. */
	if (!whole || most - left != count) {
		msg_warn(
			"%s lacks part of the list of code, so some addresses may have an owner that is not known",
			dump->memory->path);
		add_marker(dump, DOUBT_ID, KTEXT_REGION_OTHER, area.first, area.last, 0);
	}
	span_set_merge(&dump->mapped);
	span_set_merge(&dump->dying);
}

static bool add_attachment(struct dump *dump, struct structure item, uint64_t *room)
{
	const struct ktext_anchor_attachments *at = &dump->anchor.attachments;
	uint64_t nr = number(item, at->nr_addrs, 4);
	struct attachment attachment = {
		.id = number(item, at->id, 8),
		.kind = number(item, at->kind, 4),
		.flags = number(item, at->flags, 4),
		.target = string(item, at->target),
		.handler = string(item, at->handler),
		.module = string(item, at->module),
		.since_ns = number(item, at->since, 8) ?: UNKNOWN,
		.until_ns = UNKNOWN,
		.op = number(item, at->op, 8) ?: UNKNOWN,
		.task = { number(item, at->pid, 4), string(item, at->comm) },
		.nr_addrs = nr,
		.count = nr,
		.listed = true,
	};
	struct structure addrs = {};

	if (!attachment.id || nr > *room ||
	    (nr && !fetch(dump, number(item, at->addrs, 8), nr * sizeof(uint64_t), &addrs)))
		return false;
	*room -= nr;
	if (at->state) {
		attachment.function = number(item, at->state, 8);
		attachment.program = number(item, at->state + 8, 8);
		attachment.settled_ns = number(item, at->state + 16, 8);
		attachment.leaving_ns = number(item, at->state + 24, 8);
	}
	attachment.addrs = (const uint64_t *)addrs.data;
	*array_push(dump->attachments, dump->nr_attachments) = attachment;
	return true;
}

bool dump_read_attachments(struct dump *dump)
{
	const struct ktext_anchor_attachments *at = &dump->anchor.attachments;
	uint64_t link = memory_number(dump->memory, at->list, 8), room = dump->memory->limit / 64;
	struct structure item;

	for (size_t left = items_max(dump, at->size); link != at->list;
	     link = number(item, at->link, 8))
		if (!left-- || !fetch(dump, link - at->link, at->size, &item) ||
		    !add_attachment(dump, item, &room))
			return false;
	return true;
}

void dump_read_tables(struct dump *dump)
{
	uint64_t link = memory_number(dump->memory, dump->anchor.tables, 8),
		 room = dump->memory->limit;
	struct {
		uint64_t next, previous;
		struct ktext_anchor_table table;
	} item;

	for (; link != dump->anchor.tables; link = item.next) {
		if (!dump->memory->read(dump->memory, link, &item, sizeof(item)) ||
		    item.table.size + sizeof(item) > room) {
			/* What follows may be more of the last one. */
			struct ktext_anchor_table last = dump->nr_tables ?
								 dump->tables[dump->nr_tables - 1] :
								 (struct ktext_anchor_table){};

			array_keep(dump->tables, dump->nr_tables, i,
				   dump->tables[i].object != last.object ||
					   dump->tables[i].table != last.table);
			return;
		}
		room -= item.table.size + sizeof(item);
		*array_push(dump->tables, dump->nr_tables) = item.table;
	}
}
