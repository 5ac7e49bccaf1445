// SPDX-License-Identifier: GPL-2.0
/* A limit that is exceeded fails, whatever is missing. One that is not passes only if nothing is. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "commands/gate.h"
#include "print/listing.h"

struct limit {
	const char *option;
	const char *one, *many;
	uint64_t limit, value;
	const char *doubt; /* why there may be more, or NULL */
};

bool gate_asserts(const struct gate *gate)
{
	return gate->max_ops != UNKNOWN || gate->max_cross_calls != UNKNOWN ||
	       gate->max_tlb_flushes != UNKNOWN || gate->baseline;
}

void gate_count(struct gate *gate, const struct op *op)
{
	bool is_new = gate->baseline && !baseline_has(gate->baseline, op);

	totals_add(&gate->totals, op);
	if (is_new)
		breakdown_add(&gate->new_subjects, op);
	if (is_new || gate->max_ops != UNKNOWN ||
	    (gate->max_cross_calls != UNKNOWN && op->cross_calls) ||
	    (gate->max_tlb_flushes != UNKNOWN && op->tlb_flushes)) {
		if (gate->nr_offenders < OFFENDERS_MAX)
			gate->offenders[gate->nr_offenders] = op_dup(op);
		gate->nr_offenders++;
	}
}

static void assertion_json(const struct limit *limit, int status)
{
	struct json json;

	json_begin(&json, "assertion");
	json_string(&json, "option", limit->option);
	json_uint(&json, "limit", limit->limit);
	json_uint(&json, "value", limit->value);
	if (status == STATUS_GAP)
		json_null(&json, "passed");
	else
		json_bool(&json, "passed", status == STATUS_OK);
	json_end(&json);
}

/* Gives the verdict on @name. @why, which this frees, is NULL if it has passed. */
static int conclude(struct report *report, const char *name, const struct limit *limit, int status,
		    char *why)
{
	if (report->format == REPORT_JSON)
		assertion_json(limit, status);
	report_case(report, name, status, why);
	if (status == STATUS_CHECK_FAILED)
		msg_error("%s failed: %s", name, why);
	free(why);
	return status;
}

static int check_limit(struct report *report, const struct limit *limit)
{
	const char *noun = limit->value == 1 ? limit->one : limit->many;
	char *name, *why = NULL;
	int status = STATUS_OK;

	if (limit->limit == UNKNOWN)
		return STATUS_OK;
	name = xasprintf("%s %" PRIu64, limit->option, limit->limit);
	if (limit->value > limit->limit) {
		status = STATUS_CHECK_FAILED;
		why = xasprintf("%" PRIu64 " %s", limit->value, noun);
	} else if (limit->doubt) {
		status =
			msg_fail(STATUS_GAP,
				 "cannot tell whether %s holds: there may be more than the %" PRIu64
				 " %s seen, as %s",
				 name, limit->value, noun, limit->doubt);
		why = xasprintf("cannot tell, as %s", limit->doubt);
	}
	conclude(report, name, limit, status, why);
	free(name);
	return status;
}

static void list_new_subjects(struct gate *gate, const struct report *report)
{
	breakdown_rank(&gate->new_subjects);
	for (size_t i = 0; i < gate->new_subjects.nr_rows; i++) {
		const struct breakdown_row *row = gate->new_subjects.rows[i];
		const char *cause = row->mixed ? NULL : cause_name(row->cause);
		struct json json;

		if (report->format == REPORT_JSON) {
			json_begin(&json, "new_subject");
			json_string(&json, "subject", row->name);
			json_string(&json, "cause", cause);
			json_uint(&json, "ops", row->totals.ops);
			json_end(&json);
		} else if (report->format != REPORT_PROMETHEUS) {
			text_printf(stdout, "not in the baseline: %s (%s)\n",
				    row->name ?: "(unnamed)", cause ?: "several causes");
		}
	}
}

static int check_baseline(struct gate *gate, struct report *report, const char *doubt)
{
	const struct limit limit = { "--baseline", .value = gate->new_subjects.nr_rows };
	const char *first;

	if (!gate->baseline)
		return STATUS_OK;
	list_new_subjects(gate, report);
	first = limit.value ? gate->new_subjects.rows[0]->name ?: "(unnamed)" : NULL;
	if (first && gate->baseline->complete)
		return conclude(report, limit.option, &limit, STATUS_CHECK_FAILED,
				xasprintf("%" PRIu64 " new subject%s, %s %s", limit.value,
					  text_plural(limit.value),
					  limit.value == 1 ? "namely" : "such as", first));
	if (first)
		doubt = "the baseline is incomplete, and may have had those subjects";
	if (!doubt)
		return conclude(report, limit.option, &limit, STATUS_OK, NULL);
	msg_error("cannot tell whether --baseline holds, as %s", doubt);
	return conclude(report, limit.option, &limit, STATUS_GAP,
			xasprintf("cannot tell, as %s", doubt));
}

static void list_offenders(const struct gate *gate, const struct report *report)
{
	struct listing listing = { .json = report->format == REPORT_JSON };

	if (report->format == REPORT_PROMETHEUS)
		return;
	if (!listing.json)
		putchar('\n');
	for (size_t i = 0; i < MIN(gate->nr_offenders, OFFENDERS_MAX); i++)
		listing_fit(&listing, gate->offenders[i]);
	for (size_t i = 0; i < MIN(gate->nr_offenders, OFFENDERS_MAX); i++)
		listing_op(&listing, gate->offenders[i]);
	if (gate->nr_offenders > OFFENDERS_MAX)
		msg_note("these are the first %d of %" PRIu64 ": 'ktextctl query' lists all",
			 OFFENDERS_MAX, gate->nr_offenders);
}

int gate_judge(struct gate *gate, struct report *report, const char *doubt)
{
	const struct totals *totals = &gate->totals;
	const char *unfinished = totals->unfinished ? "some operations have not ended" : NULL;
	const char *uncounted = totals->uncounted ? "the module did not count them" : NULL;
	const char *cost_doubt = doubt ?: unfinished;
	const struct limit limits[] = {
		{ "--max-ops", "operation", "operations", gate->max_ops, totals->ops, doubt },
		{ "--max-cross-calls", "cross-call", "cross-calls", gate->max_cross_calls,
		  totals->cross_calls, cost_doubt },
		{ "--max-tlb-flushes", "TLB flush", "TLB flushes", gate->max_tlb_flushes,
		  totals->tlb_flushes, cost_doubt ?: uncounted },
	};
	bool offended = gate->new_subjects.nr_rows;
	int status = STATUS_OK;

	if (!gate_asserts(gate)) {
		status = doubt ? STATUS_GAP : STATUS_OK;
		report_case(report, "all operations were seen", status, doubt);
		return status;
	}
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		offended |= limits[i].value > limits[i].limit;
	if (offended)
		list_offenders(gate, report);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		status = status_worse(status, check_limit(report, &limits[i]));
	return status_worse(status, check_baseline(gate, report, doubt));
}

void gate_free(struct gate *gate)
{
	for (size_t i = 0; i < OFFENDERS_MAX; i++)
		free(gate->offenders[i]);
	breakdown_clear(&gate->new_subjects);
	baseline_close(gate->baseline);
}
