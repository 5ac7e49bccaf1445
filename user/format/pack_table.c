// SPDX-License-Identifier: GPL-2.0
/* Table entries. Names go apart from numbers, as each then compresses better. */
#include <string.h>

#include "format/pack.h"
#include "model/table.h"

#define ENTRY_ALIGN 8

/* The table that entries of @type belong to, or -1. */
static int table_of(uint64_t type)
{
	switch (type) {
	case KTEXT_ENTRY_TEXT:
	case KTEXT_ENTRY_DATA:
		return KTEXT_TABLE_SYMBOLS;
	case KTEXT_ENTRY_SECTION:
	case KTEXT_ENTRY_BUILD_ID:
	case KTEXT_ENTRY_FACT:
	case KTEXT_ENTRY_MEMORY:
		return KTEXT_TABLE_LAYOUT;
	case KTEXT_ENTRY_LABEL:
	case KTEXT_ENTRY_JUMP:
	case KTEXT_ENTRY_CALL:
	case KTEXT_ENTRY_TRAMPOLINE:
		return KTEXT_TABLE_SITES;
	default:
		return -1;
	}
}

/* The numbers of the entry before, which the next are relative to. */
struct previous {
	uint64_t addr, key;
};

static void pack_name(struct bytes *out, struct bytes *names, struct previous *previous,
		      const struct ktext_name *name)
{
	put_number(out, zigzag(name->addr - previous->addr));
	put_number(out, name->len);
	put_raw(names, name->name, strlen(name->name) + 1);
	/* Most symbols start where the one before ends. */
	previous->addr = name->addr + name->len;
}

static void pack_site(struct bytes *out, struct previous *previous, const struct ktext_site *site)
{
	put_number(out, zigzag(site->addr - previous->addr));
	put_number(out, site->count << 4 | site->len);
	put_number(out, zigzag(site->key - previous->key));
	put_number(out,
		   zigzag(site->target - (site->entry.type == KTEXT_ENTRY_JUMP ? site->addr : 0)));
	put_raw(out, site->bytes, site->len);
	previous->addr = site->addr;
	previous->key = site->key;
}

void pack_table(struct bytes *out, const struct table *table, const void **last,
		enum ktext_table which, size_t limit)
{
	struct bytes numbers = {}, names = {};
	struct previous previous = {};

	while (numbers.size + names.size < limit && (*last = table_next(table, *last))) {
		const struct ktext_entry *entry = *last;

		if (table_of(entry->type) != (int)which)
			continue;
		put_number(&numbers, (uint64_t)entry->flags << 4 | entry->type);
		if (entry_is_site(entry))
			pack_site(&numbers, &previous, *last);
		else
			pack_name(&numbers, &names, &previous, *last);
	}
	out->size = 0;
	if (numbers.size) {
		put_number(out, names.size);
		put_raw(out, names.data, names.size);
		put_raw(out, numbers.data, numbers.size);
	}
	bytes_free(&numbers);
	bytes_free(&names);
}

static void unpack_name(struct cursor *in, struct cursor *names, struct previous *previous,
			struct ktext_entry entry, struct bytes *out)
{
	const uint8_t *end = memchr(names->at, 0, names->end - names->at);
	size_t len = end ? end - names->at : 0;
	size_t size = (sizeof(struct ktext_name) + len + ENTRY_ALIGN) & ~(ENTRY_ALIGN - 1UL);
	struct ktext_name *name;

	if (!end || size > UINT16_MAX) {
		cursor_fail(in);
		return;
	}
	name = bytes_reserve(out, size);
	out->size += size;
	memset(out->data + out->size - ENTRY_ALIGN, 0, ENTRY_ALIGN);
	name->entry = entry;
	name->entry.size = size;
	name->addr = previous->addr + unzigzag(get_number(in));
	name->len = get_at_most(in, UINT32_MAX);
	memcpy(name->name, names->at, len);
	names->at = end + 1;
	previous->addr = name->addr + name->len;
}

static void unpack_site(struct cursor *in, struct previous *previous, struct ktext_entry entry,
			struct bytes *out)
{
	struct ktext_site site = { .entry = entry };
	const void *bytes;
	uint64_t both;

	site.entry.size = sizeof(site);
	site.addr = previous->addr + unzigzag(get_number(in));
	both = get_at_most(in, UINT16_MAX << 4 | 0xf);
	site.len = MIN(both & 0xf, sizeof(site.bytes));
	site.count = both >> 4;
	site.key = previous->key + unzigzag(get_number(in));
	site.target = unzigzag(get_number(in)) + (entry.type == KTEXT_ENTRY_JUMP ? site.addr : 0);
	bytes = get_raw(in, site.len);
	if (bytes)
		memcpy(site.bytes, bytes, site.len);
	put_raw(out, &site, sizeof(site));
	previous->addr = site.addr;
	previous->key = site.key;
}

void unpack_table(struct cursor *in, enum ktext_table which, struct bytes *out)
{
	uint64_t size = get_number(in);
	const uint8_t *text = get_raw(in, size);
	struct previous previous = {};
	struct cursor names;

	if (!text)
		return;
	names = CURSOR(text, size);
	while (in->at < in->end) {
		uint64_t head = get_at_most(in, 0xfff);
		struct ktext_entry entry = { .type = head & 0xf, .flags = head >> 4 };

		if (table_of(entry.type) != (int)which)
			cursor_fail(in);
		else if (entry_is_site(&entry))
			unpack_site(in, &previous, entry, out);
		else
			unpack_name(in, &names, &previous, entry, out);
	}
}
