/* SPDX-License-Identifier: GPL-2.0 */
/* Prints what "verify --disk" has explained. Each returns stdout_check(). */
#ifndef KTEXT_PRINT_ACCOUNT_H
#define KTEXT_PRINT_ACCOUNT_H

#include "check/disk_check.h"

/* Text has a table for vmlinux, and one for all modules together. Start with a zeroed one. */
struct account_printer {
	bool json;
	struct tally exact[NR_PATCHERS], legal[NR_PATCHERS];
	uint64_t nr_modules, bytes;
	bool has_generated;
};

int account_print(struct account_printer *printer, const struct account *account);
int generated_print(struct account_printer *printer, const struct generated *generated);
/* Prints the table of the modules, unless that has been done. */
int account_print_modules(struct account_printer *printer);

#endif
