// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the answers of "resolve". A profiler asks for millions of them, and stdio would
 * spend more on each than resolving does. So a line of text is put together in memory, as
 * the JSON writer does with its lines, and only a name that needs escaping goes through
 * stdio.
 */
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "model/event.h"
#include "print/code.h"
#include "print/resolution.h"

#define NAMES_MAX 8
#define FIXED_TEXT_MAX 512

struct line {
	char *at;
	char buf[NAMES_MAX * LOCATION_TEXT_MAX + FIXED_TEXT_MAX];
};

static void flush(struct line *line)
{
	fwrite_unlocked(line->buf, 1, line->at - line->buf, stdout);
	line->at = line->buf;
}

/* Adds one of the program's own words, which need no escaping. */
static inline void put(struct line *line, const char *word)
{
	line->at = mempcpy(line->at, word, strlen(word));
}

static void put_name(struct line *line, const char *name)
{
	size_t len = 0;

	while (name[len] >= ' ' && name[len] <= '~')
		len++;
	if (name[len] || len > LOCATION_TEXT_MAX) {
		flush(line);
		text_put(stdout, name);
	} else {
		line->at = mempcpy(line->at, name, len);
	}
}

static void put_offset(struct line *line, int64_t value)
{
	put(line, value < 0 ? "-" : "+");
	line->at = text_digits(line->at, value < 0 ? -value : value, 1);
}

static void put_hex(struct line *line, uint64_t value, int digits)
{
	line->at = text_hex_digits(stpcpy(line->at, "0x"), value, digits);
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
	if (answer->file.source) {
		put(line, "  ");
		put_name(line, answer->file.source);
		put(line, ":");
		line->at = text_digits(line->at, answer->file.line, 1);
	}
}

static void put_frame(struct line *line, const struct frame *frame)
{
	put(line, "  frame=");
	put(line, frame_phase_name(frame->phase));
	put(line, " ra=");
	put(line, frame->ra_register ?: frame_base_name(frame->base));
	if (!frame->ra_register)
		put_offset(line, frame->offset);
	if (frame->is_signed)
		put(line, ",signed");
	put(line, " fp=");
	put(line, frame->fp_register ?: frame_base_name(frame->base));
	if (!frame->fp_register)
		put_offset(line, frame->fp_offset);
}

static void put_was(struct line *line, const struct location *was)
{
	char number[TEXT_NUMBER_MAX];

	put(line, "  was ");
	flush(line);
	location_put(stdout, was);
	put(line, ", freed at ");
	put(line, text_time(number, was->region->died_ns));
	put(line, " by op ");
	put(line, text_number(number, was->region->died_op));
}

static const char *kind_of(const struct region *region)
{
	return region->flags & REGION_DATA ? "data" : kind_name(region->kind);
}

static void put_text(struct line *line, const struct answer *answer)
{
	put_location(line, &answer->location);
	if (answer->location.region) {
		put(line, "  kind=");
		put(line, kind_of(answer->location.region));
	} else if (answer->location.symbol) {
		put(line, "  (freed init text)");
	}
	put_file(line, answer);
	if (answer->origin.addr) {
		put(line, "  origin=");
		put_location(line, &answer->origin);
	}
	if (answer->has_frame)
		put_frame(line, &answer->frame);
	if (answer->was.region)
		put_was(line, &answer->was);
	put(line, answer->certain ? "\n" : "  (uncertain)\n");
}

static void frame_json(struct json *json, const struct frame *frame)
{
	json_object_begin(json, "frame");
	json_string(json, "base", frame_base_name(frame->base));
	if (frame->ra_register)
		json_null(json, "offset");
	else
		json_int(json, "offset", frame->offset);
	if (frame->fp_register)
		json_null(json, "fp_offset");
	else
		json_int(json, "fp_offset", frame->fp_offset);
	json_string(json, "method", frame_phase_name(frame->phase));
	json_string(json, "register", frame->ra_register);
	json_bool(json, "signed", frame->is_signed);
	json_object_end(json);
}

static void was_json(struct json *json, const struct location *was)
{
	char text[LOCATION_TEXT_MAX];

	json_object_begin(json, "was");
	json_string(json, "symbol", location_text(was, text));
	json_string(json, "module", was->module);
	json_uint(json, "died_ns", was->region->died_ns);
	json_uint(json, "op", was->region->died_op);
	json_string(json, "kind", kind_of(was->region));
	json_object_end(json);
}

static int answer_json(const struct answer *answer)
{
	const struct region *region = answer->location.region;
	char text[LOCATION_TEXT_MAX];
	struct json json;

	json_begin(&json, "address");
	/* All ones is an address that someone asked about, and not UNKNOWN. */
	*text_hex_digits(stpcpy(text, "0x"), answer->location.addr, 16) = '\0';
	json_string(&json, "addr", text);
	json_string(&json, "symbol", location_text(&answer->location, text));
	json_string(&json, "module", answer->location.module);
	json_string(&json, "kind", region ? kind_of(region) : NULL);
	json_uint(&json, "region", region && !(region->flags & REGION_DATA) ? region->id : UNKNOWN);
	json_uint(&json, "time_ns", answer->time_ns);
	json_string(&json, "build_id", answer->file.build_id);
	json_string(&json, "section", answer->file.section);
	json_addr(&json, "file_addr", answer->file.addr);
	json_string(&json, "file", answer->file.source);
	json_uint(&json, "line", answer->file.source ? answer->file.line : UNKNOWN);
	json_addr(&json, "origin", answer->origin.addr ?: UNKNOWN);
	json_string(&json, "origin_symbol", location_text(&answer->origin, text));
	if (answer->has_frame)
		frame_json(&json, &answer->frame);
	else
		json_null(&json, "frame");
	json_bool(&json, "certain", answer->certain);
	json_bool(&json, "vacant", location_is_vacant(&answer->location));
	if (answer->was.region)
		was_json(&json, &answer->was);
	else
		json_null(&json, "was");
	json_bool(&json, "return_address", answer->is_return);
	return json_end(&json);
}

int answer_print(const struct answer *answer, bool json)
{
	struct line line;

	if (json)
		return answer_json(answer);
	line.at = line.buf;
	put_text(&line, answer);
	flush(&line);
	return stdout_check();
}
