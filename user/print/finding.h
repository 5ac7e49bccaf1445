/* SPDX-License-Identifier: GPL-2.0 */
/* Prints findings. Each function returns stdout_check(). */
#ifndef KTEXT_PRINT_FINDING_H
#define KTEXT_PRINT_FINDING_H

#include "check/finding.h"

int finding_print(const struct finding *finding, bool json);
/* The last line, which sums them up and says how far that reaches. */
int findings_print_sum(const struct findings *findings, size_t nr_problems, bool json);

#endif
