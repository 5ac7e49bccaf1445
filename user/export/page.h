/* SPDX-License-Identifier: GPL-2.0 */
/* The page that "report" writes. Errors are as in store.h. */
#ifndef KTEXT_EXPORT_PAGE_H
#define KTEXT_EXPORT_PAGE_H

#include <stdio.h>

#include "check/finding.h"
#include "replay/replay.h"

/* The files of page/, as they are. */
extern const char page_html[], page_css[], page_js[];

struct page {
	const char *trouble; /* if this is set, the page only says it, and the rest is not needed */
	struct replay *replay;
	struct span window; /* of time */
	const struct findings *findings;
	char *const *cmd; /* ended by NULL */
	int cmd_status;
};

int page_write(const struct page *page, FILE *out);
/* Whether @file is empty, or a page that page_write() has made. */
bool is_page(FILE *file);

#endif
