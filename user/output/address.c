// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "output/address.h"
#include "output/code.h"
#include "output/names.h"
#include "output/stdout.h"
#include "output/text.h"

static void frame_json(struct json *json, const struct frame *frame)
{
	json_object_begin(json, "frame");
	json_string(json, "base", frame_base_name(frame->base));
	json_int(json, "offset", frame->offset);
	if (frame->fp_saved)
		json_int(json, "fp_offset", frame->fp_offset);
	else
		json_null(json, "fp_offset");
	json_string(json, "method", frame_phase_name(frame->phase));
	json_object_end(json);
}

static int print_json(const struct answer *answer)
{
	const struct region *region = answer->place.region;
	char text[PLACE_TEXT_MAX];
	struct json json;

	json_begin(&json, "address");
	place_json(&json, &answer->place);
	json_string(&json, "kind", region ? kind_name(region->kind) : NULL);
	json_uint(&json, "region", region ? region->id : UNKNOWN);
	json_uint(&json, "time_ns", answer->time_ns);
	json_string(&json, "build_id", answer->file.build_id);
	json_string(&json, "section", answer->file.section);
	json_addr(&json, "file_addr", answer->file.addr);
	json_string(&json, "file", answer->source);
	json_uint(&json, "line", answer->source ? answer->line : UNKNOWN);
	json_addr(&json, "origin", answer->origin.addr ?: UNKNOWN);
	json_string(&json, "origin_symbol", place_text(&answer->origin, text));
	if (answer->has_frame)
		frame_json(&json, &answer->frame);
	else
		json_null(&json, "frame");
	json_bool(&json, "certain", answer->certain);
	return json_end(&json);
}

static void put_field(const char *label, const char *value)
{
	fputs(label, stdout);
	text_put(stdout, value);
}

static void put_frame(const struct frame *frame)
{
	const char *base = frame_base_name(frame->base);

	printf("  frame=%s ra=%s%+d", frame_phase_name(frame->phase), base, frame->offset);
	if (frame->fp_saved)
		printf(" fp=%s%+d", base, frame->fp_offset);
	else
		fputs(" fp=%rbp", stdout);
}

static int print_text(const struct answer *answer)
{
	const struct region *region = answer->place.region;

	printf("0x%016" PRIx64 "  ", answer->place.addr);
	place_put(stdout, &answer->place);
	if (region)
		put_field("  kind=", kind_name(region->kind));
	if (answer->file.build_id)
		put_field(" build_id=", answer->file.build_id);
	if (answer->file.addr != UNKNOWN) {
		if (answer->place.module)
			put_field(" section=", answer->file.section);
		printf(" file_addr=0x%" PRIx64, answer->file.addr);
	}
	if (answer->source) {
		put_field("  ", answer->source);
		printf(":%u", answer->line);
	}
	if (answer->origin.addr) {
		printf("  origin=0x%016" PRIx64 " ", answer->origin.addr);
		place_put(stdout, &answer->origin);
	}
	if (answer->has_frame)
		put_frame(&answer->frame);
	fputs(answer->certain ? "\n" : "  (uncertain)\n", stdout);
	return stdout_check();
}

int answer_print(const struct answer *answer, bool json)
{
	return json ? print_json(answer) : print_text(answer);
}
