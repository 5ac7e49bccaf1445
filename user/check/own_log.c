// SPDX-License-Identifier: GPL-2.0
/*
 * A report that the user gives is recognised by the microsecond of one of its lines or, if it has
 * no stamps, by its task and its registers.
 */
#include <string.h>

#include "base/alloc.h"
#include "check/own_log.h"

static uint64_t digest_of(const struct oops *oops)
{
	uint64_t digest = oops->nr_pids ? *oops->pids + 1 : 0;

	for (size_t i = 0; i < oops->nr_values; i++)
		if (*oops->values[i].name)
			digest = digest * 0x100000001b3 + oops->values[i].value;
	return digest;
}

static int add_report(struct log_report *report, void *arg)
{
	struct own_log *log = arg;
	struct oops oops;

	oops_parse(log->arch, report, &oops);
	*array_push(log->reports, log->nr) =
		(struct own_report){ *report, digest_of(&oops), !oops.incomplete && !oops.unsound };
	oops_free(&oops);
	return 0;
}

static int add_line(const struct log_line *line, void *splitter)
{
	return MIN(splitter_add_line(splitter, line), 0);
}

int own_log_update(struct own_log *log)
{
	struct splitter splitter = { log->arch, add_report, log };
	int err = store_log(log->store, &log->place, add_line, &splitter);

	splitter_flush(&splitter, true);
	return err;
}

void own_log_free(struct own_log *log)
{
	while (log->nr)
		log_report_free(&log->reports[--log->nr].report);
	free(log->reports);
}

static bool has_stamp(const struct log_report *report, uint64_t ns)
{
	for (size_t i = 0; i < report->nr && report->messages[i].stamp.value <= ns + NSEC_PER_SEC;
	     i++)
		if (report->messages[i].stamp.value == ns)
			return true;
	return false;
}

struct own_report *own_log_find(const struct own_log *log, const struct oops *pasted)
{
	uint64_t digest = digest_of(pasted);
	struct own_report *found = NULL;

	for (struct own_report *own = log->reports; own && own < log->reports + log->nr; own++) {
		const struct log_report *report = &own->report;

		if (pasted->stamp.kind == WHEN_LOG) {
			if (report->messages[report->nr - 1].stamp.value + NSEC_PER_SEC <
				    pasted->stamp.value ||
			    !has_stamp(report, pasted->stamp.value))
				continue;
			/* Two CPUs may report in one microsecond, and a user may edit a log. */
			if (pasted->incomplete || pasted->unsound || !own->is_whole ||
			    own->digest == digest)
				return own;
		} else if (digest && own->digest == digest) {
			if (found)
				return NULL;
			found = own;
		}
	}
	return found;
}
