// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/stdout.h"
#include "base/text.h"
#include "model/names.h"
#include "print/op.h"

#define SUBJECT_WIDTH 38
#define SUBJECT_WIDTH_MAX 80
#define UNNAMED "(unnamed)"
#define CONTINUES "\\_ "

void op_cpus_json(struct json *json, const char *key, const struct op *op, unsigned int flags)
{
	if (!op->ended) {
		json_null(json, key);
		return;
	}
	json_array_begin(json, key);
	for (size_t i = 0; i < op->nr_cpus; i++) {
		const struct ktext_cpus *run = &op->cpus[i];

		if (!run->hits || (run->flags & flags) != flags)
			continue;
		for (uint64_t n = 0; n < run->count; n++)
			json_uint(json, NULL, run->first + n);
	}
	json_array_end(json);
}

static uint64_t if_known(bool known, uint64_t value)
{
	return known ? value : UNKNOWN;
}

void op_json_members(struct json *json, const struct op *op)
{
	json_uint(json, "id", op->id);
	json_uint(json, "request", op->request);
	json_uint(json, "time_ns", op->time_ns);
	json_uint(json, "duration_ns", if_known(op->ended, op->duration_ns));
	json_string(json, "cause", cause_name(op->cause));
	json_string(json, "subject", op->subject);
	json_string(json, "action", action_name(op->action));
	json_string(json, "via", via_name(op->via));
	json_uint(json, "pid", if_known(op->task.comm, op->task.pid));
	json_uint(json, "tid", if_known(op->task.comm, op->tid));
	json_string(json, "comm", op->task.comm);
	json_uint(json, "cpu", op->cpu);
	json_string(json, "work", op->work);
	if (op->asker.comm) {
		json_object_begin(json, "asker");
		json_uint(json, "pid", op->asker.pid);
		json_string(json, "comm", op->asker.comm);
		json_object_end(json);
	} else {
		json_null(json, "asker");
	}
	json_uint(json, "sites", if_known(op->ended, op->sites));
	json_uint(json, "sync_rounds", if_known(op->ended, op->sync_rounds));
	json_uint(json, "cross_calls", if_known(op->ended, op->cross_calls));
	json_string(json, "old_target", op->old_target);
	json_string(json, "new_target", op->new_target);
	json_uint(json, "ppid", if_known(op->parent.comm, op->parent.pid));
	json_string(json, "parent_comm", op->parent.comm);
	json_string(json, "cgroup", op->cgroup);
	op_cpus_json(json, "cpus", op, 0);
	op_cpus_json(json, "isolated_cpus", op, KTEXT_CPUS_ISOLATED);
	op_cpus_json(json, "nohz_full_cpus", op, KTEXT_CPUS_NOHZ_FULL);
}

int op_json(const struct op *op)
{
	struct json json;

	json_begin(&json, "op");
	op_json_members(&json, op);
	return json_end(&json);
}

static bool is_isolated_hit(const struct ktext_cpus *run)
{
	return run->hits && run->count &&
	       (run->flags & (KTEXT_CPUS_ISOLATED | KTEXT_CPUS_NOHZ_FULL));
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

/* What follows the subject. Only counts if @out is NULL. */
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

int op_print_subject(const struct op *op)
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

/* As a list of ranges, like those of isolcpus. */
static void print_isolated(const struct op *op)
{
	const char *before = " isolated:";

	color_set(COLOR_RED);
	for (size_t i = 0; i < op->nr_cpus; i++) {
		uint64_t first = op->cpus[i].first, end = first + op->cpus[i].count;

		if (!is_isolated_hit(&op->cpus[i]))
			continue;
		while (i + 1 < op->nr_cpus && is_isolated_hit(&op->cpus[i + 1]) &&
		       op->cpus[i + 1].first == end)
			end += op->cpus[++i].count;
		printf("%s%" PRIu64, before, first);
		if (end - first > 1)
			printf("-%" PRIu64, end - 1);
		before = ",";
	}
	color_set(COLOR_RESET);
}

/* After a space, and flush right. */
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
	width += op_print_subject(op);
	text_spaces(stdout, table->subject_width - width);
	table->request = op->request;
	print_column(text_number(number, if_known(op->ended, op->sites)), 5);
	print_column(text_number(number, if_known(op->ended, op->cross_calls)), 7);
	print_column(text_duration(number, if_known(op->ended, op->duration_ns)), 6);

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

void gap_json_members(struct json *json, const struct gap *gap)
{
	json_uint(json, "lost", gap->lost);
	json_uint(json, "first_seq", gap->first_seq);
	json_uint(json, "since_ns", gap->since_ns);
	json_uint(json, "until_ns", gap->until_ns);
	json_bool(json, "missed", gap->missed);
}

int gap_json(const struct gap *gap)
{
	struct json json;

	json_begin(&json, "gap");
	gap_json_members(&json, gap);
	return json_end(&json);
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
