/* SPDX-License-Identifier: GPL-2.0 */
/* stat's sums in the text format of Prometheus. */
#ifndef KTEXT_PRINT_METRICS_H
#define KTEXT_PRINT_METRICS_H

#include "select/totals.h"

/* @complete is false if operations may be missing from the sums. */
void metrics_print(struct breakdown *breakdown, uint64_t nr_gaps, bool complete);

#endif
