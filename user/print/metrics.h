/* SPDX-License-Identifier: GPL-2.0 */
/* stat's sums in the text format of Prometheus. */
#ifndef KTEXT_PRINT_METRICS_H
#define KTEXT_PRINT_METRICS_H

#include "select/totals.h"

struct metrics {
	uint64_t nr_gaps;
	bool complete; /* no operation can be missing from the sums */
	uint64_t until; /* the date that they reach, in seconds since 1970; 0 if stat has failed */
	bool more_follow; /* this is not the last report */
};

void metrics_print(struct breakdown *breakdown, const struct metrics *metrics);

#endif
