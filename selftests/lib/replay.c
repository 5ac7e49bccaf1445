// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "replay.h"
#include "system.h"

#define BASE 0xffffffff80000000ULL
#define SPAN (0 - BASE)
#define PAGE 4096
#define INT3 0xcc
#define FAULTS_PRINTED 10

enum {
	UNMAPPED,
	KNOWN
};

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
		const uint8_t *copy = replay->bytes + (addr - BASE);

		len = PAGE - addr % PAGE < size ? PAGE - addr % PAGE : size;
		if (replay->pages[(addr - BASE) / PAGE] == UNMAPPED)
			fault(replay, addr, "no record says that this page is executable");
		else if (memcmp(copy, bytes, len))
			for (size_t i = 0; i < len; i++)
				if (copy[i] != bytes[i])
					fault(replay, addr + i, what);
	}
}

static void mark(struct replay *replay, uint64_t addr, size_t size, int state)
{
	memset(replay->pages + (addr - BASE) / PAGE, state, (size + PAGE - 1) / PAGE);
}

static void apply(struct replay *replay, const struct edit *edit)
{
	uint8_t *copy = replay->bytes + (edit->addr - BASE);

	if (edit->addr < BASE || (!edit->old && !edit->new)) {
		fault(replay, edit->addr, "an edit has no bytes, or lies outside kernel text");
	} else if (edit->type == KTEXT_RECORD_BIRTH) {
		memcpy(copy, edit->new, edit->size);
		mark(replay, edit->addr, edit->size, KNOWN);
	} else if (edit->type == KTEXT_RECORD_DEATH) {
		compare(replay, edit->addr, edit->old, edit->size, "a region's last bytes differ");
		if (edit->flags & KTEXT_REGION_CARVED)
			memset(copy, INT3, edit->size);
		else
			mark(replay, edit->addr, edit->size, UNMAPPED);
	} else if (!(edit->flags & KTEXT_CHANGE_DORMANT)) {
		compare(replay, edit->addr, edit->old, edit->size, "a change's old bytes differ");
		memcpy(copy, edit->new, edit->size);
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

	*replay = (struct replay){ .pages = calloc(SPAN / PAGE, 1) };
	replay->bytes = mmap(NULL, SPAN, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (!replay->pages || replay->bytes == MAP_FAILED)
		return -ENOMEM;
	log->images = true;
	err = copy_at_rest(log, &text);
	for (size_t i = 0; !err && i < text.count; i++) {
		const struct text_range *range = &text.ranges[i];

		memcpy(replay->bytes + (range->addr - BASE), range->bytes, range->size);
		mark(replay, range->addr, range->size, KNOWN);
	}
	replay->applied = log->edit_count;
	text_free(&text);
	return err;
}

/* A page that the records leave executable must be in @text, whose ranges are in order. */
static void find_missing_deaths(struct replay *replay, const struct text *text)
{
	const struct text_range *range = text->ranges, *end = range + text->count;

	for (uint8_t *page = replay->pages;
	     (page = memchr(page, KNOWN, replay->pages + SPAN / PAGE - page)); page++) {
		uint64_t addr = BASE + (page - replay->pages) * PAGE;

		while (range < end && range->addr + range->size <= addr)
			range++;
		if (range == end || range->addr > addr)
			fault(replay, addr, "no record says that this page has gone");
	}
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
	munmap(replay->bytes, SPAN);
	free(replay->pages);
}
