// SPDX-License-Identifier: GPL-2.0
/* Finds the operations and changes at one symbol, module or range of addresses. */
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
	/* Without either, these are addresses, or offsets in the symbol that @first names. */
	struct addr_spec first;
	uint64_t last;
	bool is_in_vmlinux; /* a search has found those addresses there */
	void *ops, *doubtful_ops; /* tsearch() trees of struct id_group */
};

struct search {
	struct scope *scope;
	struct addrmap *map;
	struct span_set ranges; /* where the scope may be; if empty, anywhere */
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
	*problem = addr_parse(copy, &scope.first);
	if (!*problem)
		*problem = addr_parse(dash ? dash + 1 : copy, &last);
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

static void forget_ops(struct scope *scope)
{
	tdestroy(scope->ops, free);
	tdestroy(scope->doubtful_ops, free);
	scope->ops = scope->doubtful_ops = NULL;
}

void scope_free(struct scope *scope)
{
	if (scope)
		forget_ops(scope);
	free(scope);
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
		return region_in_module(addrmap_owner(map, change->addr, seq), scope->module);
	if (!location_of_change(map, change->addr, change->len, seq, &location) ||
	    !location.symbol || !symbol_matches(scope->glob ?: scope->first.name, location.symbol))
		return false;
	return scope->glob || ((!scope->first.module[0] ||
				region_in_module(location.region, scope->first.module)) &&
			       overlaps(scope, change->addr - location.start, change->len));
}

static bool may_be_inner(const struct scope *scope)
{
	if (scope->module)
		return !strcmp(scope->module, "bpf") || !strncmp(scope->module, "__builtin__", 11);
	return may_name_inner_region(scope->glob ?: scope->first.name);
}

bool scope_may_have_filters(const struct scope *scope)
{
	return is_numeric(scope) ? !scope->is_in_vmlinux : may_be_inner(scope);
}

/* Whether the scope may lie in @region under a name that the history does not have. */
static bool may_hide(const struct scope *scope, struct addrmap *map, const struct region *region)
{
	if (!region || is_numeric(scope))
		return false;
	if (region->flags & KTEXT_REGION_UNTRACKED)
		return region->kind == KTEXT_REGION_OTHER || may_be_inner(scope);
	return !scope->module && addrmap_lacks_symbols(map, region);
}

static struct id_group *group_of(void *const *ops, uint64_t id)
{
	uint64_t number = id / GROUP_SIZE;
	struct id_group **node = tfind(&number, ops, compare_u64_at);

	return node ? *node : NULL;
}

static bool has_op(void *const *ops, uint64_t id)
{
	const struct id_group *group = group_of(ops, id);

	return group && isset(group->bits, id % GROUP_SIZE);
}

bool scope_has_op(const struct scope *scope, uint64_t id)
{
	return has_op(&scope->ops, id);
}

bool scope_may_have_op(const struct scope *scope, uint64_t id)
{
	return has_op(&scope->doubtful_ops, id);
}

static void add_op(void **ops, uint64_t id)
{
	struct id_group *group = group_of(ops, id);

	if (id == UNKNOWN)
		return;
	if (!group) {
		group = xcalloc(1, sizeof(*group));
		group->number = id / GROUP_SIZE;
		xcheck(tsearch(group, ops, compare_u64_at));
	}
	setbit(group->bits, id % GROUP_SIZE);
}

static void note_region(struct scope *scope, const struct region *region)
{
	bool there;

	if (is_numeric(scope))
		there = overlaps(scope, region->addr, region->size);
	else if (scope->module)
		there = region_in_module(region, scope->module);
	else
		there = scope->glob && region->name && region->kind != KTEXT_REGION_MODULE &&
			symbol_matches(scope->glob, region->name);
	if (region->kind == KTEXT_REGION_VMLINUX && region_holds(region, scope->first.offset) &&
	    region_holds(region, scope->last))
		scope->is_in_vmlinux = true;
	if (there) {
		add_op(&scope->ops, region->born_op);
		add_op(&scope->ops, region->died_op);
	}
	/* The last of the untracked code is wiped when its marker has gone already. */
	if ((region->flags & KTEXT_REGION_UNTRACKED) && may_be_inner(scope))
		add_op(&scope->doubtful_ops, region->died_op);
}

static void add_range(struct span_set *ranges, uint64_t addr, uint64_t size)
{
	span_set_add(ranges, (struct span){ addr, addr + size - 1 });
}

static int add_symbol(void *arg, const struct location *location)
{
	struct search *search = arg;
	uint32_t prefix = search->map->arch->prefix_size;

	add_range(&search->ranges, location->start - prefix, prefix + (location->size ?: 1));
	return 0;
}

static int search_batch(const struct batch *batch, void *arg)
{
	struct search *search = arg;
	const struct span_set *ranges = &search->ranges;

	if (scope_has_op(search->scope, batch->op))
		return 0;
	for (size_t i = 0; i < batch->nr; i++) {
		const struct change *change = &batch->changes[i];
		size_t at = bisect(n, ranges->nr, ranges->items[n].last < change->addr);

		if (ranges->nr &&
		    (at == ranges->nr || change->addr + change->len <= ranges->items[at].first))
			continue;
		if (scope_has_change(search->scope, search->map, change, batch->seq)) {
			add_op(&search->scope->ops, batch->op);
			break;
		}
		if (may_hide(search->scope, search->map,
			     addrmap_owner(search->map, change->addr, batch->seq)))
			add_op(&search->scope->doubtful_ops, batch->op);
	}
	return 0;
}

static int search_ranges(struct search *search, struct store *store, struct span *extent)
{
	struct store_filter near = STORE_FILTER_ALL;
	struct span_set *ranges = &search->ranges;
	int err = 0;

	span_set_merge(ranges);
	near.addr = (struct span){ ranges->items[0].first, ranges->items[ranges->nr - 1].last };
	*extent = near.addr;
	if (ranges->nr > SEARCHES_MAX)
		return store_batches(store, &near, search_batch, search);
	for (size_t i = 0; i < ranges->nr && !err; i++) {
		near.addr = ranges->items[i];
		err = store_batches(store, &near, search_batch, search);
	}
	return err;
}

static struct window window_of(const struct scope *scope)
{
	if (is_numeric(scope))
		return (struct window){ { scope->first.offset, scope->last }, SPAN_ALL, SPAN_ALL };
	return may_be_inner(scope) ? WINDOW_ALL : WINDOW_NONE;
}

int scope_search(struct scope *scope, struct replay *replay, struct span *extent)
{
	const char *name = scope->glob ?: scope->module ?: scope->first.name;
	struct search search = { .scope = scope, .map = replay->map };
	int err = replay_want(replay, window_of(scope));
	struct addrmap *map = replay->map;
	const struct region *region;

	if (err)
		return err;
	for_each_region(region, &map->regions) {
		note_region(scope, region);
		if (scope->module && region_in_module(region, scope->module) && region->size)
			add_range(&search.ranges, region->addr, region->size);
	}
	if (is_numeric(scope))
		span_set_add(&search.ranges, (struct span){ scope->first.offset, scope->last });
	else if (!scope->module)
		err = location_each_matching(map, name, ANY_POSITION, add_symbol, &search);
	if (err >= 0 && !search.ranges.nr && !map->error)
		msg_warn("no %s in this history matches '%s'", scope->module ? "module" : "symbol",
			 name);

	for_each_region(region, &map->regions)
		if (region->size && may_hide(scope, map, region))
			add_range(&search.ranges, region->addr, region->size);
	if (err >= 0 && search.ranges.nr)
		err = search_ranges(&search, replay->store, extent);
	free(search.ranges.items);
	return err < 0 ? err : map->error;
}

int scope_search_ops(struct scope *scope, struct replay *replay, struct span ids)
{
	struct search search = { .scope = scope, .map = replay->map };
	struct store_filter filter = STORE_FILTER_ALL;

	forget_ops(scope);
	for (size_t i = 0; i < replay->nr_recent; i++)
		note_region(scope, replay->recent[i]);
	filter.op = ids;
	return store_batches(replay->store, &filter, search_batch, &search);
}
