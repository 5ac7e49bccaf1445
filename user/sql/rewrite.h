/* SPDX-License-Identifier: GPL-2.0 */
/* Rewrites a statement so that SQLite never takes an address for 0: see sql/address.h. */
#ifndef KTEXT_SQL_REWRITE_H
#define KTEXT_SQL_REWRITE_H

#include <stdbool.h>
#include <stddef.h>

/* What SQLite has found a statement to use. */
struct statement_uses {
	bool addresses; /* it reads a column of them */
	bool bytes; /* it reads a column of code, whose hex digits may look like an address */
	char **functions;
	size_t nr_functions;
};

/* @sql must be a statement that SQLite has accepted. The result is to be freed. */
char *rewrite_for_addresses(const char *sql, const struct statement_uses *uses);

#endif
