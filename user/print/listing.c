// SPDX-License-Identifier: GPL-2.0
/* Prints the operations that watch and query have selected, with their stacks and changes. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/stdout.h"
#include "base/text.h"
#include "print/code.h"
#include "print/listing.h"

/* A longer change is a body of code. Only its size is printed, and dis shows the rest. */
#define SITE_MAX 32

struct instructions {
	char old[INSN_TEXT_SIZE];
	char new[INSN_TEXT_SIZE];
};

static void print_location(const struct location *location)
{
	char symbol[LOCATION_TEXT_MAX];

	printf("    %s%016" PRIx64 "%s  ", color(COLOR_DIM), location->addr, color(COLOR_RESET));
	text_put(stdout, location_text(location, symbol) ?: "?");
	if (location->module)
		text_printf(stdout, " [%s]", location->module);
}

/* A call may be the last instruction of its function, and return past the end. */
static void find_caller(struct addrmap *map, const struct op *op, size_t i,
			struct location *location)
{
	location_find(map, op->stack[i] - 1, op->first_seq, location);
	location->addr = op->stack[i];
}

int listing_op(struct listing *listing, const struct op *op)
{
	struct location location;
	struct fields fields;
	struct json json;

	if (!listing->json) {
		op_print(&listing->table, op);
		for (size_t i = 0; listing->stack && i < op->nr_stack; i++) {
			find_caller(listing->map, op, i, &location);
			print_location(&location);
			putchar('\n');
		}
		return stdout_check();
	}

	json_begin(&json, "op");
	op_fields(&fields, op);
	fields_json(&json, &fields);
	if (listing->stack) {
		json_array_begin(&json, "stack");
		for (size_t i = 0; i < op->nr_stack; i++) {
			find_caller(listing->map, op, i, &location);
			json_object_begin(&json, NULL);
			location_json(&json, &location);
			json_object_end(&json);
		}
		json_array_end(&json);
	}
	return json_end(&json);
}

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
static int format_side(const struct listing *listing, uint64_t seq, const struct change *change,
		       const uint8_t *side, char *out)
{
	const struct arch *arch = addrmap_arch(listing->map);
	uint8_t bytes[SITE_MAX + INSN_MAX_LEN];
	size_t len = change->len, known;
	struct excerpt after;

	memcpy(bytes, side, len);
	if (listing->replay && !whole_length(arch, change->addr, bytes, len, len) &&
	    change->addr < UINT64_MAX - sizeof(bytes) &&
	    !excerpt_init(&after, change->addr + len, INSN_MAX_LEN, false)) {
		int err = replay_fetch_text(listing->replay, seq, &after);

		known = err ? 0 : text_known(&after, 0, INSN_MAX_LEN);
		memcpy(bytes + len, after.bytes, known);
		excerpt_free(&after);
		if (err)
			return err;
		len = whole_length(arch, change->addr, bytes, len, len + known) ?: len;
	}
	code_format_all(out, listing->map, seq, change->addr, bytes, len);
	return 0;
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

static int change_print(const struct change *change, const struct location *location,
			const struct instructions *text)
{
	print_location(location);
	if (text) {
		printf(":  %s", color(COLOR_RED));
		text_put(stdout, text->old);
		printf("%s  ->  %s", color(COLOR_RESET), color(COLOR_GREEN));
		text_put(stdout, text->new);
		printf("%s\n", color(COLOR_RESET));
	} else {
		printf(":  %u byte%s written%s\n", change->len, text_plural(change->len),
		       change->flags & KTEXT_CHANGE_DORMANT ? ", not yet executable" : "");
	}
	return stdout_check();
}

int listing_batch(struct listing *listing, const struct batch *batch)
{
	int err = 0;

	for (size_t i = 0; i < batch->nr && !err; i++) {
		const struct change *change = &batch->changes[i];
		struct instructions buffers, *text = NULL;
		struct location location;

		if (listing->only &&
		    !filter_matches_change(listing->only, listing->map, change, batch->seq))
			continue;
		if (change->len && change->len <= SITE_MAX) {
			text = &buffers;
			err = format_side(listing, batch->seq, change, change->old, text->old);
			if (!err)
				err = format_side(listing, batch->seq, change, change->new,
						  text->new);
			if (err)
				break;
		}
		location_find(listing->map, change->addr, batch->seq, &location);
		err = listing->json ? change_json(batch, change, &location, text) :
				      change_print(change, &location, text);
	}
	return err;
}

int listing_gap(struct listing *listing, const struct gap *gap)
{
	if (listing->json)
		return gap_json(gap);
	op_table_start(&listing->table);
	return gap_print(gap);
}

static int by_request(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return compare_u64(a->request, b->request) ?: compare_u64(a->index, b->index);
}

static int by_leader(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return compare_u64(a->leader, b->leader) ?: compare_u64(a->id, b->id);
}

void listing_arrange(const struct listing *listing, struct listed *ops, size_t nr)
{
	if (listing->json || nr < 2)
		return;
	for (size_t i = 0; i < nr; i++)
		ops[i].index = i;
	qsort(ops, nr, sizeof(*ops), by_request);
	for (size_t i = 0; i < nr; i++) {
		bool follows = i && ops[i].request != UNKNOWN &&
			       ops[i].request == ops[i - 1].request;

		ops[i].leader = follows ? ops[i - 1].leader : ops[i].index;
	}
	qsort(ops, nr, sizeof(*ops), by_leader);
}
