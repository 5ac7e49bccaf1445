/* SPDX-License-Identifier: GPL-2.0 */
/* The data that the script of a report's page draws. page/page.js describes its JSON. */
#ifndef KTEXT_EXPORT_TIMELINE_H
#define KTEXT_EXPORT_TIMELINE_H

#include <stdio.h>

#include "replay/replay.h"

struct timeline {
	struct replay *replay;
	struct span window; /* of time */
	size_t limit; /* beyond so many operations, or bars, neighbours are summed up */
	bool is_summed; /* the result says whether any were */
};

/* Errors are as in store.h. */
int timeline_write(struct timeline *timeline, FILE *out);

/* Prints @text with the word ADDRESS in place of all that could be a kernel address. */
void put_without_addresses(FILE *out, const char *text);

#endif
