// SPDX-License-Identifier: GPL-2.0
/* Puts the verdict on a crash into one line. */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "check/verdict.h"

struct task store_who_did(struct store *store, uint64_t id)
{
	struct op op;

	if (id == UNKNOWN || store_op(store, id, &op) <= 0)
		return (struct task){};
	return op_requester(&op);
}

struct task suspect_task(struct store *store, const struct suspect *suspect)
{
	return suspect->attachment ? suspect->attachment->task : store_who_did(store, suspect->op);
}

static const char *symbol_text(const char *name, uint64_t offset, char text[LOCATION_TEXT_MAX])
{
	if (!name || !*name)
		return NULL;
	snprintf(text, LOCATION_TEXT_MAX, "%.511s+0x%" PRIx64, name, offset);
	return text;
}

const char *location_kernel_text(const struct location *location, char text[LOCATION_TEXT_MAX])
{
	return symbol_text(location->symbol, location->addr - location->start, text);
}

const char *spot_logged_text(const struct spot *spot, char text[LOCATION_TEXT_MAX])
{
	return spot->logged ? symbol_text(spot->logged->name, spot->logged->offset, text) : NULL;
}

bool location_was_unloaded(const struct location *was)
{
	return was->module && was->region && !(was->region->flags & KTEXT_REGION_INIT);
}

static char *gist_of_stale(const struct crash *crash, const struct suspect *suspect)
{
	const struct location *was = &suspect->location;
	bool is_data = suspect->why == WHY_FREED_DATA ||
		       (was->region && (was->region->flags & REGION_DATA));
	const char *deed = suspect->evidence == BY_INSTRUCTION ? "jumped into" :
			   suspect->evidence == BY_TARGET      ? "called into" :
			   suspect->evidence == BY_FRAME       ? "was called from" :
			   suspect->evidence != BY_ADDRESS || crash->oops->data_addr == UNKNOWN ?
							   "followed a pointer into" :
			   crash->oops->flags & SIGN_WRITE ? "wrote to" :
							     "read from";

	if (location_was_unloaded(was))
		return xasprintf("%s a module that had been unloaded (%s)", deed, was->module);
	if (was->module || !was->region)
		return xasprintf("%s init %s that had been freed (%s)", deed,
				 is_data ? "data" : "code", was->module ?: "vmlinux");
	return xasprintf("%s code that had been freed (%s)", deed, was->region->name ?: "unnamed");
}

/* What follows "it". */
static char *gist_of(const struct crash *crash)
{
	const struct suspect *suspect = crash->suspects;
	const struct attachment *attachment = suspect->attachment;
	const char *place = suspect->evidence == BY_INSTRUCTION ? "in" : "under";

	switch (suspect->why) {
	case WHY_PATCHED:
		return xstrdup(suspect->evidence == BY_INSTRUCTION ?
				       "ran an instruction that had been patched" :
				       "came through a call that had been patched");
	case WHY_CORRUPT:
		return xstrdup("ran code that a stray write had corrupted");
	case WHY_PATCH_IN_FLIGHT:
		return xstrdup("happened in the middle of a change to the code");
	case WHY_ATTACHMENT:
		if (!attachment)
			return xasprintf("happened %s a BPF program (%s)", place,
					 suspect->location.region->name ?: "unnamed");
		return xasprintf("happened %s the %s on %s (%s)", place,
				 attachment_kind_name(attachment->kind), attachment->target ?: "?",
				 attachment->module	     ?:
					 attachment->handler ?:
							       "?");
	default:
		return gist_of_stale(crash, suspect);
	}
}

char *verdict_text(const struct crash *crash)
{
	const struct spot *fault = &crash->fault;
	char *gist = crash->involved == INVOLVED_YES ? gist_of(crash) : NULL, *line;
	char text[LOCATION_TEXT_MAX], place[LOCATION_TEXT_MAX + sizeof(" in ")] = "";

	if (location_kernel_text(&fault->location, text) ||
	    (fault->addr == UNKNOWN && spot_logged_text(fault, text)))
		snprintf(place, sizeof(place), " in %s", text);
	else if (fault->addr != UNKNOWN)
		snprintf(place, sizeof(place), " at %016" PRIx64, fault->addr);
	if (gist)
		line = xasprintf("%s%s: it %s%s", crash->oops->title, place,
				 crash->doubt ? "probably " : "", gist);
	else if (crash->doubt)
		line = xasprintf("%s%s: cannot tell, as %s", crash->oops->title, place,
				 crash->doubt);
	else
		line = xasprintf("%s%s: no change to the code had a part in this",
				 crash->oops->title, place);
	free(gist);
	return line;
}
