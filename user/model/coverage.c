// SPDX-License-Identifier: GPL-2.0
/* Decides how a history falls short, and puts that into words. */
#include <inttypes.h>
#include <stdio.h>

#include "base/message.h"
#include "base/text.h"
#include "model/coverage.h"

/* What ended a history before its user meant it to, or NULL if it did not. */
static const char *early_end(enum store_state state)
{
	switch (state) {
	case STORE_CUT_SHORT:
		return "a recorder that was killed or could not write";
	case STORE_SIZE_LIMIT:
		return "its size limit";
	case STORE_UNLOADED:
		return "the unloading of the module";
	default:
		return NULL;
	}
}

bool gap_touches(const struct gap *gap, struct question question)
{
	return gap_end(gap) > question.seq.first && gap->first_seq <= question.seq.last &&
	       gap->until_ns >= question.time.first &&
	       (gap->since_ns == UNKNOWN || gap->since_ns <= question.time.last);
}

struct coverage coverage_of(const struct store_info *info, const struct gap *gaps, size_t nr_gaps,
			    struct question question)
{
	struct coverage coverage = {
		.cut_short = early_end(info->state) && question.time.last > info->end_ns,
		.blind = info->blind,
	};

	for (size_t i = 0; i < nr_gaps; i++) {
		if (!gap_touches(&gaps[i], question))
			continue;
		coverage.nr_gaps++;
		if (gaps[i].missed)
			coverage.missed += gaps[i].lost;
		else
			coverage.lost += gaps[i].lost;
	}
	for (size_t i = 0; i < info->nr_hooks; i++)
		coverage.missing_hooks += !info->hooks[i].active;
	coverage.incomplete = coverage.nr_gaps || coverage.cut_short || coverage.blind;
	return coverage;
}

void coverage_describe(const struct coverage *coverage, const struct store_info *info,
		       void (*say)(const char *sentence, void *arg), void *arg)
{
	uint64_t lost = coverage->lost + coverage->missed;
	char line[512], end[TEXT_NUMBER_MAX];

	if (coverage->nr_gaps) {
		snprintf(line, sizeof(line), "incomplete: %" PRIu64 " record%s lost in %zu gap%s",
			 lost, text_plural(lost), coverage->nr_gaps,
			 text_plural(coverage->nr_gaps));
		say(line, arg);
	}
	if (coverage->cut_short) {
		snprintf(line, sizeof(line), "incomplete: the recording was cut short at %s by %s",
			 text_time(end, info->end_ns), early_end(info->state));
		say(line, arg);
	}
	if (coverage->blind)
		say("incomplete: ftrace had shut itself down, which blinds ktext until a reboot",
		    arg);
	for (size_t i = 0; i < info->nr_hooks; i++) {
		if (info->hooks[i].active)
			continue;
		snprintf(line, sizeof(line), "reduced coverage: no hook on %s (%s)",
			 info->hooks[i].name, info->hooks[i].purpose);
		say(line, arg);
	}
}

static void warn(const char *sentence, void *path)
{
	if (path)
		msg_warn("%s: %s", (const char *)path, sentence);
	else
		msg_warn("%s", sentence);
}

void coverage_warn(const struct store_info *info, const char *path)
{
	struct coverage coverage = coverage_of(info, NULL, 0, QUESTION_ALL);

	coverage_describe(&coverage, info, warn, (void *)path);
}
