/* SPDX-License-Identifier: GPL-2.0 */
/* Compares patch sites with their tables: plain "verify", and "verify -k". */
#ifndef KTEXT_CHECK_SITE_CHECK_H
#define KTEXT_CHECK_SITE_CHECK_H

#include "check/site_table.h"

/* Bytes that differ from what is expected. Its pointers are lent, and its strings not escaped. */
struct mismatch {
	bool certain;
	const char *seen_in;
	uint64_t time_ns, op;
	uint64_t addr; /* for a module file, within its section */
	const char *symbol; /* "name+0x5", or NULL */
	const char *module; /* NULL for vmlinux */
	const char *cause; /* "static_key" or "static_call" */
	const char *subject; /* the key's or call's name, or NULL */
	const uint8_t *expected; /* one of the forms that would be right */
	size_t expected_len;
	const uint8_t *found; /* empty if the entry points outside the text */
	size_t found_len;
	const char *expected_insn;
	const char *found_insn;
};

struct site_check {
	/* Called for each site that is wrong. A negative return stops the check. */
	int (*mismatch)(struct site_check *check, const struct mismatch *mismatch);

	/* Results: sites and trampolines compared, and how many of them are wrong. */
	size_t sites;
	size_t mismatches;
	/* Sites whose bytes or meaning could not be had. Not 0 means "cannot tell". */
	size_t undecided;
};

/* Returns 0 once every site has been looked at, whatever was found. Else says why, and gives -1. */
int site_check_table(struct site_check *check, struct site_table *table);

#endif
