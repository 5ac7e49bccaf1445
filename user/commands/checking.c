// SPDX-License-Identifier: GPL-2.0
/* Audits a history, or the running kernel around a command. */
#include "commands/checking.h"
#include "commands/commands.h"

void checking_prepare(struct checking *c, struct args *args)
{
	if (args->nr_operands && (args->input || c->has_since))
		usage_error(args,
			    "CMD is checked on the running kernel, from its start: leave out %s",
			    args->input ? "-i" : "--since");
	c->audit.since = c->has_since ? &c->since : NULL;
	c->audit.paths = args->files.items;
	c->audit.nr_paths = args->files.nr;
	c->audit.allowed = c->allowed.items;
	c->audit.nr_allowed = c->allowed.nr;
	c->audit.is_listed = args->nr_operands || c->since.kind == WHEN_START;
	c->follow.cmd = args->operands;
	if (args->nr_operands)
		follow_hold_signals();
}

static int catch_up(struct follow *follow)
{
	return store_refresh(container_of(follow, struct checking, follow)->audit.replay->store);
}

/* A copy of all text from before the run shows a stray write even where there is no file. */
static int run_cmd(struct checking *c, struct args *args)
{
	struct store *store = c->audit.replay->store;
	struct follow *follow = &c->follow;
	int status;

	if (store_fetch_text(store, 0, UINT64_MAX) || store_refresh(store))
		return STATUS_TROUBLE;
	c->since = (struct when){ WHEN_MONOTONIC, store_info(store)->end_ns };
	c->audit.since = &c->since;
	follow->capture = live_capture(store);
	follow->settle_ns = args->settle_ns;
	follow->catch_up = catch_up;
	status = follow_run(follow);
	if (follow->end == FOLLOW_SIGNAL)
		c->findings.doubt = "the run was interrupted";
	/* Some attachments come or go without passing a tap. */
	return status == STATUS_TROUBLE || capture_unseen(follow->capture) ? STATUS_TROUBLE :
									     status;
}

int checking_run(struct checking *c, struct args *args)
{
	int status = STATUS_TROUBLE;

	c->audit.replay = args->replay = replay_open(store_open(args->input, AUDIT_NEEDS),
						     WINDOW_NONE);
	if (args->replay)
		status = args->nr_operands ? run_cmd(c, args) : STATUS_OK;
	if (status == STATUS_TROUBLE || audit_run(&c->audit, &c->findings))
		return STATUS_TROUBLE;
	return status_worse(status, c->findings.nr_problems ? STATUS_CHECK_FAILED : STATUS_OK);
}

void checking_free(struct checking *c)
{
	findings_free(&c->findings);
	free(c->allowed.items);
}
