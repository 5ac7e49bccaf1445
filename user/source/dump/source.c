// SPDX-License-Identifier: GPL-2.0
/* The source that is a crash dump: finds the anchor, and serves what the module would have. */
#include <string.h>

#include "base/text.h"
#include "model/table.h"
#include "source/dump/state.h"
#include "source/machine.h"
#include "source/netlink/reply.h"

#define TEXT_MAX (1U << 20)
/* jiffies_64 lags the clock, and nothing happened after the crash, so it is safe to end late. */
#define END_TICKS 2

enum page {
	PAGE_NO_CODE,
	PAGE_CODE,
	PAGE_MISSING,
};

static struct dump *dump_of(struct source *source)
{
	return container_of(source, struct dump, source);
}

static uint64_t dump_now(struct source *source)
{
	return dump_of(source)->status.time_ns;
}

static int dump_regions(struct source *source, struct sink *sink, uint64_t *head)
{
	struct dump *dump = dump_of(source);
	int err = 0;

	*head = dump->status.head;
	for (size_t i = 0; err >= 0 && i < dump->regions.nr; i++)
		err = sink->region(sink, dump->regions.items[i]);
	return MIN(err, 0);
}

static int dump_attachments(struct source *source, struct sink *sink)
{
	struct dump *dump = dump_of(source);
	int err = 0;

	for (size_t i = 0; !err && i < dump->nr_attachments; i++)
		err = sink->attachment(sink, &dump->attachments[i]);
	return err;
}

/* Copies @size bytes within one page. */
static enum page read_code(struct dump *dump, uint64_t addr, uint8_t *to, size_t size)
{
	uint64_t entry;

	if (span_set_has(&dump->dying, addr))
		return PAGE_NO_CODE;
	if (!dump->memory->page_entry(dump->memory, addr, &entry))
		return PAGE_MISSING;
	if (!entry || (entry & dump->anchor.no_exec))
		return PAGE_NO_CODE;
	return dump->memory->read(dump->memory, addr, to, size) ? PAGE_CODE : PAGE_MISSING;
}

/* kdump always leaves out the first megabyte, and with it the code that starts a CPU. */
static bool is_ordinary_code(const struct dump *dump, uint64_t addr)
{
	const struct region *region;

	for_each_region(region, &dump->regions)
		if (region->kind != KTEXT_REGION_OTHER &&
		    addr - region->map_addr < region->map_size)
			return true;
	return false;
}

/* Makes @image the first run of pages in @range that are alike, and either code or missing. */
static void find_run(struct dump *dump, struct span range, struct image *image)
{
	enum page run = PAGE_NO_CODE;

	for (uint64_t at = range.first, size;
	     at <= range.last && image->size + KTEXT_ANCHOR_ALIGN <= TEXT_MAX; at += size) {
		enum page page;

		size = MIN(range.last - at + 1, KTEXT_ANCHOR_ALIGN - at % KTEXT_ANCHOR_ALIGN);
		page = read_code(dump, at, dump->text + image->size, size);
		if (page != run && run != PAGE_NO_CODE)
			break;
		run = page;
		image->addr = image->size ? image->addr : at;
		image->size += page == PAGE_NO_CODE ? 0 : size;
	}
	image->bytes = run == PAGE_MISSING ? NULL : dump->text;
	if (run == PAGE_MISSING && is_ordinary_code(dump, image->addr))
		dump->missing_text += image->size;
}

static int dump_text(struct source *source, uint64_t addr, uint32_t size, struct image *image)
{
	struct dump *dump = dump_of(source);
	const struct span_set *mapped = &dump->mapped;

	*image = (struct image){ IMAGE_SNAPSHOT, dump->status.head, .bytes = dump->text };
	for (size_t i = bisect(i, mapped->nr, mapped->items[i].last < addr);
	     i < mapped->nr && !image->size; i++) {
		struct span range = mapped->items[i];

		if (!span_clip(&range, addr, size))
			break;
		find_run(dump, range, image);
	}
	image->addr = image->size ? image->addr : addr;
	return 0;
}

/* The module's copy has the state of the time when it was made. */
static void refresh_site(struct dump *dump, struct ktext_site *site)
{
	bool is_key = site->entry.type == KTEXT_ENTRY_JUMP;
	uint64_t state = memory_number(dump->memory, site->key,
				       is_key ? sizeof(int32_t) : sizeof(uint64_t));

	if (!dump->memory->read(dump->memory, site->addr, site->bytes, site->len))
		site->len = 0;
	if (is_key)
		site->entry.flags = (site->entry.flags & ~KTEXT_SITE_ENABLED) |
				    (state && state != UNKNOWN ? KTEXT_SITE_ENABLED : 0);
	else if (state != UNKNOWN)
		site->target = state;
	if (!(site->entry.flags & KTEXT_SITE_INIT) &&
	    (state == UNKNOWN ||
	     dump_is_locked(dump, is_key ? dump->anchor.flipping : dump->anchor.retargeting)))
		site->entry.flags |= SITE_UNSURE;
}

static void put_symbol(struct bytes *table, uint64_t addr, const char *prefix,
		       const struct ktext_anchor_symbol *symbol)
{
	size_t size = roundup(sizeof(struct ktext_name) + strlen(prefix) + symbol->len + 1, 8);
	struct ktext_name *name = memset(bytes_extend(table, size), 0, size);

	name->entry.size = size;
	name->entry.type = symbol->text ? KTEXT_ENTRY_TEXT : KTEXT_ENTRY_DATA;
	name->addr = addr;
	memcpy(stpcpy(name->name, prefix), symbol->name, symbol->len);
}

/* Appends the symbols of a packed piece to @table. False if the piece makes no sense. */
static bool unpack_symbols(const char *piece, size_t size, struct bytes *table)
{
	uint64_t addr;

	if (size < sizeof(addr))
		return false;
	memcpy(&addr, piece, sizeof(addr));
	for (size_t at = sizeof(addr); at < size;) {
		const struct ktext_anchor_symbol *symbol = (const void *)(piece + at);

		if (size - at < sizeof(*symbol) || size - at - sizeof(*symbol) <= symbol->len ||
		    strnlen(symbol->name, symbol->len + 1) != symbol->len)
			return false;
		addr += symbol->step;
		if (symbol->padded)
			put_symbol(table, addr - KTEXT_ANCHOR_PADDING_SIZE,
				   KTEXT_ANCHOR_PADDING_PREFIX, symbol);
		put_symbol(table, addr, "", symbol);
		at += sizeof(*symbol) + symbol->len + 1;
	}
	return true;
}

/* Appends the entries of @piece to @table, if it is part of @which. False if it is damaged. */
static bool add_piece(struct dump *dump, const struct ktext_anchor_table *piece,
		      enum ktext_table which, struct bytes *table)
{
	char *packed;
	bool whole;

	if (piece->table == which)
		return dump->memory->read(dump->memory, piece->entries,
					  bytes_extend(table, piece->size), piece->size);
	if (piece->table != KTEXT_ANCHOR_PACKED_SYMBOLS || which != KTEXT_TABLE_SYMBOLS)
		return true;
	packed = memory_copy(dump->memory, piece->entries, piece->size);
	whole = packed && unpack_symbols(packed, piece->size, table);
	free(packed);
	return whole;
}

/* Part of a table would pass for all of it, so it is served whole or not at all. */
static int dump_table(struct source *source, uint64_t object, enum ktext_table which,
		      struct sink *sink)
{
	struct dump *dump = dump_of(source);
	struct bytes all = {};
	struct table table;
	bool whole = true;
	int err = 0;

	for (size_t i = 0; whole && i < dump->nr_tables; i++)
		if (dump->tables[i].object == object && dump->tables[i].size)
			whole = add_piece(dump, &dump->tables[i], which, &all);
	table = (struct table){ object, dump->status.head, all.data, all.size };
	if (all.size && whole && table_is_sound(&table)) {
		for (const void *entry = NULL; (entry = table_next(&table, entry));)
			if (entry_is_site(entry))
				refresh_site(dump, (struct ktext_site *)entry);
		err = sink->table(sink, &table);
	}
	free(all.data);
	return MIN(err, 0);
}

static int dump_read_log(struct source *source, struct log_tail *tail)
{
	return dump_log(dump_of(source)->memory, tail);
}

static void dump_close(struct source *source)
{
	struct dump *dump = dump_of(source);
	char size[TEXT_NUMBER_MAX];

	if (dump->missing_text)
		msg_warn("%s lacks %s of the kernel's code: %s", dump->memory->path,
			 text_size(size, dump->missing_text), dump->memory->why_absent);
	while (dump->nr_copies)
		free(dump->copies[--dump->nr_copies]);
	free(dump->copies);
	reply_free_status(&dump->status);
	free(dump->status_reply);
	free(dump->names);
	free(dump->old_anchor);
	free(dump->places);
	bytes_free(&dump->changes);
	bytes_free(&dump->sides);
	free(dump->last.data);
	free(dump->reply.data);
	record_free(&dump->scratch);
	region_set_filter(&dump->regions, NULL, NULL);
	free(dump->mapped.items);
	free(dump->dying.items);
	free(dump->attachments);
	free(dump->tables);
	free(dump->text);
	free(dump);
}

static const struct source_ops dump_ops = {
	.now = dump_now,
	.read = dump_ring_read,
	.image = dump_image,
	.regions = dump_regions,
	.attachments = dump_attachments,
	.text = dump_text,
	.table = dump_table,
	.log = dump_read_log,
	.close = dump_close,
};

static int find_anchor(struct memory *memory, struct ktext_anchor *anchor)
{
	struct span area = memory->module_area;
	bool unread = false;
	uint64_t entry;

	for (uint64_t at = area.first; at < area.last; at += KTEXT_ANCHOR_ALIGN) {
		if (!memory->page_entry(memory, at, &entry) ||
		    (entry && !memory->read(memory, at, anchor, sizeof(*anchor))))
			unread = true;
		else if (!entry || anchor->self != at ||
			 memcmp(anchor->magic, KTEXT_ANCHOR_MAGIC, sizeof(anchor->magic)) != 0)
			continue;
		else if (anchor->version > KTEXT_ANCHOR_VERSION)
			return msg_fail(
				-EINVAL,
				"%s is from a newer ktext module than this ktextctl knows: upgrade ktextctl",
				memory->path);
		else
			return 0;
	}
	if (unread)
		return msg_fail(-ENOENT,
				"%s has no history in the pages that it holds, and lacks some: %s",
				memory->path, memory->why_absent);
	return msg_fail(-ENOENT,
			"%s has no history: ktext 0.2 or later must be loaded before the crash",
			memory->path);
}

static int read_status(struct dump *dump)
{
	const struct ktext_anchor *anchor = &dump->anchor;
	struct module_status *status = &dump->status;
	uint64_t jiffies = memory_number(dump->memory, anchor->jiffies, sizeof(uint64_t)), since;
	struct reply reply;

	dump->status_reply = memory_copy(dump->memory, anchor->status, anchor->status_size);
	dump->names = memory_copy(dump->memory, anchor->names, sizeof(struct utsname));
	if (!dump->status_reply || !dump->names ||
	    reply_parse(dump->status_reply, anchor->status_size, &reply) ||
	    reply_status(&reply, status) ||
	    __builtin_mul_overflow(jiffies - anchor->status_jiffies + END_TICKS, anchor->tick_ns,
				   &since) ||
	    MAX(since, status->time_ns) > INT64_MAX / 2 || status->load_time_ns > status->time_ns)
		return -EBADMSG;
	dump->stamp = (struct clock_pair){ status->time_ns, status->log_ns };
	status->time_ns += since;
	status->blind = memory_number(dump->memory, anchor->blind, 1);
	return 0;
}

static int read_state(struct dump *dump)
{
	dump->storage = &dump_storage;
	if (dump->anchor.version == 1 && dump_convert_anchor1(dump))
		return -EBADMSG;
	if (read_status(dump))
		return -EBADMSG;
	return dump_ring_open(dump);
}

struct source *source_open_dump(struct memory *memory)
{
	struct dump *dump = xcalloc(1, sizeof(*dump));
	const struct module_status *status = &dump->status;
	struct store_info *info = &dump->source.info;
	int err = find_anchor(memory, &dump->anchor);

	dump->source.ops = &dump_ops;
	dump->memory = memory;
	if (!err && read_state(dump))
		err = msg_fail(
			-EBADMSG,
			"%s has ktext in it, but not its state: either the kernel overwrote that, or %s",
			memory->path, memory->why_absent);
	if (err) {
		dump_close(&dump->source);
		return NULL;
	}
	dump->text = xmalloc(TEXT_MAX);
	dump_read_regions(dump);
	dump_read_tables(dump);
	source_describe(&dump->source, status, dump->names);
	/* The clock may have been set since the load, which only the operations tell. */
	info->wall.offset_ns = (int64_t)(status->load_wall_ns - status->load_time_ns);
	info->stamp = dump->stamp;
	if (!dump_read_attachments(dump))
		info->holds |= STORE_UNSURE_ATTACHMENTS;
	dump->read_ns = status->load_time_ns;
	return &dump->source;
}
