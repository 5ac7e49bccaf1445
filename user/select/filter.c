// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "model/names.h"
#include "select/filter.h"

/* Clear of the ids of commands' own options and of the shared ones. */
#define TERM_OPTION (3 * OPTION_LONG)
#define OPTION_NOT (4 * OPTION_LONG)

/* The kernel cuts a task's name to this length. */
#define COMM_MAX 15

const struct option_spec filter_options[] = {
	{ TERM_OPTION + TERM_CAUSE, "cause", "CAUSE", "static_key, static_call, ftrace, bpf, ..." },
	{ TERM_OPTION + TERM_VIA, "via", "USER", "tracepoint, kprobe, bpf, livepatch, ..." },
	{ TERM_OPTION + TERM_SUBJECT, "subject", "GLOB", "the key, call, probe or program" },
	{ TERM_OPTION + TERM_PID, "pid", "PID", "the process that did it, or asked for it" },
	{ TERM_OPTION + TERM_COMM, "comm", "GLOB", "the same, by name" },
	{ TERM_OPTION + TERM_ISOLATED, "isolated", NULL, "it hit an isolated or nohz_full CPU" },
	{ TERM_OPTION + TERM_SYMBOL, "symbol", "GLOB", "it changed such a function" },
	{ TERM_OPTION + TERM_MODULE, "module", "NAME", "it changed this module, or vmlinux" },
	{ TERM_OPTION + TERM_ADDR, "addr", "A[-B]", "it changed a byte from A to B" },
	{ TERM_OPTION + TERM_SINCE, "since", "WHEN", "it began then or later" },
	{ TERM_OPTION + TERM_UNTIL, "until", "WHEN", "it began then or earlier" },
	{ OPTION_NOT, "not", NULL, "leave out what the next filter matches" },
	{}
};

struct filter *filter_new(void)
{
	return xcalloc(1, sizeof(struct filter));
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	for (size_t i = 0; i < filter->nr; i++)
		scope_free(filter->terms[i].scope);
	free(filter->terms);
	free(filter);
}

/* Exits unless the option's value is one of the names of the values 0 to @last. */
static void check_name(const struct args *args, const char *(*name_of)(uint32_t), uint32_t last)
{
	const char *names[16] = {};

	for (uint32_t i = 0; i <= last && i < ARRAY_SIZE(names) - 1; i++)
		names[i] = name_of(i) ?: "none";
	option_choice(args, names);
}

void filter_option(struct filter *filter, const struct args *args)
{
	struct term term = { .inverted = filter->invert_next, .text = args->value };
	const char *problem;

	if (args->option->id == OPTION_NOT) {
		filter_finish(filter, args);
		filter->invert_next = true;
		return;
	}
	term.kind = args->option->id - TERM_OPTION;
	switch (term.kind) {
	case TERM_CAUSE:
		check_name(args, cause_name, KTEXT_CAUSE_ALTERNATIVE);
		break;
	case TERM_VIA:
		check_name(args, via_name, KTEXT_VIA_KTEXT);
		break;
	case TERM_PID:
		term.number = option_number(args, 0, INT32_MAX);
		break;
	case TERM_SYMBOL:
		term.scope = scope_symbol(term.text);
		break;
	case TERM_MODULE:
		term.scope = scope_module(term.text);
		break;
	case TERM_ADDR:
		term.scope = scope_addr(term.text, &problem);
		if (!term.scope)
			usage_error(args, "--addr '%s': %s", term.text, problem);
		break;
	case TERM_SINCE:
	case TERM_UNTIL:
		term.when = option_when(args);
		break;
	default:
		break;
	}
	filter->terms = xgrow(filter->terms, &filter->room, filter->nr + 1, sizeof(term));
	filter->terms[filter->nr++] = term;
	filter->has_scopes |= !!term.scope;
	filter->invert_next = false;
}

void filter_finish(const struct filter *filter, const struct args *args)
{
	if (filter->invert_next)
		usage_error(args, "--not needs a filter right after it, as in --not --cause bpf");
}

bool filter_has(const struct filter *filter, enum term_kind kind)
{
	for (size_t i = 0; i < filter->nr; i++) {
		if (filter->terms[i].kind == kind && !filter->terms[i].inverted)
			return true;
	}
	return false;
}

void filter_set_clock(struct filter *filter, uint64_t start_ns, uint64_t end_ns,
		      int64_t wall_offset_ns)
{
	for (size_t i = 0; i < filter->nr; i++) {
		struct term *term = &filter->terms[i];

		/* An operation that was under way at the start belongs to the history. */
		if (term->kind == TERM_SINCE && term->when.kind == WHEN_START)
			term->time_ns = 0;
		else
			term->time_ns = when_time(&term->when, start_ns, end_ns, wall_offset_ns);
		/* Text cuts times to microseconds, and one that is pasted back must be included. */
		if (term->kind == TERM_UNTIL && term->when.kind == WHEN_MONOTONIC &&
		    term->time_ns % 1000 == 0 && strlen(strchrnul(term->text, '.')) <= 7)
			term->time_ns += 999;
	}
}

struct span filter_window(const struct filter *filter)
{
	struct span window = { filter_has(filter, TERM_SINCE) ? UINT64_MAX : 0,
			       filter_has(filter, TERM_UNTIL) ? 0 : UINT64_MAX };

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];
		uint64_t since = term->time_ns == UNKNOWN ? 0 : term->time_ns;

		if (term->kind == TERM_SINCE && !term->inverted && since < window.first)
			window.first = since;
		if (term->kind == TERM_UNTIL && !term->inverted && term->time_ns > window.last)
			window.last = term->time_ns;
	}
	return window;
}

struct span filter_addresses(const struct filter *filter)
{
	struct span all = { UINT64_MAX, 0 };

	for (size_t i = 0; i < filter->nr; i++) {
		struct span extent;

		if (!filter->terms[i].scope || filter->terms[i].inverted)
			continue;
		extent = scope_extent(filter->terms[i].scope);
		if (extent.first < all.first)
			all.first = extent.first;
		if (extent.last > all.last)
			all.last = extent.last;
	}
	return all.first <= all.last ? all : SPAN_ALL;
}

/* Compared as it is too, since names such as "keys[3]" look like patterns. */
static bool name_matches(const char *glob, const char *name)
{
	return name && (!strcmp(glob, name) || !fnmatch(glob, name, 0));
}

static bool task_matches(const struct term *term, const struct task *task)
{
	if (!task->comm)
		return false;
	if (term->kind == TERM_PID)
		return task->pid == term->number;
	return name_matches(term->text, task->comm) ||
	       (strlen(task->comm) == COMM_MAX && !strncmp(term->text, task->comm, COMM_MAX));
}

static bool term_matches(const struct term *term, const struct op *op)
{
	bool by_id = term->when.kind == WHEN_OP;

	switch (term->kind) {
	case TERM_CAUSE:
		return !strcmp(term->text, cause_name(op->cause));
	case TERM_VIA:
		return !strcmp(term->text, via_name(op->via) ?: "none");
	case TERM_SUBJECT:
		return name_matches(term->text, op->subject);
	case TERM_PID:
	case TERM_COMM:
		return task_matches(term, &op->task) || task_matches(term, &op->asker);
	case TERM_ISOLATED:
		/* Until it has ended, it may have. */
		return op->ended ? op_hit_isolated(op) : !term->inverted;
	case TERM_SINCE:
		return by_id ? op->id > term->when.value : op->time_ns >= term->time_ns;
	case TERM_UNTIL:
		return by_id ? op->id <= term->when.value : op->time_ns <= term->time_ns;
	default:
		return scope_has_op(term->scope, op->id);
	}
}

/* Of each kind that is asked for, one term must hold, and of the inverted terms none. */
struct verdict {
	unsigned int asked, held;
	bool excluded;
};

static void weigh(struct verdict *verdict, const struct term *term, bool holds)
{
	if (term->inverted) {
		verdict->excluded |= holds;
		return;
	}
	verdict->asked |= 1U << term->kind;
	verdict->held |= (unsigned int)holds << term->kind;
}

bool filter_matches(const struct filter *filter, const struct op *op)
{
	struct verdict verdict = {};

	for (size_t i = 0; i < filter->nr; i++)
		weigh(&verdict, &filter->terms[i], term_matches(&filter->terms[i], op));
	return !verdict.excluded && verdict.held == verdict.asked;
}

bool filter_matches_change(const struct filter *filter, struct addrmap *map,
			   const struct change *change, uint64_t seq)
{
	struct verdict verdict = {};

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];

		if (term->scope)
			weigh(&verdict, term, scope_has_change(term->scope, map, change, seq));
	}
	return !verdict.excluded && verdict.held == verdict.asked;
}

bool filter_touches(const struct filter *filter, const struct gap *gap)
{
	struct span window = filter_window(filter);

	return gap->until_ns >= window.first &&
	       (gap->since_ns == UNKNOWN || gap->since_ns <= window.last);
}
