// SPDX-License-Identifier: GPL-2.0
/* Prints an operation or a gap as one line of a table, or of JSON. */
#include <inttypes.h>
#include <string.h>

#include "base/stdout.h"
#include "base/text.h"
#include "model/names.h"
#include "print/op.h"

#define SUBJECT_WIDTH 38
#define SUBJECT_WIDTH_MAX 80
#define UNNAMED "(unnamed)"
#define CONTINUES "\\_ "

static int print_json(const char *type, const struct fields *fields)
{
	struct json json;

	json_begin(&json, type);
	fields_json(&json, fields);
	return json_end(&json);
}

int op_json(const struct op *op)
{
	struct fields fields;

	op_fields(&fields, op);
	return print_json("op", &fields);
}

void op_table_start(struct op_table *table)
{
	if (table->started)
		return;
	if (table->subject_width < SUBJECT_WIDTH)
		table->subject_width = SUBJECT_WIDTH;
	printf("%s%-12s %5s  %-11s  %-*s %5s %7s %6s  %s%s\n", color(COLOR_BOLD), "TIME", "OP",
	       "CAUSE", table->subject_width, "SUBJECT", "SITES", "XCALLS", "TOOK", "TASK",
	       color(COLOR_RESET));
	table->started = true;
	table->request = UNKNOWN;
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
		if (op->cause == KTEXT_CAUSE_KPROBE)
			return "(un)optimised";
		return module ? "init text freed" : "updated";
	default:
		return "changed";
	}
}

/* Prints what was done to the subject, and returns its width. With no @out, only counts. */
static int put_predicate(FILE *out, const struct op *op)
{
	int width = text_put(out, op->new_target ? " -> " : " ");

	width += text_put(out, op->new_target ?: action_words(op));
	if (op->via) {
		width += text_put(out, " (");
		width += text_put(out, via_name(op->via));
		width += text_put(out, ")");
	}
	return width;
}

/* Prints "sched_schedstats on" or the like, and returns its width. */
static int print_subject(const struct op *op)
{
	int width;

	color_set(COLOR_BOLD);
	width = text_put(stdout, op->subject ?: UNNAMED);
	color_set(COLOR_RESET);
	return width + put_predicate(stdout, op);
}

void op_table_fit(struct op_table *table, const struct op *op)
{
	int width = text_width(CONTINUES) + text_width(op->subject ?: UNNAMED) +
		    put_predicate(NULL, op);

	if (width <= SUBJECT_WIDTH_MAX && width > table->subject_width)
		table->subject_width = width;
}

/* Prints the isolated CPUs that @op hit, as a list of ranges like that of isolcpus. */
static void print_isolated(const struct op *op)
{
	const char *before = " isolated:";

	color_set(COLOR_RED);
	for (size_t i = 0; i < op->nr_cpus; i++) {
		uint64_t first = op->cpus[i].first, end = first + op->cpus[i].count;

		if (!cpus_isolated_hit(&op->cpus[i]))
			continue;
		while (i + 1 < op->nr_cpus && cpus_isolated_hit(&op->cpus[i + 1]) &&
		       op->cpus[i + 1].first == end)
			end += op->cpus[++i].count;
		printf("%s%" PRIu64, before, first);
		if (end - first > 1)
			printf("-%" PRIu64, end - 1);
		before = ",";
	}
	color_set(COLOR_RESET);
}

/* Prints a space, and then @number aligned to the right. */
static void print_column(const char *number, int width)
{
	text_spaces(stdout, 1 + MAX(0, width - (int)strlen(number)));
	text_put(stdout, number);
}

static void print_task(const char *before, const struct task *task)
{
	char number[TEXT_NUMBER_MAX];

	text_put(stdout, before);
	text_put(stdout, task->comm);
	text_put(stdout, "[");
	text_put(stdout, text_number(number, task->pid));
	text_put(stdout, "]");
}

int op_print(struct op_table *table, const struct op *op)
{
	char number[TEXT_NUMBER_MAX];
	int width = 0;

	op_table_start(table);
	text_pad(stdout, text_time(number, op->time_ns), 12);
	print_column(text_number(number, op->id), 5);
	text_spaces(stdout, 2);
	color_set(cause_color(op->cause));
	text_pad(stdout, cause_name(op->cause), 11);
	color_set(COLOR_RESET);
	text_spaces(stdout, 2);

	if (op->request != UNKNOWN && op->request == table->request)
		width = text_put(stdout, CONTINUES);
	width += print_subject(op);
	text_spaces(stdout, table->subject_width - width);
	table->request = op->request;
	print_column(text_number(number, op->ended ? op->sites : UNKNOWN), 5);
	print_column(text_number(number, op->ended ? op->cross_calls : UNKNOWN), 7);
	print_column(text_duration(number, op->ended ? op->duration_ns : UNKNOWN), 6);

	if (op->task.comm)
		print_task("  ", &op->task);
	else
		text_put(stdout, "  ?");
	if (op->work)
		text_printf(stdout, " in %s", op->work);
	if (op->asker.comm)
		print_task(" for ", &op->asker);
	if (op_hit_isolated(op))
		print_isolated(op);
	putchar('\n');
	return stdout_check();
}

int gap_json(const struct gap *gap)
{
	struct fields fields;

	gap_fields(&fields, gap);
	return print_json("gap", &fields);
}

int gap_print(const struct gap *gap)
{
	char since[TEXT_NUMBER_MAX], until[TEXT_NUMBER_MAX];

	printf("%s-- gap: %" PRIu64 " %s%s %s between %s and %s --%s\n", color(COLOR_RED),
	       gap->lost, gap->missed ? "event" : "record", text_plural(gap->lost),
	       gap->missed ? "missed by the module" : "lost", text_time(since, gap->since_ns),
	       text_time(until, gap->until_ns), color(COLOR_RESET));
	return stdout_check();
}
