// SPDX-License-Identifier: GPL-2.0
/* Decides which operations, changes and gaps a filter's terms match. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "model/event.h"
#include "select/filter.h"

/* The kernel cuts a task's name to this length. */
#define COMM_MAX 15

void filter_free(struct filter *filter)
{
	for (size_t i = 0; i < filter->nr; i++) {
		scope_free(filter->terms[i].scope);
		free(filter->terms[i].handlers.items);
		free(filter->terms[i].text);
	}
	free(filter->terms);
}

/* Filters and trampolines are made and freed under a subject that is not their regions' name. */
static bool names_region(const char *glob)
{
	return name_matches("seccomp:*", glob) || name_matches("*_filter:*", glob) ||
	       name_matches("bpf_trampoline_*", glob);
}

void filter_add(struct filter *filter, const struct term *term)
{
	struct term *added = array_push(filter->terms, filter->nr);

	*added = *term;
	if (added->kind == TERM_SUBJECT && names_region(added->text))
		added->scope = scope_symbol(added->text);
	filter->needs |= added->scope ? STORE_CHANGES | STORE_TABLES : 0;
	filter->needs |= added->kind == TERM_SUBJECT ? STORE_ATTACHMENTS : 0;
}

bool filter_has(const struct filter *filter, enum term_kind kind)
{
	for (size_t i = 0; i < filter->nr; i++) {
		if (filter->terms[i].kind == kind && !filter->terms[i].inverted)
			return true;
	}
	return false;
}

int filter_set_clock(struct filter *filter, struct store *store)
{
	const struct store_info *info = store_info(store);

	for (size_t i = 0; i < filter->nr; i++) {
		struct term *term = &filter->terms[i];
		const char *fraction = strchrnul(term->text ?: "", '.');
		const struct when *when = &term->when;

		if (store_place(store, &term->when) ||
		    when_check(when, info->start_ns, info->end_ns, &info->wall))
			return -EDOM;
		/* An operation that was under way at the start belongs to the history. */
		if (term->kind == TERM_SINCE && when->kind == WHEN_START)
			term->time_ns = 0;
		else
			term->time_ns =
				MAX(1, when_time(when, info->start_ns, info->end_ns, &info->wall));
		/* Text cuts times to microseconds, and one that is pasted back must be included. */
		if (term->kind == TERM_UNTIL &&
		    (when->kind == WHEN_MONOTONIC || when->kind == WHEN_DATE) &&
		    strspn(fraction, ".0123456789") <= 7)
			term->time_ns += PRINTED_NS - 1;
	}
	return 0;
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

/* The operations of classic filters, and of the packs that are made for them, have no others. */
static bool names_filter(const char *glob)
{
	static const char *const subjects[] = { "seccomp", "socket_filter", "classic_filter",
						"untracked_code", "bpf_prog_pack" };

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		if (name_matches(glob, subjects[i]))
			return true;
	return false;
}

/* Whether @term may hold for an operation that a gap of filters hides, or if inverted, must. */
static bool holds_for_lost(const struct term *term, bool programs)
{
	if (term->kind == TERM_CAUSE)
		return !strcmp(term->text, cause_name(KTEXT_CAUSE_BPF));
	if (term->kind == TERM_VIA)
		return !strcmp(term->text, "none");
	if (term->inverted)
		return false;
	/* A program has whatever name its loader has chosen. */
	if (term->kind == TERM_SUBJECT)
		return programs || term->scope || names_filter(term->text);
	return !term->scope || scope_may_have_filters(term->scope);
}

static bool may_match_lost(const struct filter *filter, bool programs)
{
	struct verdict verdict = {};

	for (size_t i = 0; i < filter->nr; i++)
		weigh(&verdict, &filter->terms[i], holds_for_lost(&filter->terms[i], programs));
	return !verdict.excluded && verdict.held == verdict.asked;
}

struct question filter_question(const struct filter *filter)
{
	struct question question = QUESTION_ALL;
	struct span asked = { filter_has(filter, TERM_SINCE) ? UINT64_MAX : 0,
			      filter_has(filter, TERM_UNTIL) ? 0 : UINT64_MAX };

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];
		bool until = term->kind == TERM_UNTIL;
		uint64_t since = term->time_ns == UNKNOWN ? 0 : term->time_ns;
		uint64_t last = until && term->when.kind == WHEN_END ? UNKNOWN : term->time_ns;

		if (term->kind != TERM_SINCE && !until)
			continue;
		if (!term->inverted && until)
			asked.last = MAX(asked.last, last);
		else if (!term->inverted)
			asked.first = MIN(asked.first, since);
		else if (until)
			question.time.first = MAX(question.time.first, since);
		else
			question.time.last = MIN(question.time.last, last);
	}
	question.time.first = MAX(question.time.first, asked.first);
	question.time.last = MIN(question.time.last, asked.last);
	question.asks = ASKS_OPS |
			(filter->needs & STORE_CHANGES ? ASKS_CHANGES | ASKS_MAPPINGS : 0);
	if (!may_match_lost(filter, false))
		question.spares = may_match_lost(filter, true) ? SPARES_FILTERS : SPARES_PROGRAMS;
	return question;
}

static bool is_place(const struct term *term)
{
	return term->scope && term->kind != TERM_SUBJECT;
}

struct span filter_addresses(const struct filter *filter)
{
	struct span all = SPAN_EMPTY;

	for (size_t i = 0; i < filter->nr; i++)
		if (is_place(&filter->terms[i]) && !filter->terms[i].inverted)
			span_join(&all, filter->terms[i].extent);
	return all.first <= all.last ? all : SPAN_ALL;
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

static bool hit_cpus(const struct term *term, const struct op *op)
{
	if (term->kind == TERM_ISOLATED)
		return op_hit_isolated(op);
	return op_next_cpu(op, term->cpus.first, 0) <= term->cpus.last;
}

/* Whether @op put one of @handlers in place or took it away. Its going may not be recorded yet. */
static bool switches(const struct attachment_set *handlers, const struct op *op)
{
	for (size_t i = 0; i < handlers->nr; i++) {
		const struct attachment *handler = handlers->items[i];

		if (op->id == handler->op || op->time_ns == handler->until_ns ||
		    (op->action == KTEXT_ACTION_DISABLE && op->subject && handler->target &&
		     attachment_stands_at(handler, op->time_ns) &&
		     !strcmp(op->subject, handler->target)))
			return true;
	}
	return false;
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
		return subject_matches(term->text, op) || switches(&term->handlers, op) ||
		       (term->scope && scope_has_op(term->scope, op->id));
	case TERM_PID:
	case TERM_COMM:
		return task_matches(term, &op->task) || task_matches(term, &op->asker);
	case TERM_ISOLATED:
	case TERM_CPU:
		/* Until it has ended, it may have. */
		return op->ended ? hit_cpus(term, op) : !term->inverted;
	case TERM_SINCE:
		return by_id ? op->id > term->when.value : op->time_ns >= term->time_ns;
	case TERM_UNTIL:
		return by_id ? op->id <= term->when.value : op->time_ns <= term->time_ns;
	default:
		return scope_has_op(term->scope, op->id);
	}
}

/* A filter that is older than the module, or had no region, is freed under a vaguer subject. */
static bool may_be_filter(const char *glob, const struct op *op)
{
	return op->subject_kind == KTEXT_SUBJECT_SOME_FILTER &&
	       (name_matches(glob, "seccomp") || name_matches(glob, "socket_filter"));
}

static bool term_may_match(const struct term *term, const struct op *op)
{
	if (term->kind == TERM_ISOLATED || term->kind == TERM_CPU)
		return op_may_have_flushed(op);
	if (term->kind == TERM_SUBJECT && may_be_filter(term->text, op))
		return true;
	return term->scope && scope_may_have_op(term->scope, op->id);
}

bool filter_matches(const struct filter *filter, const struct op *op, bool generously)
{
	struct verdict verdict = {};

	for (size_t i = 0; i < filter->nr; i++) {
		struct term *term = &filter->terms[i];
		bool holds = term_matches(term, op);

		term->seen |= holds;
		weigh(&verdict, term,
		      holds || (generously && !term->inverted && term_may_match(term, op)));
	}
	return !verdict.excluded && verdict.held == verdict.asked;
}

bool filter_lacks_cpus(const struct filter *filter, const struct store_info *info)
{
	struct verdict verdict = {};

	for (size_t n = 0; n < filter->nr; n++) {
		const struct term *term = &filter->terms[n];

		if (term->inverted || (term->kind != TERM_ISOLATED && term->kind != TERM_CPU))
			continue;
		weigh(&verdict, term, false);
		for (size_t i = 0; i < info->nr_cpus; i++) {
			struct ktext_cpus run = info->cpus[i];

			run.hits = 1;
			weigh(&verdict, term,
			      hit_cpus(term, &(struct op){ .cpus = &run, .nr_cpus = 1 }));
		}
	}
	return verdict.held != verdict.asked;
}

bool filter_matches_change(const struct filter *filter, struct addrmap *map,
			   const struct change *change, uint64_t seq)
{
	struct verdict verdict = {};

	for (size_t i = 0; i < filter->nr; i++) {
		const struct term *term = &filter->terms[i];

		if (is_place(term))
			weigh(&verdict, term, scope_has_change(term->scope, map, change, seq));
	}
	return !verdict.excluded && verdict.held == verdict.asked;
}
