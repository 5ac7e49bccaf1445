// SPDX-License-Identifier: GPL-2.0
/* Looks for a subject among all that the kernel has a name for, and else for a name that is close. */
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "model/table.h"
#include "select/selection.h"
#include "symbols/location.h"

struct search {
	const char *glob;
	const char *event; /* what follows "system:", as perf and tracefs spell a tracepoint */
	bool found;
	char *close;
	size_t distance;
};

static void consider(struct search *search, const char *name)
{
	struct suggestion best = {};

	if (!name || search->found)
		return;
	search->found = symbol_matches(search->glob, name);
	if (search->event && name_matches(search->event, name))
		best.text = search->event;
	else
		text_suggest(&best, search->glob, strlen(search->glob), name);
	if (best.text && (!search->close || best.distance < search->distance)) {
		free(search->close);
		search->close = xstrdup(best.text);
		search->distance = best.distance;
	}
}

/* A tracepoint and a static call go by their symbols without these. */
static const char *subject_of(const char *symbol)
{
	const char *name = text_after(symbol, "__tracepoint_") ?: text_after(symbol, "__SCK__");

	return name ?: symbol;
}

static int consider_entries(const struct table *table, void *arg)
{
	const struct ktext_name *entry = NULL;
	struct search *search = arg;

	while (!search->found && (entry = table_next(table, entry))) {
		uint8_t type = entry->entry.type;

		if (type == KTEXT_ENTRY_TEXT || type == KTEXT_ENTRY_DATA ||
		    type == KTEXT_ENTRY_LABEL)
			consider(search, subject_of(entry->name));
	}
	return search->found;
}

static int consider_op(const struct op *op, void *search)
{
	consider(search, op_name(op));
	consider(search, op->owner);
	return ((struct search *)search)->found;
}

static int search_kernel(struct search *search, struct store *store)
{
	static const char *const words[] = {
		"seccomp",	  "socket_filter", "classic_filter", "bpf_image",
		"bpf_prog_pack",  "lock_prefixes", "call_thunks",    "its_thunks",
		"untracked_code", "tlb_flush",
	};
	const struct region_set *regions = store_some_regions(store, WINDOW_NONE);
	struct span_set objects = {};
	const struct region *region;
	int ret = 0;

	if (!regions)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		consider(search, words[i]);
	for_each_region(region, regions) {
		if (!region_is_inner(region))
			consider(search, region->name);
		if (region->object)
			span_set_add(&objects, (struct span){ region->object, region->object });
	}
	span_set_merge(&objects);
	for (size_t i = 0; i < objects.nr; i++) {
		for (uint64_t id = objects.items[i].first;
		     ret >= 0 && !search->found && span_has(objects.items[i], id); id++) {
			ret = store_tables(store, id, KTEXT_TABLE_SYMBOLS, consider_entries,
					   search);
			/* Only dynamic debug has labels, and they are "file:line". */
			if (!ret && strpbrk(search->glob, ":/*"))
				ret = store_tables(store, id, KTEXT_TABLE_SITES, consider_entries,
						   search);
		}
	}
	free(objects.items);
	return ret < 0 || search->found ? ret :
					  store_ops(store, &STORE_FILTER_ALL, consider_op, search);
}

static void hint_subject(const char *subject, struct store *store)
{
	/* In "program@function" only the function need exist yet, and an offset is part of no name. */
	const char *at = strrchr(subject, '@'), *name = at ? at + 1 : subject;
	char *glob = xasprintf("%.*s", (int)strcspn(name, "+"), name);
	struct search search = { glob, strrchr(glob, ':') };

	if (search.event)
		search.event++;
	search.found = !strcmp(glob, "struct_ops");
	if (search_kernel(&search, store) >= 0 && !search.found)
		msg_warn("nothing in this kernel is called '%s'%s%s%s", glob,
			 search.close ? ": did you mean '" : "", search.close ?: "",
			 search.close ? "'?" : "");
	free(search.close);
	free(glob);
}

void hint_subjects(const struct selection *selection)
{
	const struct filter *filter = selection->filter;
	struct store *store = NULL;

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];

		/* A list is also tried as one subject, which is not what was meant. */
		if (term->kind != TERM_SUBJECT || term->seen || term->scope ||
		    strchr(term->text, ','))
			continue;
		if (store_info(selection->store)->state == STORE_UNLOADED &&
		    store_feed(selection->store))
			return;
		/* One that follows the kernel has left out the regions, and must not skip ahead. */
		if (!store)
			store = store_feed(selection->store) ?
					store_open(NULL, LIVE_FROM_NOW | LIVE_QUIET) :
					selection->store;
		if (store)
			hint_subject(term->text, store);
	}
	if (store != selection->store)
		store_close(store);
}

bool hint_cpus(const struct selection *selection)
{
	if (!filter_lacks_cpus(selection->filter, store_info(selection->store)))
		return false;
	if (!filter_has(selection->filter, TERM_ISOLATED))
		msg_warn("none of those CPUs is online");
	else
		msg_warn(
			"no %sCPU is isolated: that takes isolcpus=, nohz_full= or a cpuset partition",
			filter_has(selection->filter, TERM_CPU) ? "such " : "");
	return true;
}
