/* SPDX-License-Identifier: GPL-2.0 */
/* The walk over a table's entries, each of which begins with a struct ktext_entry. */
#ifndef KTEXT_MODEL_TABLE_H
#define KTEXT_MODEL_TABLE_H

#include <string.h>

#include "model/event.h"

/*
 * Returns the entry after @prev, or the first one for NULL. Returns NULL at the end, and also at
 * an entry whose size is not sound.
 */
static inline const void *table_next(const struct table *table, const void *prev)
{
	const char *first = table->entries;
	const struct ktext_entry *entry = prev;
	size_t at = prev ? (const char *)prev - first + entry->size : 0;

	if (table->size - at < sizeof(*entry))
		return NULL;
	entry = (const void *)(first + at);
	return entry->size && !(entry->size % 8) && entry->size <= table->size - at ? entry : NULL;
}

static inline bool entry_is_site(const struct ktext_entry *entry)
{
	return entry->type >= KTEXT_ENTRY_JUMP && entry->type <= KTEXT_ENTRY_TRAMPOLINE;
}

/* Whether @entry holds all that its type calls for. One of an unknown type is only ever skipped. */
static inline bool entry_is_whole(const struct ktext_entry *entry)
{
	const struct ktext_site *site = (const void *)entry;
	const struct ktext_name *name = (const void *)entry;

	if (!entry->type || entry->type > KTEXT_ENTRY_MEMORY)
		return true;
	if (entry_is_site(entry))
		return entry->size >= sizeof(*site) && site->len <= sizeof(site->bytes);
	return entry->size > sizeof(*name) && memchr(name->name, 0, entry->size - sizeof(*name));
}

/* Whether table_next() reaches the table's end, over whole entries. All that a store gives do. */
static inline bool table_is_sound(const struct table *table)
{
	const struct ktext_entry *entry = NULL;
	size_t size = 0;

	while ((entry = table_next(table, entry)) && entry_is_whole(entry))
		size += entry->size;
	return size == table->size;
}

#endif
