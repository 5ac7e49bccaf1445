/* SPDX-License-Identifier: GPL-2.0 */
/* Prints findings. Those that print return stdout_check(). */
#ifndef KTEXT_PRINT_FINDING_H
#define KTEXT_PRINT_FINDING_H

#include "check/finding.h"

int finding_print(const struct finding *finding, bool json);
/* All of them, and a last line that sums them up and says how far that reaches. */
int findings_print(const struct findings *findings, bool json);

/* The word that a line starts with. */
const char *finding_label(const struct finding *finding);

#endif
