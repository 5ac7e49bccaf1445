/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a history says about itself, and how it falls short of what happened. coverage_of() counts
 * the shortfalls that touch a question. Commands ask through doubt_of() in replay/doubt.h.
 */
#ifndef KTEXT_MODEL_COVERAGE_H
#define KTEXT_MODEL_COVERAGE_H

#include "base/wall.h"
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
	STORE_DUMPED, /* it is from a crash dump, and ends where the kernel stopped */
	STORE_LIVE,
};

/* What a history holds, or what a command needs of it. These are in recordings too. */
#define STORE_CHANGES 0x1 /* batches; operations, regions and gaps need no flag */
#define STORE_TEXT 0x2 /* images */
#define STORE_TABLES 0x4 /* tables, including those of modules that are gone */
#define STORE_ALL (STORE_CHANGES | STORE_TEXT | STORE_TABLES)
/* This is apart from those, as an older module or recording has none. */
#define STORE_ATTACHMENTS 0x8
/* Some attachments may have come or gone without a trace in this history. */
#define STORE_UNSURE_ATTACHMENTS 0x10
/* The regions and attachments that are older than the history were never listed in it. */
#define STORE_UNLISTED 0x20
/* Its folder has earlier history that this one leaves out: of another load, or unreadable. */
#define STORE_EARLIER_LOAD 0x40
#define STORE_EARLIER_PART 0x80
#define STORE_EARLIER (STORE_EARLIER_LOAD | STORE_EARLIER_PART)
/* It has the reports of the kernel's log, and with the second flag perhaps not all of them. */
#define STORE_LOG 0x100
#define STORE_UNSURE_LOG 0x200
#define UNSURE_ATTACHMENTS "this history may lack some attachments, or the ends of some"

/* One moment on CLOCK_MONOTONIC and on the clock of the kernel's log. A @log_ns of 0 means none. */
struct clock_pair {
	uint64_t ns, log_ns;
};

/* Moves @ns to another clock, which read @to when its own read @from. No time is before 0. */
static inline uint64_t clock_convert(uint64_t ns, uint64_t from, uint64_t to)
{
	return MAX((int64_t)(ns - from + to), 0);
}

/* How far the log's clock may be off after @ns. NTP slews by at most 500 parts in a million. */
static inline uint64_t clock_blur(uint64_t ns)
{
	const uint64_t skew_between_cpus = 1000000;

	return skew_between_cpus + ns / 2000;
}

/* The earliest that the log's clock can have read at time @ns. */
static inline uint64_t clock_log_before(struct clock_pair pair, uint64_t ns)
{
	return clock_convert(ns, pair.ns + clock_blur(distance_between(ns, pair.ns)), pair.log_ns);
}

/* But for @zone, strings are never NULL in what a store or a source returns. */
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
	struct wall_clock wall; /* a store or a writer owns the steps of its own */
	struct clock_pair stamp; /* for a history that has no operation to give a nearer one */

	const struct tap *taps;
	size_t nr_taps;
	bool blind; /* ftrace had shut itself down, at some time after @sighted_ns */
	uint64_t sighted_ns;
	/* The CPUs that were online at the start, with their flags. Their hits are 0. */
	const struct ktext_cpus *cpus;
	size_t nr_cpus;
	const char *zone; /* the machine's, as a value for TZ */
};

static inline bool attachments_are_unsure(const struct store_info *info)
{
	return info->holds & (STORE_UNSURE_ATTACHMENTS | STORE_UNLISTED);
}

/* What an answer is made of. */
#define ASKS_CHANGES 0x01
#define ASKS_OPS 0x02
#define ASKS_MAPPINGS 0x04 /* which memory was executable */
#define ASKS_OWNERS 0x08 /* all regions, the inner ones too */
#define ASKS_IMAGES 0x10
#define ASKS_ALL 0x1f
/* Only a replay can weigh the rest. */
#define ASKS_RECORDS 0x20 /* each record from the first position up to the last */
#define ASKS_LISTING 0x40 /* a list of all regions, which no gap parts from the last position */
#define ASKS_OWNER 0x80 /* that the region, or nothing, had those addresses at the moment */
#define ASKS_NAMES 0x100 /* the symbols of the region */
#define ASKS_ATTACHMENTS 0x200

/* What an answer does not rest on, so that the loss of its records does not matter. */
enum spared {
	SPARES_NOTHING,
	SPARES_FILTERS, /* classic ones */
	SPARES_PROGRAMS, /* those, and eBPF that was loaded without privilege */
};

enum moment_doubt {
	MOMENT_EXACT,
	/* With these, seq is only the nearest position that the history has. */
	MOMENT_IN_GAP,
	MOMENT_TOO_EARLY,
	MOMENT_TOO_LATE,
};

struct moment {
	uint64_t seq;
	uint64_t ns; /* UNKNOWN for an operation whose time is not known */
	enum moment_doubt doubt;
	uint64_t blur_ns; /* as in its WHEN */
	bool is_end; /* it was asked for as the end, and so as the latest state of things */
};

/*
 * The part of a history that an answer depends on. Start from QUESTION() and narrow it. A time
 * of 0 stands for the history's start, and UNKNOWN for the end that its user meant it to have.
 */
struct question {
	struct span time;
	struct span seq;
	struct span addr;
	unsigned int asks;
	const struct moment *moment; /* the last one that it is about, or NULL for any */
	const struct region *region; /* or NULL */
	enum spared spares;
};

#define QUESTION(asks) ((struct question){ SPAN_ALL, SPAN_ALL, SPAN_ALL, asks })
#define QUESTION_ALL QUESTION(ASKS_ALL)

static inline struct question apart_from_filters(struct question question)
{
	question.spares = SPARES_PROGRAMS;
	return question;
}

/* Times are printed rounded down to this, and a printed start or end must count as within. */
#define PRINTED_NS 1000

/* All that a history knows to be missing from it. */
struct shortfalls {
	const struct gap *gaps;
	size_t nr_gaps;
	const struct region *const *markers; /* those with KTEXT_REGION_UNTRACKED */
	size_t nr_markers;
	const struct image *lost_images;
	size_t nr_lost_images;
};

/* Only the shortfalls that touch the question are counted. */
struct coverage {
	size_t nr_gaps;
	uint64_t lost; /* records that were overwritten before they were read */
	uint64_t missed; /* events that the module could not record */
	size_t nr_damaged; /* of the gaps, those that are damage to a recording */
	size_t nr_of_filters; /* and those that hide only filters */
	bool outside; /* the question names a time that the history does not reach */
	bool cut_short; /* the history ended early, and the question goes on beyond that */
	bool starts_late; /* the question goes back to the start, and the folder has more before it */
	bool blind; /* ftrace had shut itself down, and the module's taps with it */
	bool unlisted; /* the history does not say what was there before it */
	bool untracked; /* there was code that had no region */
	size_t lost_images;
	size_t missing_taps;
	/*
	 * One of the above keeps the answer from being certain. A missing tap does not set this,
	 * because it only loses some detail.
	 */
	bool incomplete;
};

bool gap_touches(const struct gap *gap, struct question question);

/* Says what is missing, and when. Free the result. */
char *gap_describe(const struct gap *gap);

/* With NULL for @shortfalls, only what @info says is weighed. */
struct coverage coverage_of(const struct store_info *info, const struct shortfalls *shortfalls,
			    struct question question);

/* Makes a sentence for each shortfall, and returns how many. Free them and their array. */
size_t coverage_describe(struct coverage coverage, const struct store_info *info, char ***lines);

/* Warns of every shortfall except gaps, which commands show in place. @path may be NULL. */
void coverage_warn(const struct store_info *info, const char *path);

/* Warns of the shortfalls that coverage_warn() cannot know of, other than gaps. */
void coverage_explain(struct coverage coverage, const struct store_info *info);

#endif
