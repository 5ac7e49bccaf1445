// SPDX-License-Identifier: GPL-2.0
/*
 * A profiler asks for millions of these lines, and stdio would spend more on each
 * than resolving does. So a line is put together in memory, and only a name that
 * needs escaping goes through the usual writers.
 */
#include <string.h>

#include "base/stdout.h"
#include "base/text.h"
#include "model/names.h"
#include "print/code.h"
#include "print/resolution.h"

#define NAMES_MAX 8
#define FIXED_TEXT_MAX 512

struct line {
	bool json;
	char *at;
	char buf[NAMES_MAX * LOCATION_TEXT_MAX + FIXED_TEXT_MAX];
};

static void flush(struct line *line)
{
	fwrite_unlocked(line->buf, 1, line->at - line->buf, stdout);
	line->at = line->buf;
}

/* For the program's own words. */
static inline void put(struct line *line, const char *word)
{
	line->at = mempcpy(line->at, word, strlen(word));
}

static void put_name(struct line *line, const char *name)
{
	struct json json = { .out = stdout };
	size_t len = 0;

	while (name && name[len] >= ' ' && name[len] <= '~' && name[len] != '"' &&
	       name[len] != '\\')
		len++;
	if (!name) {
		put(line, line->json ? "null" : "-");
	} else if (name[len] || len > LOCATION_TEXT_MAX) {
		flush(line);
		if (line->json)
			json_string(&json, NULL, name);
		else
			text_put(stdout, name);
	} else {
		put(line, line->json ? "\"" : "");
		line->at = mempcpy(line->at, name, len);
		put(line, line->json ? "\"" : "");
	}
}

static void put_uint(struct line *line, uint64_t value)
{
	if (value == UNKNOWN)
		put(line, "null");
	else
		line->at = text_digits(line->at, value, 1);
}

static void put_offset(struct line *line, int64_t value)
{
	put(line, value < 0 ? "-" : line->json ? "" : "+");
	put_uint(line, value < 0 ? -value : value);
}

static void put_hex(struct line *line, uint64_t value, int digits)
{
	char *first = stpcpy(line->at, "0x");

	line->at = first + digits;
	for (; digits--; value >>= 4)
		first[digits] = "0123456789abcdef"[value & 15];
}

static void put_json_addr(struct line *line, uint64_t addr)
{
	if (addr == UNKNOWN) {
		put(line, "null");
		return;
	}
	put(line, "\"");
	put_hex(line, addr, 16);
	put(line, "\"");
}

static void put_json_frame(struct line *line, const struct frame *frame)
{
	put(line, "{\"base\":");
	put_name(line, frame_base_name(frame->base));
	put(line, ",\"offset\":");
	put_offset(line, frame->offset);
	put(line, ",\"fp_offset\":");
	if (!frame->fp_register)
		put_offset(line, frame->fp_offset);
	else
		put(line, "null");
	put(line, ",\"method\":");
	put_name(line, frame_phase_name(frame->phase));
	put(line, "}");
}

static void put_json(struct line *line, const struct answer *answer)
{
	const struct region *region = answer->location.region;
	char text[LOCATION_TEXT_MAX];

	put(line, "{\"type\":\"address\",\"addr\":\"");
	put_hex(line, answer->location.addr, 16);
	put(line, "\",\"symbol\":");
	put_name(line, location_text(&answer->location, text));
	put(line, ",\"module\":");
	put_name(line, answer->location.module);
	put(line, ",\"kind\":");
	put_name(line, region ? kind_name(region->kind) : NULL);
	put(line, ",\"region\":");
	put_uint(line, region ? region->id : UNKNOWN);
	put(line, ",\"time_ns\":");
	put_uint(line, answer->time_ns);
	put(line, ",\"build_id\":");
	put_name(line, answer->file.build_id);
	put(line, ",\"section\":");
	put_name(line, answer->file.section);
	put(line, ",\"file_addr\":");
	put_json_addr(line, answer->file.addr);
	put(line, ",\"file\":");
	put_name(line, answer->source);
	put(line, ",\"line\":");
	put_uint(line, answer->source ? answer->line : UNKNOWN);
	put(line, ",\"origin\":");
	put_json_addr(line, answer->origin.addr ?: UNKNOWN);
	put(line, ",\"origin_symbol\":");
	put_name(line, location_text(&answer->origin, text));
	put(line, ",\"frame\":");
	if (answer->has_frame)
		put_json_frame(line, &answer->frame);
	else
		put(line, "null");
	put(line, answer->certain ? ",\"certain\":true}\n" : ",\"certain\":false}\n");
}

static void put_location(struct line *line, const struct location *location)
{
	char text[LOCATION_TEXT_MAX];

	put_hex(line, location->addr, 16);
	put(line, "  ");
	if (location->module || !location_text(location, text)) {
		flush(line);
		location_put(stdout, location);
	} else {
		put_name(line, text);
	}
}

static void put_file(struct line *line, const struct answer *answer)
{
	const struct file_location *file = &answer->file;

	if (file->build_id) {
		put(line, " build_id=");
		put_name(line, file->build_id);
	}
	if (file->section && answer->location.module) {
		put(line, " section=");
		put_name(line, file->section);
	}
	if (file->addr != UNKNOWN) {
		put(line, " file_addr=");
		put_hex(line, file->addr, (67 - __builtin_clzll(file->addr | 1)) / 4);
	}
	if (answer->source) {
		put(line, "  ");
		put_name(line, answer->source);
		put(line, ":");
		put_uint(line, answer->line);
	}
}

static void put_frame(struct line *line, const struct frame *frame)
{
	put(line, "  frame=");
	put(line, frame_phase_name(frame->phase));
	put(line, " ra=");
	put(line, frame_base_name(frame->base));
	put_offset(line, frame->offset);
	put(line, " fp=");
	put(line, frame->fp_register ?: frame_base_name(frame->base));
	if (!frame->fp_register)
		put_offset(line, frame->fp_offset);
}

static void put_text(struct line *line, const struct answer *answer)
{
	put_location(line, &answer->location);
	if (answer->location.region) {
		put(line, "  kind=");
		put(line, kind_name(answer->location.region->kind));
	}
	put_file(line, answer);
	if (answer->origin.addr) {
		put(line, "  origin=");
		put_location(line, &answer->origin);
	}
	if (answer->has_frame)
		put_frame(line, &answer->frame);
	put(line, answer->certain ? "\n" : "  (uncertain)\n");
}

int answer_print(const struct answer *answer, bool json)
{
	struct line line;

	line.json = json;
	line.at = line.buf;
	if (json)
		put_json(&line, answer);
	else
		put_text(&line, answer);
	flush(&line);
	return stdout_check();
}
