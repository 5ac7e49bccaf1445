// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/message.h"
#include "select/scope.h"
#include "symbols/addr_spec.h"

/* With more ranges than this, one pass over all that lies between them is cheaper. */
#define SEARCHES_MAX 8

/* Ids are dense, so a set of them is kept as bits for each run of this many. */
#define GROUP_SIZE 512

struct id_group {
	uint64_t number;
	uint8_t bits[GROUP_SIZE / CHAR_BIT];
};

struct scope {
	const char *glob;
	const char *module;
	/* Else these: addresses, or offsets in the symbol that @first names. */
	struct addr_spec first;
	uint64_t last;
	struct span extent;
	void *ops; /* a tsearch() tree of struct id_group */
};

struct search {
	struct scope *scope;
	struct addrmap *map;
	struct span *ranges;
	size_t nr, room;
};

struct scope *scope_symbol(const char *glob)
{
	return xmemdup(&(struct scope){ .glob = glob }, sizeof(struct scope));
}

struct scope *scope_module(const char *name)
{
	return xmemdup(&(struct scope){ .module = name }, sizeof(struct scope));
}

/* A module's name, in brackets, may hold a dash too. */
static char *find_dash(char *text)
{
	int depth = 0;

	for (; *text; text++) {
		depth += (*text == '[') - (*text == ']');
		if (*text == '-' && !depth)
			return text;
	}
	return NULL;
}

struct scope *scope_addr(const char *text, const char **problem)
{
	char *copy = xstrdup(text), *dash = find_dash(copy);
	struct scope scope = {};
	struct addr_spec last;

	if (dash)
		*dash = '\0';
	*problem = addr_parse(copy, &scope.first) ?: addr_parse(dash ? dash + 1 : copy, &last);
	free(copy);
	if (!*problem && strcmp(scope.first.name, last.name) != 0)
		*problem = "both ends must be numbers, or lie in one symbol";
	if (!*problem && last.offset < scope.first.offset)
		*problem = "it ends before it starts";
	if (*problem)
		return NULL;
	scope.last = last.offset;
	return xmemdup(&scope, sizeof(scope));
}

void scope_free(struct scope *scope)
{
	if (scope)
		scope_forget_ops(scope);
	free(scope);
}

static bool in_module(const char *name, const struct region *region)
{
	if (region && region->kind == KTEXT_REGION_VMLINUX)
		return !strcmp(name, "vmlinux");
	return region && region->kind == KTEXT_REGION_MODULE && region->name &&
	       module_name_equal(name, region->name);
}

static bool overlaps(const struct scope *scope, uint64_t first, uint64_t size)
{
	return size && first <= scope->last && first + (size - 1) >= scope->first.offset;
}

static bool is_numeric(const struct scope *scope)
{
	return !scope->glob && !scope->module && !scope->first.name[0];
}

bool scope_has_change(const struct scope *scope, struct addrmap *map, const struct change *change,
		      uint64_t seq)
{
	struct location location;

	if (is_numeric(scope))
		return overlaps(scope, change->addr, change->len);
	if (scope->module)
		return in_module(scope->module, addrmap_owner(map, change->addr, seq));
	if (!location_find(map, change->addr, seq, &location) || !location.symbol ||
	    !symbol_matches(scope->glob ?: scope->first.name, location.symbol))
		return false;
	return scope->glob ||
	       ((!scope->first.module[0] || in_module(scope->first.module, location.region)) &&
		overlaps(scope, change->addr - location.start, change->len));
}

static int compare_ids(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static struct id_group *group_of(const struct scope *scope, uint64_t id)
{
	uint64_t number = id / GROUP_SIZE;
	struct id_group **node = tfind(&number, &scope->ops, compare_ids);

	return node ? *node : NULL;
}

bool scope_has_op(const struct scope *scope, uint64_t id)
{
	const struct id_group *group = group_of(scope, id);

	return group && isset(group->bits, id % GROUP_SIZE);
}

static void add_op(struct scope *scope, uint64_t id)
{
	struct id_group *group = group_of(scope, id);

	if (id == UNKNOWN)
		return;
	if (!group) {
		group = xcalloc(1, sizeof(*group));
		group->number = id / GROUP_SIZE;
		xcheck(tsearch(group, &scope->ops, compare_ids));
	}
	setbit(group->bits, id % GROUP_SIZE);
}

void scope_forget_ops(struct scope *scope)
{
	tdestroy(scope->ops, free);
	scope->ops = NULL;
}

void scope_note_batch(struct scope *scope, struct addrmap *map, const struct batch *batch)
{
	if (scope_has_op(scope, batch->op))
		return;
	for (size_t i = 0; i < batch->nr; i++) {
		if (scope_has_change(scope, map, &batch->changes[i], batch->seq)) {
			add_op(scope, batch->op);
			return;
		}
	}
}

void scope_note_region(struct scope *scope, const struct region *region)
{
	bool there;

	if (is_numeric(scope))
		there = overlaps(scope, region->addr, region->size);
	else if (scope->module)
		there = in_module(scope->module, region);
	else
		there = scope->glob && region->name && region->kind != KTEXT_REGION_MODULE &&
			symbol_matches(scope->glob, region->name);
	if (there) {
		add_op(scope, region->born_op);
		add_op(scope, region->died_op);
	}
}

static void add_range(struct search *search, uint64_t first, uint64_t last)
{
	search->ranges = xgrow(search->ranges, &search->room, search->nr + 1, sizeof(struct span));
	search->ranges[search->nr++] = (struct span){ first, last };
}

static int add_symbol(void *arg, const struct location *location)
{
	add_range(arg, location->start,
		  location->start + (location->size ? location->size - 1 : 0));
	return 0;
}

/* Sorts the ranges and joins those that overlap, as the loads of one module may. */
static void merge_ranges(struct search *search)
{
	struct span *ranges = search->ranges;
	size_t nr = 1;

	qsort(ranges, search->nr, sizeof(*ranges), compare_ids);
	for (size_t i = 1; i < search->nr; i++) {
		if (ranges[i].first > ranges[nr - 1].last)
			ranges[nr++] = ranges[i];
		else if (ranges[i].last > ranges[nr - 1].last)
			ranges[nr - 1].last = ranges[i].last;
	}
	search->nr = nr;
}

static int compare_with_range(const void *key, const void *element)
{
	const struct change *change = key;
	const struct span *range = element;

	return change->addr > range->last ? 1 : -(change->addr + change->len <= range->first);
}

static int search_batch(const struct batch *batch, void *arg)
{
	struct search *search = arg;

	if (scope_has_op(search->scope, batch->op))
		return 0;
	for (size_t i = 0; i < batch->nr; i++) {
		const struct change *change = &batch->changes[i];

		if (bsearch(change, search->ranges, search->nr, sizeof(struct span),
			    compare_with_range) &&
		    scope_has_change(search->scope, search->map, change, batch->seq)) {
			add_op(search->scope, batch->op);
			break;
		}
	}
	return 0;
}

static int search_ranges(struct search *search, struct store *store)
{
	struct store_filter near = STORE_FILTER_ALL;
	int err = 0;

	merge_ranges(search);
	near.addr = (struct span){ search->ranges[0].first, search->ranges[search->nr - 1].last };
	search->scope->extent = near.addr;
	if (search->nr > SEARCHES_MAX)
		return store_batches(store, &near, search_batch, search);
	for (size_t i = 0; i < search->nr && !err; i++) {
		near.addr = search->ranges[i];
		err = store_batches(store, &near, search_batch, search);
	}
	return err;
}

int scope_search(struct scope *scope, struct store *store, struct addrmap *map)
{
	const char *name = scope->glob ?: scope->module ?: scope->first.name;
	struct search search = { .scope = scope, .map = map };
	const struct region *const *regions;
	size_t nr;
	int err = 0;

	regions = addrmap_regions(map, &nr);
	for (size_t i = 0; i < nr; i++) {
		const struct region *region = regions[i];

		scope_note_region(scope, region);
		if (scope->module && in_module(scope->module, region) && region->size)
			add_range(&search, region->addr, region->addr + region->size - 1);
	}
	if (is_numeric(scope))
		add_range(&search, scope->first.offset, scope->last);
	else if (!scope->module)
		err = location_each_matching(map, name, ANY_POSITION, add_symbol, &search);

	if (err >= 0 && search.nr)
		err = search_ranges(&search, store);
	else if (err >= 0 && !addrmap_error(map))
		msg_warn("no %s in this history matches '%s'", scope->module ? "module" : "symbol",
			 name);
	free(search.ranges);
	return err < 0 ? err : addrmap_error(map);
}

struct span scope_extent(const struct scope *scope)
{
	return scope->extent;
}
