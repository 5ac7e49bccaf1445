// SPDX-License-Identifier: GPL-2.0
/* "ktextctl hooks": lists what is attached to kernel code, and who attached it. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/terminal.h"
#include "base/text.h"
#include "commands/commands.h"
#include "model/fields.h"
#include "print/code.h"
#include "replay/attached.h"
#include "replay/owners.h"

#define KIND_WIDTH 10
#define BY_WIDTH 16
/* A longer name does not widen its column, and a terminal does not cut a shorter one. */
#define NAME_WIDTH_MAX 48
#define NAME_WIDTH_MIN 12

struct hooks {
	struct replay *replay;
	char **globs;
	bool all, own, json;
	struct moment moment;
	uint64_t ns; /* UNKNOWN for the end */

	const struct attachment **chosen;
	size_t nr, nr_folded;
	bool doubted;
	int target_width, handler_width;
};

/* Finds the function at address @i of @attachment, as it was when that was attached. */
static void find_target(const struct hooks *hooks, const struct attachment *attachment, size_t i,
			struct location *location)
{
	uint64_t seq = hooks->replay->start;

	if (attachment->since_ns != UNKNOWN &&
	    store_seq_at(hooks->replay->store, attachment->since_ns, &seq) < 0)
		seq = ANY_POSITION;
	replay_locate(hooks->replay, attachment->addrs[i], seq, location);
	if (!location->region)
		location_find(hooks->replay->map, attachment->addrs[i], ANY_POSITION, location);
}

static int stop_unless_spared(void *arg, const struct location *function)
{
	const struct attachment *attachment = arg;
	size_t at = bisect(i, attachment->nr_addrs, attachment->addrs[i] < function->start);
	bool spared = at < attachment->nr_addrs &&
		      attachment->addrs[at] - function->start < function->size;
	const struct region *region = function->region;

	return spared || !region->object ? 0 : -EEXIST;
}

static bool is_on(const struct hooks *hooks, const struct attachment *attachment, const char *glob)
{
	struct location location;
	const char *program = program_of_symbol(attachment->target ?: "");

	if (name_matches(glob, attachment->target) || name_matches(glob, program))
		return true;
	if (attachment->flags & KTEXT_ATTACHED_EVERYWHERE)
		return location_each_matching(hooks->replay->map, glob, hooks->moment.seq,
					      stop_unless_spared, (void *)attachment) == -EEXIST;
	for (size_t i = 0; i < attachment->nr_addrs; i++) {
		find_target(hooks, attachment, i, &location);
		if (location.symbol && symbol_matches(glob, location.symbol))
			return true;
	}
	return false;
}

static bool is_by(const struct attachment *attachment, const char *glob)
{
	return program_matches(glob, attachment->handler) || name_matches(glob, attachment->module);
}

/* @glob may be the subject of an operation, such as "program@function". */
static bool is_named(const struct hooks *hooks, const struct attachment *attachment,
		     const char *glob)
{
	const char *at = strrchr(glob, '@');
	char *name;
	bool named;

	if (!at)
		return is_by(attachment, glob) || is_on(hooks, attachment, glob);
	name = xasprintf("%.*s", (int)(at - glob), glob);
	named = is_by(attachment, name) && is_on(hooks, attachment, at + 1);
	free(name);
	return named;
}

static bool is_wanted(const struct hooks *hooks, const struct attachment *attachment)
{
	if ((attachment->flags & KTEXT_ATTACHED_OWN) && !hooks->own)
		return false;
	for (char **glob = hooks->globs; *glob; glob++)
		if (is_named(hooks, attachment, *glob))
			return true;
	return !hooks->globs[0];
}

static void choose(struct hooks *hooks, const struct attachment *attachment)
{
	bool stands = hooks->all || attachment_stands_at(attachment, hooks->ns);
	bool may_cross = attachment_may_cross(hooks->replay, attachment, &hooks->moment);

	if ((!stands && !may_cross) || !is_wanted(hooks, attachment))
		return;
	hooks->doubted |= may_cross && attachment->kind != KTEXT_ATTACHMENT_DAMAGE;
	if (stands && attachment->kind == KTEXT_ATTACHMENT_BPF && attachment->until_ns != UNKNOWN &&
	    !hooks->json && !hooks->globs[0] && is_feature_probe(attachment->handler ?: ""))
		hooks->nr_folded++;
	else if (stands)
		*array_push(hooks->chosen, hooks->nr) = attachment;
}

static int print_json(const struct hooks *hooks, const struct attachment *attachment)
{
	bool everywhere = attachment->flags & KTEXT_ATTACHED_EVERYWHERE;
	struct location location;
	struct fields fields;
	struct json json;

	json_begin(&json, "attachment");
	attachment_fields(&fields, attachment, hooks->ns);
	fields_json(&json, &fields);
	json_array_begin(&json, everywhere ? "except" : "functions");
	for (size_t i = 0; i < attachment->nr_addrs; i++) {
		find_target(hooks, attachment, i, &location);
		json_string(&json, NULL, location.symbol);
	}
	json_array_end(&json);
	return json_end(&json);
}

static char *target_text(const struct attachment *attachment)
{
	const char *target = attachment->target ?: "?";

	if (!(attachment->flags & KTEXT_ATTACHED_EVERYWHERE))
		return attachment->count > 1 ?
			       xasprintf("%s (%" PRIu32 ")", target, attachment->count) :
			       xstrdup(target);
	return attachment->count ? xasprintf("* (all but %" PRIu32 ")", attachment->count) :
				   xstrdup("* (all)");
}

static char *handler_text(const struct attachment *attachment)
{
	const char *handler = attachment->handler ?: "-";

	return attachment->module ? xasprintf("%s [%s]", handler, attachment->module) :
				    xstrdup(handler);
}

static void widen(int *width, char *text)
{
	if (text_width(text) <= NAME_WIDTH_MAX)
		*width = MAX(*width, text_width(text));
	free(text);
}

static void print_headings(struct hooks *hooks)
{
	int time_width = text_time_width() + 1;
	int room = terminal_width() - KIND_WIDTH - BY_WIDTH - 6 -
		   (time_width + 2) * (hooks->all + 1);

	hooks->target_width = hooks->handler_width = NAME_WIDTH_MIN;
	for (size_t i = 0; i < hooks->nr; i++) {
		widen(&hooks->target_width, target_text(hooks->chosen[i]));
		widen(&hooks->handler_width, handler_text(hooks->chosen[i]));
	}
	while (hooks->target_width + hooks->handler_width > MAX(room, 2 * NAME_WIDTH_MIN))
		--*(hooks->target_width > hooks->handler_width ? &hooks->target_width :
								 &hooks->handler_width);

	printf("%s%-*s  %-*s  %-*s  %-*s  ", color(COLOR_BOLD), hooks->target_width, "TARGET",
	       KIND_WIDTH, "KIND", hooks->handler_width, "HANDLER", time_width, "SINCE");
	if (hooks->all)
		printf("%-*s  ", time_width, "UNTIL");
	printf("BY%s\n", color(COLOR_RESET));
}

static void print_name(char *text, int width)
{
	int printed = text_put_within(stdout, text, terminal_width() == INT_MAX ? INT_MAX : width);

	text_spaces(stdout, MAX(width - printed, 0) + 2);
	free(text);
}

static void print_time(uint64_t ns, bool unseen, const char *absent)
{
	char time[TEXT_NUMBER_MAX + 1] = "<";

	text_time(time + unseen, ns);
	printf("%-*s  ", text_time_width() + 1, ns == UNKNOWN ? absent : time);
}

static int print_row(const struct hooks *hooks, const struct attachment *attachment)
{
	print_name(target_text(attachment), hooks->target_width);
	printf("%-*s  ", KIND_WIDTH, attachment_kind_name(attachment->kind));
	print_name(handler_text(attachment), hooks->handler_width);
	print_time(attachment->since_ns, attachment->flags & KTEXT_ATTACHED_CAME_UNSEEN,
		   "before load");
	if (hooks->all)
		print_time(attachment->until_ns, attachment->flags & KTEXT_ATTACHED_WENT_UNSEEN,
			   "-");
	if (attachment->task.comm)
		text_printf(stdout, "%s[%" PRIu32 "]", attachment->task.comm, attachment->task.pid);
	else
		putchar(attachment->since_ns == UNKNOWN ? '-' : '?');
	attachment_put_state(attachment, hooks->ns);
	putchar('\n');
	return stdout_check();
}

/* UNKNOWN wraps round to 0, so what is older than the module comes first. */
static int by_age(const void *left, const void *right)
{
	const struct attachment *a = *(const struct attachment *const *)left;
	const struct attachment *b = *(const struct attachment *const *)right;

	return a->since_ns != b->since_ns ? compare_u64(a->since_ns + 1, b->since_ns + 1) :
					    compare_u64(a->id, b->id);
}

static int print_chosen(struct hooks *hooks)
{
	int err = 0;

	array_sort(hooks->chosen, hooks->nr, by_age);
	if (!hooks->json && hooks->nr)
		print_headings(hooks);
	for (size_t i = 0; !err && i < hooks->nr; i++)
		err = (hooks->json ? print_json : print_row)(hooks, hooks->chosen[i]);
	return err;
}

static int list_hooks(struct hooks *hooks, const struct when *when)
{
	struct replay *replay = hooks->replay;
	const struct attachment_set *set = replay_attachments(replay, true);
	int err = set ? moment_find_within(replay, when, &hooks->moment) : -EBADMSG;
	struct question question = QUESTION(ASKS_CHANGES);
	struct attachment_set listed;
	struct doubt doubt;

	if (err)
		return err;
	hooks->ns = when->kind == WHEN_END ? UNKNOWN : hooks->moment.ns;
	if (hooks->all)
		hooks->moment.seq = ANY_POSITION;
	else /* Attachments are listed whenever regions are. */
		question = owner_question(replay, &hooks->moment, NULL, SPAN_EMPTY);
	listed = attachments_to_list(set, hooks->ns, hooks->all);
	for (size_t i = 0; i < listed.nr; i++)
		choose(hooks, listed.items[i]);
	free(listed.items);
	err = print_chosen(hooks);
	if (err)
		return err;
	if (hooks->nr_folded)
		msg_note("folded %zu of libbpf's probes: '*' shows them", hooks->nr_folded);

	question.asks |= ASKS_ATTACHMENTS;
	doubt = doubt_report(replay, apart_from_filters(question));
	if (doubt.reason)
		return doubt.is_gap ? gaps_print(replay, 0, replay->end, hooks->json) : 0;
	if (hooks->doubted)
		return msg_fail(
			STATUS_GAP,
			"some came or went unseen, maybe on the other side of that moment: see --all");
	if (!hooks->nr && !hooks->json)
		msg_note(hooks->globs[0] ? "no attachment matches" : "nothing is attached");
	return STATUS_OK;
}

static int run(struct args *args)
{
	struct when when = { .kind = WHEN_END };
	struct hooks hooks = {};
	bool at = false;
	const struct option_spec options[] = {
		{ 0, "at", "WHEN", "the moment (default: end)", &at, .when = &when },
		{ 0, "all", NULL, "all that the history knows, past ones too", &hooks.all },
		{ 0, "own", NULL, "include ktext's own taps", &hooks.own },
		{},
	};
	int ret;

	options_parse(args, options);
	if (at && hooks.all)
		usage_error(args, "give either --at or --all");
	hooks.json = args->json;
	hooks.globs = args->operands;
	hooks.replay = open_history(args, STORE_ATTACHMENTS | STORE_TABLES | STORE_CHANGES);
	ret = list_hooks(&hooks, &when);
	if (ret >= 0)
		msg_note(
			"not looked at: " NOT_LOOKED_AT
			"; jumps that the history did not see written; and where a BPF program with no link is attached");
	free(hooks.chosen);
	return ret;
}

const struct command hooks_command = {
	.name = "hooks",
	.summary = "list what is attached to kernel code, and by whom",
	.synopsis = "[-i FILE] [--at WHEN | --all] [--own] [GLOB...]",
	.description =
		"Lists ftrace callbacks, kprobes, fprobes, BPF programs, livepatches, inline jumps\n"
		"and the probes of tracepoints. GLOB matches a target, one of its functions, a\n"
		"handler or its module.\n",
	.examples = "ktextctl hooks\n"
		    "ktextctl hooks 'tcp_*'\n"
		    "ktextctl hooks -i run.ktext --at op:17\n"
		    "ktextctl hooks --all --time wall\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_OPERANDS | TAKES_TIME | TAKES_WIDE | TAKES_PAGER,
	.run = run,
};
