// SPDX-License-Identifier: GPL-2.0
/* Names the attachments that an instruction leads to. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "print/attached.h"

/* A callback on all functions has no list of sites, but each of them then calls ftrace. */
static bool calls_ftrace(struct addrmap *map, struct insn insn, uint64_t seq)
{
	struct location target;

	if (insn.kind != INSN_CALL || !location_find(map, insn.target, seq, &target))
		return false;
	return target.region->kind == KTEXT_REGION_FTRACE ||
	       (target.symbol && (!strcmp(target.symbol, "ftrace_caller") ||
				  !strcmp(target.symbol, "ftrace_regs_caller")));
}

void attached_find(struct attached *attached, const struct attachment_set *set, struct addrmap *map,
		   const struct location *location, struct insn insn, uint64_t seq, uint64_t ns)
{
	bool traced = calls_ftrace(map, insn, seq);

	attached->nr = 0;
	attached->replacement = NULL;
	for (size_t i = 0; i < set->nr; i++) {
		const struct attachment *attachment = set->items[i];
		bool everywhere = attachment->flags & KTEXT_ATTACHED_EVERYWHERE;

		if (!attachment_stands_at(attachment, ns) || (everywhere && !traced) ||
		    attachment_lists(attachment, location->addr) == everywhere)
			continue;
		*array_push(attached->items, attached->nr) = attachment;
		/* Of stacked livepatches, the newest runs. They are found in the order of their age. */
		if (attachment->kind == KTEXT_ATTACHMENT_LIVEPATCH ||
		    attachment->kind == KTEXT_ATTACHMENT_FREPLACE)
			attached->replacement = attachment;
	}
}

static void put_one(const struct attachment *attachment)
{
	text_printf(stdout, "%s %s", attachment_kind_name(attachment->kind),
		    attachment->handler ?: "?");
	if (attachment->module)
		text_printf(stdout, " [%s]", attachment->module);
}

void attached_put(const struct attached *attached)
{
	for (size_t i = 0; i < attached->nr; i++) {
		printf("%s%s", i ? ", " : "  ; ", color(COLOR_CYAN));
		put_one(attached->items[i]);
		color_set(COLOR_RESET);
	}
}

void attached_print_replacement(const struct attached *attached)
{
	if (!attached->replacement)
		return;
	printf("  %s-- replaced by ", color(COLOR_YELLOW));
	put_one(attached->replacement);
	printf(": new calls do not run the code below --%s\n", color(COLOR_RESET));
}

void attached_json(struct json *json, const struct attached *attached)
{
	json_array_begin(json, "attachments");
	for (size_t i = 0; i < attached->nr; i++) {
		const struct attachment *attachment = attached->items[i];

		json_object_begin(json, NULL);
		json_uint(json, "id", attachment->id);
		json_string(json, "kind", attachment_kind_name(attachment->kind));
		json_string(json, "handler", attachment->handler);
		json_string(json, "module", attachment->module);
		json_bool(json, "replaces", attachment == attached->replacement);
		json_object_end(json);
	}
	json_array_end(json);
}
