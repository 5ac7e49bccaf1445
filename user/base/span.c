// SPDX-License-Identifier: GPL-2.0
/* Sets of spans. */
#include "base/alloc.h"
#include "base/span.h"

int compare_u64_at(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

int compare_ids(const void *a, const void *b)
{
	return compare_u64_at(*(void *const *)a, *(void *const *)b);
}

void span_set_merge(struct span_set *set)
{
	struct span *kept = set->items;

	if (!set->nr)
		return;
	qsort(set->items, set->nr, sizeof(*set->items), compare_u64_at);
	for (const struct span *next = kept + 1; next < set->items + set->nr; next++) {
		if (next->first <= kept->last || next->first - kept->last == 1)
			kept->last = MAX(kept->last, next->last);
		else
			*++kept = *next;
	}
	set->nr = kept - set->items + 1;
}

void span_set_add(struct span_set *set, struct span span)
{
	if (set->nr == set->room) {
		span_set_merge(set);
		set->room = MAX(set->room, 2 * set->nr + 1024);
		set->items = xreallocarray(set->items, set->room, sizeof(span));
	}
	set->items[set->nr++] = span;
}

bool span_set_covers(const struct span_set *set, struct span span)
{
	size_t at = bisect(i, set->nr, set->items[i].last < span.last);

	return at < set->nr && set->items[at].first <= span.first;
}
