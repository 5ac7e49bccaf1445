// SPDX-License-Identifier: GPL-2.0
/* Finds the attachments and the static calls that lead into freed code. */
#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/dangling.h"
#include "check/site_key.h"
#include "replay/attached.h"
#include "replay/doubt.h"

/* @what and @finding's subject say what dangles. */
static void add(struct replay *replay, struct findings *findings, struct finding finding,
		const char *what)
{
	char *code = code_name(finding.symbol, finding.module);
	const char *deed = "freed before this history";
	struct op op;

	if (finding.op != UNKNOWN && store_op(replay->store, finding.op, &op) > 0) {
		finding.task = op_requester(&op);
		deed = op.action == KTEXT_ACTION_UPDATE ?
			       "in init text that was freed after its load" :
		       op.cause == KTEXT_CAUSE_MODULE ? "unloaded" :
							"freed";
	} else if (finding.time_ns != UNKNOWN) {
		deed = "freed";
	}
	findings_add(findings, finding, "%s %s -> %s, %s", what, finding.subject ?: "?", code,
		     deed);
	free(code);
}

static void add_attachment(struct replay *replay, struct findings *findings,
			   const struct attachment *attachment)
{
	char *what = xasprintf("%s on", attachment_kind_name(attachment->kind));

	add(replay, findings,
	    (struct finding){ FINDING_DANGLING, true, attachment->target, attachment->handler,
			      attachment->module, attachment->freed_op, attachment->freed_ns },
	    what);
	free(what);
}

static void add_call(struct replay *replay, struct findings *findings, const struct site_key *call)
{
	const struct region *region = call->was.region;
	/* KVM leaves its calls as they are, and makes none until it has a vendor's module again. */
	bool is_idle = text_after(call->name, "kvm_x86_");

	/* A tracepoint's call dangles only with its probe. */
	if (!call->tracepoint && !is_idle)
		add(replay, findings,
		    (struct finding){ FINDING_DANGLING, true, call->name,
				      region ? call->target : NULL, call->was.module,
				      region ? region->died_op : UNKNOWN,
				      region ? region->died_ns : UNKNOWN },
		    "static call");
}

int find_dangling(struct replay *replay, struct findings *findings)
{
	struct site_table *table = site_table_from_replay(replay, true);
	size_t nr = 0;
	struct site_key *calls = table ? site_keys_new(table, &nr) : NULL;
	const struct attachment_set *set = calls ? replay_attachments(replay, true) : NULL;

	for (size_t i = 0; set && i < set->nr; i++)
		if (set->items[i]->dangles && attachment_stands_at(set->items[i], UNKNOWN))
			add_attachment(replay, findings, set->items[i]);
	for (size_t i = 0; set && i < nr; i++) {
		if (calls[i].dangles)
			add_call(replay, findings, &calls[i]);
		if (calls[i].hidden || table->nr_missing)
			add_doubt(&findings->doubt,
				  "the history lacks the targets of some static calls");
	}
	site_keys_free(calls, nr);
	site_table_free(table);
	return set ? 0 : -EBADMSG;
}
