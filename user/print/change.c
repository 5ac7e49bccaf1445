// SPDX-License-Identifier: GPL-2.0
/* Prints one change: its place, and the instructions before and after it. */
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "model/fields.h"
#include "print/change.h"
#include "print/code.h"

struct instructions {
	char old[INSN_TEXT_SIZE];
	char new[INSN_TEXT_SIZE];
};

/* The length of the instructions that start in the first @len of @size bytes, or 0. */
static size_t whole_length(const struct arch *arch, uint64_t addr, const uint8_t *bytes, size_t len,
			   size_t size)
{
	size_t done = 0;

	while (done < len) {
		struct insn insn = arch->decode(addr + done, bytes + done, size - done);

		if (insn.kind == INSN_INVALID)
			return 0;
		done += insn.len;
	}
	return done;
}

/*
 * Formats the old or the new bytes of @change. A kprobe's breakpoint may replace only the
 * start of an instruction, whose rest is then taken from the text after the change.
 */
static int format_side(const struct selection *selection, uint64_t seq, const struct change *change,
		       const uint8_t *side, char *out)
{
	const struct arch *arch = selection->map->arch;
	uint8_t bytes[CHANGE_SITE_MAX + INSN_MAX_LEN];
	size_t len = change->len, known;
	struct excerpt after;
	int err = 0;

	memcpy(bytes, side, len);
	if (!selection->following && !whole_length(arch, change->addr, bytes, len, len)) {
		excerpt_init(&after, change->addr + len, INSN_MAX_LEN, false);
		err = replay_fetch_text(selection->replay, seq, &after);
		known = err ? 0 : text_known(&after, 0, INSN_MAX_LEN);
		memcpy(bytes + len, after.bytes, known);
		excerpt_free(&after);
		len = whole_length(arch, change->addr, bytes, len, len + known) ?: len;
	}
	code_format_all(out, selection->map, seq, change->addr, bytes, len);
	return err;
}

static int change_json(const struct batch *batch, const struct change *change,
		       const struct location *location, const struct instructions *text)
{
	char symbol[LOCATION_TEXT_MAX];
	struct fields fields;
	struct json json;

	change_fields(&fields, batch->op, batch->time_ns, change, location_text(location, symbol),
		      location->module);
	json_begin(&json, "change");
	fields_json(&json, &fields);
	json_string(&json, "old_insn", text ? text->old : NULL);
	json_string(&json, "new_insn", text ? text->new : NULL);
	return json_end(&json);
}

static void put_colored(const char *before, enum color which, const char *text)
{
	fputs_unlocked(before, stdout);
	color_set(which);
	text_put(stdout, text);
	color_set(COLOR_RESET);
}

static int change_line(const struct change *change, const struct location *location,
		       const struct instructions *text)
{
	location_put_indented(location);
	if (text) {
		put_colored(":  ", COLOR_RED, text->old);
		put_colored("  ->  ", COLOR_GREEN, text->new);
	} else {
		printf(":  %u byte%s written", change->len, text_plural(change->len));
		if (change->flags & CHANGE_UNFINISHED)
			printf(", as the crash left it");
		else if (change->flags & KTEXT_CHANGE_DORMANT)
			printf(", not yet executable");
	}
	putchar_unlocked('\n');
	return stdout_check();
}

int change_format(const struct selection *selection, const struct batch *batch,
		  const struct change *change, struct location *location, char *old, char *new)
{
	struct addrmap *map = selection->map;

	location_of_change(map, change->addr, change->len, batch->seq, location);
	if (location->symbol && location->addr < location->start) {
		code_format_pointer(old, map, batch->seq, change->old);
		code_format_pointer(new, map, batch->seq, change->new);
		return 1;
	}
	if (!change->len || change->len > CHANGE_SITE_MAX)
		return 0;
	return format_side(selection, batch->seq, change, change->old, old)	    ?:
		       format_side(selection, batch->seq, change, change->new, new) ?:
										      1;
}

int change_print(const struct selection *selection, const struct batch *batch,
		 const struct change *change, bool json)
{
	struct instructions text;
	struct location location;
	int ret = change_format(selection, batch, change, &location, text.old, text.new);

	if (ret < 0)
		return ret;
	return json ? change_json(batch, change, &location, ret ? &text : NULL) :
		      change_line(change, &location, ret ? &text : NULL);
}
