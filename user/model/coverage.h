/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a history falls short of what happened. Every command asks coverage_of()
 * about the part of the history that its answer depends on.
 */
#ifndef KTEXT_MODEL_COVERAGE_H
#define KTEXT_MODEL_COVERAGE_H

#include "model/info.h"

/* The part of a history that an answer depends on. Start from QUESTION_ALL and narrow it. */
struct question {
	struct span time;
	struct span seq;
};

#define QUESTION_ALL ((struct question){ SPAN_ALL, SPAN_ALL })

/* Only the shortfalls that touch the question are counted. */
struct coverage {
	size_t nr_gaps;
	uint64_t lost; /* records that were overwritten before they were read */
	uint64_t missed; /* events that the module could not record */
	bool cut_short; /* the history ended early, and the question goes on beyond that */
	bool blind; /* ftrace had shut itself down, and the module's hooks with it */
	size_t missing_hooks;
	/*
	 * Operations or changes may be missing, so the answer cannot be certain.
	 * A missing hook does not set this, because it only loses some detail.
	 */
	bool incomplete;
};

bool gap_touches(const struct gap *gap, struct question question);

struct coverage coverage_of(const struct store_info *info, const struct gap *gaps, size_t nr_gaps,
			    struct question question);

/* Calls @say with one sentence for each shortfall. The sentence lasts until @say returns. */
void coverage_describe(const struct coverage *coverage, const struct store_info *info,
		       void (*say)(const char *sentence, void *arg), void *arg);

/* Warns of every shortfall except gaps, which commands show in place. @path may be NULL. */
void coverage_warn(const struct store_info *info, const char *path);

#endif
