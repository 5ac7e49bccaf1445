// SPDX-License-Identifier: GPL-2.0
/* Decides how a history falls short, and puts that into words. */
#include <inttypes.h>

#include "base/alloc.h"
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

size_t coverage_describe(struct coverage coverage, const struct store_info *info, char ***lines)
{
	uint64_t lost = coverage.lost + coverage.missed;
	char end[TEXT_NUMBER_MAX];
	size_t nr = 0;

	*lines = NULL;
	if (coverage.nr_gaps)
		*array_push(*lines, nr) = xasprintf("incomplete: %" PRIu64
						    " record%s lost in %zu gap%s",
						    lost, text_plural(lost), coverage.nr_gaps,
						    text_plural(coverage.nr_gaps));
	if (coverage.cut_short)
		*array_push(*lines,
			    nr) = xasprintf("incomplete: the recording was cut short at %s by %s",
					    text_time(end, info->end_ns), early_end(info->state));
	if (coverage.blind)
		*array_push(*lines, nr) = xstrdup(
			"incomplete: ftrace had shut itself down, which blinds ktext until a reboot");
	for (size_t i = 0; i < info->nr_hooks; i++)
		if (!info->hooks[i].active)
			*array_push(*lines, nr) = xasprintf("reduced coverage: no hook on %s (%s)",
							    info->hooks[i].name,
							    info->hooks[i].purpose);
	return nr;
}

void coverage_warn(const struct store_info *info, const char *path)
{
	char **lines;
	size_t nr = coverage_describe(coverage_of(info, NULL, 0, QUESTION_ALL), info, &lines);

	for (size_t i = 0; i < nr; i++) {
		msg_warn("%s%s%s", path ?: "", path ? ": " : "", lines[i]);
		free(lines[i]);
	}
	free(lines);
}
