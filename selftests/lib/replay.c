// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "arch.h"
#include "replay.h"
#include "system.h"

#define PAGE 4096
#define INT3 0xcc
#define FAULTS_PRINTED 10

struct page {
	uint64_t addr;
	bool mapped;
	struct page *next;
	uint8_t bytes[PAGE];
};

static int compare_pages(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static struct page *page_at(struct replay *replay, uint64_t addr)
{
	uint64_t start = addr - addr % PAGE;
	struct page **found = tfind(&start, &replay->tree, compare_pages), *page;

	if (found)
		return *found;
	page = calloc(1, sizeof(*page));
	if (!page)
		abort();
	page->addr = start;
	page->next = replay->pages;
	replay->pages = page;
	if (!tsearch(page, &replay->tree, compare_pages))
		abort();
	return page;
}

static size_t within_page(uint64_t addr, size_t size)
{
	return PAGE - addr % PAGE < size ? PAGE - addr % PAGE : size;
}

static void fault(struct replay *replay, uint64_t addr, const char *what)
{
	if (!replay->faults++)
		replay->first_fault = addr;
	if (replay->faults <= FAULTS_PRINTED && !replay->quiet)
		fprintf(stderr, "# %#lx: %s\n", addr, what);
}

static void compare(struct replay *replay, uint64_t addr, const uint8_t *bytes, size_t size,
		    const char *what)
{
	for (size_t len; size; addr += len, bytes += len, size -= len) {
		const struct page *page = page_at(replay, addr);
		const uint8_t *copy = page->bytes + addr % PAGE;

		len = within_page(addr, size);
		if (!page->mapped)
			fault(replay, addr, "no record says that this page is executable");
		else if (memcmp(copy, bytes, len))
			for (size_t i = 0; i < len; i++)
				if (copy[i] != bytes[i])
					fault(replay, addr + i, what);
	}
}

/* With no @bytes, it fills them as the execmem cache does. */
static void set(struct replay *replay, uint64_t addr, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0, len; at < size; at += len) {
		uint8_t *copy = page_at(replay, addr + at)->bytes + (addr + at) % PAGE;

		len = within_page(addr + at, size - at);
		if (bytes)
			memcpy(copy, bytes + at, len);
		else
			memset(copy, INT3, len);
	}
}

static void mark(struct replay *replay, uint64_t addr, size_t size, bool mapped)
{
	for (size_t at = 0; at < size; at += PAGE)
		page_at(replay, addr + at)->mapped = mapped;
}

static void apply(struct replay *replay, const struct edit *edit)
{
	if (edit->addr < LOWEST_TEXT) {
		fault(replay, edit->addr, "an edit lies outside kernel text");
	} else if (!edit->old && !edit->new) {
		fault(replay, edit->addr, "an edit has no bytes");
	} else if (edit->type == KTEXT_RECORD_BIRTH) {
		set(replay, edit->addr, edit->new, edit->size);
		mark(replay, edit->addr, edit->size, true);
	} else if (edit->type == KTEXT_RECORD_DEATH) {
		compare(replay, edit->addr, edit->old, edit->size, "a region's last bytes differ");
		if (edit->flags & KTEXT_REGION_CARVED)
			set(replay, edit->addr, NULL, edit->size);
		else
			mark(replay, edit->addr, edit->size, false);
	} else if (!(edit->flags & KTEXT_CHANGE_DORMANT)) {
		compare(replay, edit->addr, edit->old, edit->size, "a change's old bytes differ");
		set(replay, edit->addr, edit->new, edit->size);
	}
}

/* A worker with nothing to do is idle or asleep. One that is at work runs or is blocked. */
static bool workers_rest(void)
{
	bool rest = true;
	glob_t tasks;

	if (glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &tasks))
		return false;
	for (size_t i = 0; rest && i < tasks.gl_pathc; i++) {
		char *stat = file_read(tasks.gl_pathv[i]);

		if (stat && strstr(stat, " (kworker/"))
			rest = !strchr("RD", strrchr(stat, ')')[2]);
		free(stat);
	}
	globfree(&tasks);
	return rest;
}

/*
 * Workers free code and flip keys late, so copy until a copy overlaps no record. The
 * execmem cache wipes freed text after the record of its death, and that makes no record.
 */
static int copy_at_rest(struct log *log, struct text *text)
{
	uint64_t cursor;
	int err;

	*text = (struct text){};
	do {
		text_free(text);
		err = log_complete(log);
		cursor = log->cursor;
		if (!err)
			err = wait_for(workers_rest());
		err = err ?: text_copy(text) ?: log_update(log);
	} while (!err && log->cursor != cursor);
	return err;
}

int replay_start(struct replay *replay, struct log *log)
{
	struct text text;
	int err;

	*replay = (struct replay){};
	log->images = true;
	err = copy_at_rest(log, &text);
	for (size_t i = 0; !err && i < text.count; i++) {
		const struct text_range *range = &text.ranges[i];

		set(replay, range->addr, range->bytes, range->size);
		mark(replay, range->addr, range->size, true);
	}
	replay->applied = log->edit_count;
	text_free(&text);
	return err;
}

static void find_missing_deaths(struct replay *replay, const struct text *text)
{
	for (const struct page *page = replay->pages; page; page = page->next)
		if (page->mapped && !text_at(text, page->addr, PAGE))
			fault(replay, page->addr, "no record says that this page has gone");
}

int replay_check(struct replay *replay, struct log *log)
{
	struct text text;
	int err = copy_at_rest(log, &text);

	replay->faults = 0;
	while (!err && replay->applied < log->edit_count)
		apply(replay, &log->edits[replay->applied++]);
	for (size_t i = 0; !err && i < text.count; i++)
		compare(replay, text.ranges[i].addr, text.ranges[i].bytes, text.ranges[i].size,
			"live text differs");
	if (!err)
		find_missing_deaths(replay, &text);
	text_free(&text);
	return err;
}

void replay_free(struct replay *replay)
{
	tdestroy(replay->tree, free);
}
