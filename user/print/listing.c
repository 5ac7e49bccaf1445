// SPDX-License-Identifier: GPL-2.0
/* Prints the operations that watch and query have selected, with their stacks and changes. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/terminal.h"
#include "base/text.h"
#include "model/event.h"
#include "model/fields.h"
#include "print/change.h"
#include "print/code.h"
#include "print/listing.h"

#define SUBJECT_WIDTH 38
#define SUBJECT_WIDTH_MAX 80
/* What the other columns take up, apart from the time. A task gets at least TASK_WIDTH. */
#define LEFT_WIDTH 21
#define COST_WIDTH 21
#define TASK_WIDTH 18
#define SUBJECT_WIDTH_MIN 24
#define UNNAMED "(unnamed)"
#define CONTINUES "\\_ "

static void fit_terminal(struct listing *listing)
{
	int room = terminal_width() - text_time_width() - LEFT_WIDTH - TASK_WIDTH;

	listing->narrow = room - COST_WIDTH < SUBJECT_WIDTH_MIN + 6;
	room = MAX(listing->narrow ? room : room - COST_WIDTH, SUBJECT_WIDTH_MIN);
	/* Rows that are still to come may be of any width, so they get what there is. */
	if (terminal_width() != INT_MAX && !listing->subject_width)
		listing->subject_width = SUBJECT_WIDTH_MAX - 20;
	listing->subject_width = MIN(MAX(listing->subject_width, SUBJECT_WIDTH), room);
}

void listing_start(struct listing *listing)
{
	if (listing->started || listing->json)
		return;
	fit_terminal(listing);
	printf("%s%-*s %5s  %-11s  %-*s%s  TASK%s\n", color(COLOR_BOLD), text_time_width(), "TIME",
	       "OP", "CAUSE", listing->subject_width, "SUBJECT",
	       listing->narrow ? "" : " SITES  XCALLS   TOOK", color(COLOR_RESET));
	listing->started = true;
	listing->request = UNKNOWN;
}

static enum color cause_color(uint32_t cause)
{
	switch (cause) {
	case KTEXT_CAUSE_STATIC_KEY:
	case KTEXT_CAUSE_STATIC_CALL:
		return COLOR_GREEN;
	case KTEXT_CAUSE_FTRACE:
	case KTEXT_CAUSE_KPROBE:
		return COLOR_CYAN;
	case KTEXT_CAUSE_BPF:
		return COLOR_MAGENTA;
	case KTEXT_CAUSE_UNKNOWN:
		return COLOR_RED;
	default:
		return COLOR_YELLOW;
	}
}

static const char *action_words(const struct op *op)
{
	bool module = op->cause == KTEXT_CAUSE_MODULE;

	switch (op->action) {
	case KTEXT_ACTION_ENABLE:
		return "on";
	case KTEXT_ACTION_DISABLE:
		return "off";
	case KTEXT_ACTION_RETARGET:
		return "retargeted";
	case KTEXT_ACTION_CREATE:
		return module ? "loaded" : "created";
	case KTEXT_ACTION_DESTROY:
		return module ? "unloaded" : "freed";
	case KTEXT_ACTION_UPDATE:
		if (op->detail || op->cause == KTEXT_CAUSE_KPROBE)
			return op->detail ?: "(un)optimised";
		return module ? "init text freed" : "updated";
	default:
		return "changed";
	}
}

/* Prints what was done to the subject, and returns its width. With no @out, only counts. */
static int put_predicate(FILE *out, const struct op *op)
{
	int width = text_put(out, op->new_target ? " -> " : " ");

	if (op->detail && op->action != KTEXT_ACTION_UPDATE) {
		width += text_put(out, op->detail);
		width += text_put(out, " ");
	}
	width += text_put(out, op->new_target ?: action_words(op));
	if (op->via || op->owner) {
		width += text_put(out, " (");
		width += text_put(out, op->via ? via_name(op->via) : "");
		width += text_put(out, op->via && op->owner ? ", " : "");
		width += text_put(out, op->owner ?: "");
		width += text_put(out, ")");
	}
	return width;
}

/* Prints "sched_schedstats on" or the like within @room on a terminal, and returns its width. */
static int print_subject(const struct op *op, int room)
{
	bool fitted = terminal_width() != INT_MAX;
	const char *subject = op->subject ?: UNNAMED;
	struct op shown = *op;
	int width;

	/* The less important words go first, and then the middle of the subject. */
	if (fitted && text_width(subject) + put_predicate(NULL, &shown) > room)
		shown.owner = NULL;
	if (fitted && text_width(subject) + put_predicate(NULL, &shown) > room) {
		shown.via = KTEXT_VIA_NONE;
		if (put_predicate(NULL, &shown) > room / 2)
			shown.new_target = NULL;
	}
	color_set(COLOR_BOLD);
	width = fitted ? text_put_within(stdout, subject, room - put_predicate(NULL, &shown)) :
			 text_put(stdout, subject);
	color_set(COLOR_RESET);
	return width + put_predicate(stdout, &shown);
}

bool listing_folds(struct listing *listing, const struct op *op)
{
	const struct filter *filter = listing->selection->filter;
	bool folds = !listing->json && !listing->all && op_is_routine(op);

	for (size_t i = 0; folds && i < filter->nr; i++)
		folds = filter->terms[i].inverted || filter->terms[i].kind == TERM_SINCE ||
			filter->terms[i].kind == TERM_UNTIL;
	listing->nr_folded += folds;
	return folds;
}

void listing_tell_folded(const struct listing *listing)
{
	if (listing->nr_folded)
		msg_note("folded %" PRIu64
			 " operation%s on libbpf's probes or on init text: --all shows them",
			 listing->nr_folded, text_plural(listing->nr_folded));
}

void listing_fit(struct listing *listing, const struct op *op)
{
	int width = text_width(CONTINUES) + text_width(op->subject ?: UNNAMED) +
		    put_predicate(NULL, op);

	if (width <= SUBJECT_WIDTH_MAX && width > listing->subject_width)
		listing->subject_width = width;
}

void op_put_title(FILE *out, const struct op *op)
{
	text_put(out, op->subject ?: UNNAMED);
	put_predicate(out, op);
}

void op_put_cpus(FILE *out, const struct op *op, unsigned int flags)
{
	uint64_t first, end = 0;

	while ((first = op_next_cpu(op, end, flags)) != UNKNOWN) {
		fprintf(out, "%s%" PRIu64, end ? "," : "", first);
		for (end = first + 1; op_next_cpu(op, end, flags) == end;)
			end++;
		if (end - first > 1)
			fprintf(out, "-%" PRIu64, end - 1);
	}
}

/* Prints a space, and then @number aligned to the right. */
static void print_column(const char *number, int width)
{
	text_spaces(stdout, 1 + MAX(0, width - (int)strlen(number)));
	text_put(stdout, number);
}

static void put_task(FILE *out, const char *before, const struct task *task)
{
	char number[TEXT_NUMBER_MAX];

	text_put(out, before);
	text_put(out, task->comm);
	text_put(out, "[");
	text_put(out, text_number(number, task->pid));
	text_put(out, "]");
}

void op_put_task(FILE *out, const struct op *op)
{
	if (op->task.comm)
		put_task(out, "", &op->task);
	else
		text_put(out, "?");
	if (op->work)
		text_printf(out, " in %s", op->work);
	if (op->asker.comm)
		put_task(out, " for ", &op->asker);
}

/* An operation that follows another of the same request is indented under it. */
static void op_print(struct listing *listing, const struct op *op)
{
	char number[TEXT_NUMBER_MAX];
	int width = 0;

	listing_start(listing);
	text_pad(stdout, text_time(number, op->time_ns), text_time_width());
	print_column(text_number(number, op->id), 5);
	text_spaces(stdout, 2);
	color_set(cause_color(op->cause));
	text_pad(stdout, cause_name(op->cause), 11);
	color_set(COLOR_RESET);
	text_spaces(stdout, 2);

	if (op->request != UNKNOWN && op->request == listing->request)
		width = text_put(stdout, CONTINUES);
	width += print_subject(op, listing->subject_width - width);
	text_spaces(stdout, listing->subject_width - width);
	listing->request = op->request;
	if (!listing->narrow) {
		print_column(text_number(number, op->ended ? op->sites : UNKNOWN), 5);
		print_column(text_number(number, op->ended ? op->cross_calls : UNKNOWN), 7);
		print_column(text_duration(number, op->ended ? op->duration_ns : UNKNOWN), 6);
	}

	text_spaces(stdout, 2);
	op_put_task(stdout, op);
	if (op_hit_isolated(op)) {
		printf("%s isolated:", color(COLOR_RED));
		op_put_cpus(stdout, op, CPUS_LEFT_ALONE);
		color_set(COLOR_RESET);
	}
	putchar('\n');
}

/* A call may be the last instruction of its function, and return past the end. */
void op_find_caller(struct addrmap *map, const struct op *op, size_t i, struct location *location)
{
	location_find(map, op->stack[i] - 1, op->first_seq, location);
	location->addr = op->stack[i];
}

static int list_op(struct listing *listing, const struct op *op)
{
	struct location location;
	struct fields fields;
	struct json json;

	if (!listing->json) {
		op_print(listing, op);
		for (size_t i = 0; listing->stack && i < op->nr_stack; i++) {
			op_find_caller(listing->selection->map, op, i, &location);
			location_put_indented(&location);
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
			op_find_caller(listing->selection->map, op, i, &location);
			json_object_begin(&json, NULL);
			location_json(&json, &location);
			json_object_end(&json);
		}
		json_array_end(&json);
	}
	return json_end(&json);
}

static int list_batch(const struct batch *batch, void *arg)
{
	const struct listing *listing = arg;
	const struct selection *selection = listing->selection;
	int err = 0;

	for (const struct change *c = batch->changes; c < batch->changes + batch->nr && !err; c++)
		if (!listing->matching ||
		    filter_matches_change(selection->filter, selection->map, c, batch->seq))
			err = change_print(selection, batch, c, listing->json);
	return err;
}

int listing_op(struct listing *listing, const struct op *op)
{
	struct store_filter own = STORE_FILTER_ALL;
	int err = list_op(listing, op);

	if (err || !(listing->changes || listing->matching))
		return err;
	own.op = (struct span){ op->id, op->id };
	own.seq = (struct span){ op->first_seq, op->ended ? op->last_seq : UINT64_MAX };
	if (listing->matching && !listing->selection->following)
		own.addr = filter_addresses(listing->selection->filter);
	return store_batches(listing->selection->store, &own, list_batch, listing);
}

int listing_gap(struct listing *listing, const struct gap *gap)
{
	listing_start(listing);
	return gap_print(gap, listing->json);
}

static int by_request(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return compare_u64(a->request, b->request) ?: compare_u64(a->leader, b->leader);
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
		ops[i].leader = i;
	qsort(ops, nr, sizeof(*ops), by_request);
	for (size_t i = 1; i < nr; i++)
		if (ops[i].request != UNKNOWN && ops[i].request == ops[i - 1].request)
			ops[i].leader = ops[i - 1].leader;
	qsort(ops, nr, sizeof(*ops), by_leader);
}
