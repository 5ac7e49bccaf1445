// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "output/code.h"
#include "output/names.h"
#include "output/op.h"
#include "output/stdout.h"
#include "output/text.h"

struct namer {
	struct addrmap *map;
	uint64_t seq;
};

/* Data lies in no region. Only vmlinux's can be named without asking every module. */
static void find_data(struct addrmap *map, struct place *place)
{
	struct symtab *tab = addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_SYMBOLS);
	const struct symbol *symbol = tab ? symtab_at(tab, place->addr) : NULL;

	if (symbol && !symbol->text && symbol->addr == place->addr) {
		place->symbol = symbol->name;
		place->start = symbol->addr;
	}
}

static bool name_target(void *ctx, uint64_t addr, char *buf, size_t size)
{
	const struct namer *namer = ctx;
	char text[PLACE_TEXT_MAX];
	struct place place;

	if (!place_find(namer->map, addr, namer->seq, &place))
		find_data(namer->map, &place);
	return place_text(&place, text) && snprintf(buf, size, "%s", text) > 0;
}

void code_format(char out[INSN_TEXT_SIZE], struct addrmap *map, uint64_t seq,
		 const struct text *text, size_t start, size_t end)
{
	struct insn first = insn_decode(text->addr + start, text->bytes + start, end - start);
	struct namer namer = { map, seq };

	if (first.kind == INSN_JUMP || first.kind == INSN_TRAP || first.kind == INSN_RETURN)
		end = start + first.len;
	insn_format_all(out, text->addr + start, text->bytes + start, end - start, name_target,
			&namer);
}

void place_put(FILE *out, const struct place *place)
{
	char text[PLACE_TEXT_MAX];

	if (!place->region) {
		fputs("-", out);
	} else if (place_text(place, text)) {
		text_put(out, text);
	} else {
		fprintf(out, "(%s)", kind_name(place->region->kind));
		if (place->addr > place->start)
			fprintf(out, "+0x%" PRIx64, place->addr - place->start);
	}
	if (place->module) {
		fputs(" [", out);
		text_put(out, place->module);
		fputs("]", out);
	}
}

void place_json(struct json *json, const struct place *place)
{
	char text[PLACE_TEXT_MAX];

	json_addr(json, "addr", place->addr);
	json_string(json, "symbol", place_text(place, text));
	json_string(json, "module", place->module);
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

int unknown_bytes_print(const struct place *place, size_t size, bool as_json)
{
	struct json json;

	if (as_json) {
		json_begin(&json, "unknown_bytes");
		place_json(&json, place);
		json_uint(&json, "size", size);
		return json_end(&json);
	}
	printf("  %s0x%016" PRIx64 "  %zu unknown byte%s at ", color(COLOR_YELLOW), place->addr,
	       size, text_plural(size));
	place_put(stdout, place);
	printf("%s\n", color(COLOR_RESET));
	return stdout_check();
}

int gaps_print(const struct replay *replay, uint64_t a, uint64_t b, bool as_json)
{
	size_t nr;
	const struct gap *gaps = replay_gaps(replay, a, b, &nr);

	for (size_t i = 0; i < nr; i++)
		(as_json ? gap_json : gap_print)(&gaps[i]);
	return stdout_check();
}

static bool in_gap(const struct replay *replay, uint64_t record)
{
	return record != UNKNOWN && replay_gap_between(replay, record, record + 1);
}

void region_json(struct json *json, const struct replay *replay, const struct region *region)
{
	json_uint(json, "id", region->id);
	json_addr(json, "addr", region->addr);
	json_uint(json, "size", region->size);
	json_string(json, "kind", kind_name(region->kind));
	json_string(json, "name", region->name);
	json_bool(json, "container", region->flags & KTEXT_REGION_CONTAINER);
	json_bool(json, "init", region->flags & KTEXT_REGION_INIT);
	json_addr(json, "origin", region->origin ?: UNKNOWN);
	json_uint(json, "born_ns", region->born_ns);
	json_uint(json, "born_op", region->born_op ?: UNKNOWN);
	json_uint(json, "died_ns", region->died_ns);
	json_uint(json, "died_op", region->died_op ?: UNKNOWN);
	json_bool(json, "died_in_gap", in_gap(replay, region->died_seq));
}

void region_put_name(FILE *out, const struct region *region)
{
	text_put(out, region->name);
	if (region->flags & KTEXT_REGION_INIT)
		fputs(" (init)", out);
	if (region->flags & KTEXT_REGION_CONTAINER)
		fputs(" (container)", out);
}
