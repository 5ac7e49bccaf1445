/* SPDX-License-Identifier: GPL-2.0 */
/* What stat prints: a table as text or JSON, or its sums in the text format of Prometheus. */
#ifndef KTEXT_PRINT_RANKING_H
#define KTEXT_PRINT_RANKING_H

#include "select/totals.h"

struct ranking {
	bool json;
	uint64_t limit; /* of rows */
	/* The time that the breakdown covers. */
	uint64_t since_ns, until_ns;
	bool incomplete; /* operations may be missing from it */
};

/* Ranks @breakdown, and prints its rows and its totals. */
void ranking_print(const struct ranking *ranking, struct breakdown *breakdown);

struct metrics {
	uint64_t nr_gaps;
	bool complete; /* no operation can be missing from the sums */
	uint64_t until; /* the date that they reach, in seconds since 1970; 0 if stat has failed */
	bool more_follow; /* this is not the last report */
};

void metrics_print(struct breakdown *breakdown, const struct metrics *metrics);

#endif
