// SPDX-License-Identifier: GPL-2.0
/*
 * Puts together what a history says of each attachment. That comes from records and from lists
 * of all attachments, and in several pieces for one that has many addresses.
 */
#include <search.h>

#include "base/alloc.h"
#include "store/store_private.h"

static struct attachment *find_or_add(struct store *store, const struct attachment *news)
{
	struct attachment **node = xcheck(tsearch(news, &store->attachments_by_id, compare_u64_at));
	struct attachment *known = *node;

	if (known != news)
		return known;
	known = xmemdup(news, sizeof(*news));
	known->target = xstrdup(news->target);
	known->module = xstrdup(news->module);
	known->task.comm = xstrdup(news->task.comm);
	known->handler = NULL;
	known->addrs = NULL;
	known->nr_addrs = known->first = 0;
	*array_push(store->attachments.items, store->attachments.nr) = *node = known;
	*array_push(store->present.items, store->present.nr) = known;
	return known;
}

static void merge(struct attachment *known, const struct attachment *news)
{
	uint64_t *addrs = (uint64_t *)known->addrs;

	/* A record that is read after a list may be older, but then the better name follows it. */
	free((char *)known->handler);
	known->handler = xstrdup(news->handler);
	known->program = news->program;
	known->settled_ns = news->settled_ns;
	known->leaving_ns = news->leaving_ns;
	if (news->until_ns != UNKNOWN) {
		known->until_ns = news->until_ns;
		known->flags = news->flags;
	}
	known->listed |= news->listed;
	if (news->first != known->nr_addrs)
		return;
	for (size_t i = 0; i < news->nr_addrs; i++)
		*array_push(addrs, known->nr_addrs) = news->addrs[i];
	known->addrs = addrs;
}

/* What the list lacks was gone by @ns. If its record is still to come, that will correct this. */
static void end_list(struct store *store, uint64_t ns)
{
	struct attachment_set *set = &store->present;

	if (ns == UNKNOWN)
		ns = store->info.end_ns;
	for (size_t i = 0; i < set->nr; i++) {
		struct attachment *known = set->items[i];

		if (!known->listed && known->until_ns == UNKNOWN) {
			known->until_ns = known->since_ns == UNKNOWN ? ns :
								       MAX(ns, known->since_ns);
			known->flags |= KTEXT_ATTACHED_WENT_UNSEEN;
		}
		known->listed = false;
	}
	array_keep(set->items, set->nr, i, set->items[i]->until_ns == UNKNOWN);
}

static void read_attachment(struct block *block, struct cursor *in, void *store)
{
	struct attachment news = {};
	struct arrays arrays = {};

	code_attachment(NULL, in, &news, &arrays);
	if (!in->bad && news.id)
		merge(find_or_add(store, &news), &news);
	else if (!in->bad)
		end_list(store, news.until_ns);
	arrays_free(&arrays);
}

const struct attachment_set *store_attachments(struct store *store)
{
	const struct block_list *list = &store->directory.lists[BLOCK_ATTACHMENTS];

	for (; store->attachment_blocks < list->nr; store->attachment_blocks++)
		if (block_read(&store->directory, list->blocks[store->attachment_blocks],
			       read_attachment, store))
			return NULL;
	array_sort(store->attachments.items, store->attachments.nr, compare_ids);
	return &store->attachments;
}

static void free_attachment(void *node)
{
	struct attachment *attachment = node;

	free((char *)attachment->target);
	free((char *)attachment->handler);
	free((char *)attachment->module);
	free((char *)attachment->task.comm);
	free((uint64_t *)attachment->addrs);
	free(attachment);
}

static bool keep_attachment(struct store *store, struct attachment *attachment, uint64_t ns)
{
	if (attachment->until_ns >= ns)
		return true;
	tdelete(attachment, &store->attachments_by_id, compare_u64_at);
	free_attachment(attachment);
	return false;
}

void attachments_forget(struct store *store, uint64_t ns)
{
	struct attachment_set *all = &store->attachments, *present = &store->present;

	array_keep(present->items, present->nr, i, present->items[i]->until_ns == UNKNOWN);
	array_keep(all->items, all->nr, i, keep_attachment(store, all->items[i], ns));
	directory_filter(&store->directory, BLOCK_ATTACHMENTS, 0, store->attachment_blocks, NULL,
			 NULL);
	store->attachment_blocks = 0;
}

void attachments_free(struct store *store)
{
	tdestroy(store->attachments_by_id, free_attachment);
	free(store->attachments.items);
	free(store->present.items);
}
