/* SPDX-License-Identifier: GPL-2.0 */
/* The table that stat prints, as text or JSON. */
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

/* Ranks @breakdown, and prints its rows and its totals. Returns stdout_check(). */
int ranking_print(const struct ranking *ranking, struct breakdown *breakdown);

#endif
