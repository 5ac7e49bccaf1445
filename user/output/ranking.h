/* SPDX-License-Identifier: GPL-2.0 */
/* The table that stat prints, as text or JSON. */
#ifndef KTEXT_OUTPUT_RANKING_H
#define KTEXT_OUTPUT_RANKING_H

#include "select/tally.h"

struct ranking {
	bool json;
	uint64_t limit; /* of rows */
	/* The time that the tally covers. */
	uint64_t since_ns, until_ns;
	bool incomplete; /* operations may be missing from it */
};

/* Ranks @tally, and prints its rows and its totals. Returns stdout_check(). */
int ranking_print(const struct ranking *ranking, struct tally *tally);

#endif
