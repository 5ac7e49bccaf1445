// SPDX-License-Identifier: GPL-2.0
/* Prints instructions, locations and regions in the same way for every command. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "model/event.h"
#include "model/fields.h"
#include "print/code.h"

struct namer {
	struct addrmap *map;
	uint64_t seq;
};

/*
 * Names data, which lies in no region. Only vmlinux is searched, to spare loading every
 * module's symbols.
 */
static void find_data(struct addrmap *map, struct location *location)
{
	struct symtab *tab = addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_SYMBOLS);
	const struct symbol *symbol = symtab_at(tab, location->addr);

	if (symbol && !symbol->text && symbol->addr == location->addr) {
		location->symbol = symbol->name;
		location->start = symbol->addr;
	}
}

static bool name_target(void *ctx, uint64_t addr, char *buf, size_t size)
{
	const struct namer *namer = ctx;
	struct location location;

	if (!location_find(namer->map, addr, namer->seq, &location))
		find_data(namer->map, &location);
	return location_name(&location, buf, size);
}

void code_format_all(char out[INSN_TEXT_SIZE], struct addrmap *map, uint64_t seq, uint64_t addr,
		     const uint8_t *bytes, size_t size)
{
	struct namer namer = { map, seq };

	arch_format_all(map->arch, out, addr, bytes, size, name_target, &namer);
}

void code_format_pointer(char out[INSN_TEXT_SIZE], struct addrmap *map, uint64_t seq,
			 const uint8_t *bytes)
{
	struct namer namer = { map, seq };
	int len = sprintf(out, ".quad ");

	if (!name_target(&namer, load64(bytes), out + len, INSN_TEXT_SIZE - len))
		sprintf(out + len, "0x%" PRIx64, load64(bytes));
}

void code_format(char out[INSN_TEXT_SIZE], struct addrmap *map, uint64_t seq,
		 const struct excerpt *text, size_t start, size_t end)
{
	const uint8_t *bytes = text->bytes + start;
	struct insn first = map->arch->decode(text->addr + start, bytes, end - start);

	if (first.kind == INSN_JUMP || first.kind == INSN_TRAP || first.kind == INSN_RETURN)
		end = start + first.len;
	code_format_all(out, map, seq, text->addr + start, bytes, end - start);
}

void location_put(FILE *out, const struct location *location)
{
	char text[LOCATION_TEXT_MAX];

	if (location_text(location, text)) {
		text_put(out, text);
	} else if (!location->region) {
		fputs("-", out);
	} else if (location->region->flags & KTEXT_REGION_CONTAINER) {
		text_printf(out, "(no known code in %s)", location->region->name ?: "a container");
	} else {
		fprintf(out, "(%s)", kind_name(location->region->kind));
		if (location->addr > location->start)
			fprintf(out, "+0x%" PRIx64, location->addr - location->start);
	}
	if (location->module) {
		fputs(" [", out);
		text_put(out, location->module);
		fputs("]", out);
	}
}

void location_put_indented(const struct location *location)
{
	char text[LOCATION_TEXT_MAX];

	fputs_unlocked("    ", stdout);
	color_set(COLOR_DIM);
	fwrite_unlocked(text, 1, text_hex_digits(text, location->addr, 16) - text, stdout);
	color_set(COLOR_RESET);
	fputs_unlocked("  ", stdout);
	text_put(stdout, location_text(location, text) ?: "?");
	if (location->module) {
		fputs_unlocked(" [", stdout);
		text_put(stdout, location->module);
		putchar_unlocked(']');
	}
}

void function_heading_print(const struct location *location, uint64_t *last)
{
	struct location start = *location;

	if (*last == location->start)
		return;
	*last = location->start;
	start.addr = location->start;
	color_set(COLOR_BOLD);
	location_put(stdout, &start);
	printf(":%s\n", color(COLOR_RESET));
}

void location_json(struct json *json, const struct location *location)
{
	char text[LOCATION_TEXT_MAX];

	json_addr(json, "addr", location->addr);
	json_string(json, "symbol", location_text(location, text));
	json_string(json, "module", location->module);
}

void attachment_put_state(const struct attachment *attachment, uint64_t ns)
{
	enum attachment_state state = attachment_state(attachment, ns);

	if (state == ATTACHMENT_DANGLING)
		printf("  %s(dangling: its handler has been freed)%s", color(COLOR_RED),
		       color(COLOR_RESET));
	else if (state == ATTACHMENT_IN_TRANSITION)
		printf("  %s(in transition)%s", color(COLOR_YELLOW), color(COLOR_RESET));
}

int op_mark_put(struct store *store, uint64_t id)
{
	struct op op;
	int ret;

	if (id == UNKNOWN) {
		fputs("op ?", stdout);
		return 0;
	}
	printf("op %" PRIu64, id);
	ret = store_op(store, id, &op);
	if (ret <= 0)
		return ret;
	text_printf(stdout, " %s %s%s%s", cause_name(op.cause), op.subject ?: "",
		    op.subject ? " " : "", action_name(op.action));
	return 0;
}

int unknown_bytes_print(const struct location *location, size_t size, bool as_json)
{
	struct json json;

	if (as_json) {
		json_begin(&json, "unknown_bytes");
		location_json(&json, location);
		json_uint(&json, "size", size);
		return json_end(&json);
	}
	printf("  %s0x%016" PRIx64 "  %zu unknown byte%s at ", color(COLOR_YELLOW), location->addr,
	       size, text_plural(size));
	location_put(stdout, location);
	printf("%s\n", color(COLOR_RESET));
	return stdout_check();
}

int gap_print(const struct gap *gap, bool as_json)
{
	struct fields fields;
	struct json json;
	char *words;

	if (as_json) {
		json_begin(&json, "gap");
		gap_fields(&fields, gap);
		fields_json(&json, &fields);
		return json_end(&json);
	}
	words = gap_describe(gap);
	printf("%s-- gap: %s --%s\n", color(COLOR_RED), words, color(COLOR_RESET));
	free(words);
	return stdout_check();
}

int gaps_print(const struct replay *replay, uint64_t a, uint64_t b, bool as_json)
{
	size_t nr, nr_filters;
	const struct gap *gap = replay_gaps(replay, a, b, &nr);
	const struct gap *filters = replay_filter_gaps(replay, a, b, &nr_filters);

	while (nr || nr_filters) {
		if (nr && (!nr_filters || gap->first_seq <= filters->first_seq)) {
			gap_print(gap++, as_json);
			nr--;
		} else {
			gap_print(filters++, as_json);
			nr_filters--;
		}
	}
	return stdout_check();
}

int region_json(const struct replay *replay, const struct region *region, const char *diff)
{
	struct fields fields;
	struct json json;

	json_begin(&json, "region");
	region_fields(&fields, region, region_died_in_gap(replay, region));
	fields_json(&json, &fields);
	if (diff)
		json_string(&json, "diff", diff);
	return json_end(&json);
}

void region_put_name(FILE *out, const struct region *region)
{
	text_put(out, region->name);
	if (region->flags & KTEXT_REGION_INIT)
		fputs(" (init)", out);
	if (region->flags & KTEXT_REGION_CONTAINER)
		fputs(" (container)", out);
}
