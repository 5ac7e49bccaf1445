/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a history says about itself, and how it falls short of what happened. Every command
 * asks coverage_of() about the part of the history that its answer depends on.
 */
#ifndef KTEXT_MODEL_COVERAGE_H
#define KTEXT_MODEL_COVERAGE_H

#include "model/event.h"

/* An older module or recording names neither its architecture nor its page size. */
#define DEFAULT_ARCH "x86_64"
#define DEFAULT_PAGE_SIZE 4096

/* These values are in recordings. */
enum store_state {
	STORE_RECORDING, /* its recorder is still at work */
	STORE_COMPLETE,
	STORE_CUT_SHORT, /* its recorder was killed, or could not write */
	STORE_SIZE_LIMIT, /* it was ended by --max-size */
	STORE_UNLOADED, /* it was ended by the module's unloading */
	STORE_LIVE,
};

/* What a history holds, or what a command needs of it. These are in recordings too. */
#define STORE_CHANGES 0x1 /* batches; operations, regions and gaps need no flag */
#define STORE_TEXT 0x2 /* images */
#define STORE_TABLES 0x4 /* tables, including those of modules that are gone */
#define STORE_ALL (STORE_CHANGES | STORE_TEXT | STORE_TABLES)
/* This is apart from those, as an older module or recording has none. */
#define STORE_ATTACHMENTS 0x8
#define NO_ATTACHMENTS \
	"this history is from a ktext that did not record attachments: upgrade both parts"

/* Strings are never NULL in what a store or a source returns. */
struct store_info {
	uint64_t instance;
	const char *release; /* uname -r */
	const char *version; /* uname -v */
	const char *host;
	const char *arch; /* a name for arch_named() */
	uint32_t page_size;
	enum store_state state;
	unsigned int holds;

	/* It has the records from start_seq to end_seq - 1, except for those in gaps. */
	uint64_t start_seq, start_ns;
	uint64_t end_seq, end_ns;
	int64_t wall_offset_ns; /* CLOCK_REALTIME minus CLOCK_MONOTONIC, at the start */

	const struct hook *hooks;
	size_t nr_hooks;
	bool blind; /* ftrace had shut itself down */
	/* The CPUs that were online at the start, with their flags. Their hits are 0. */
	const struct ktext_cpus *cpus;
	size_t nr_cpus;
};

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

/* Makes a sentence for each shortfall, and returns how many. Free them and their array. */
size_t coverage_describe(struct coverage coverage, const struct store_info *info, char ***lines);

/* Warns of every shortfall except gaps, which commands show in place. @path may be NULL. */
void coverage_warn(const struct store_info *info, const char *path);

#endif
