/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a report that stat has written from any other file. */
#ifndef KTEXT_PRINT_EARLIER_H
#define KTEXT_PRINT_EARLIER_H

#include <stdbool.h>
#include <stdio.h>

/* Whether @file is empty, or holds one report, in any format, and nothing else. */
bool is_earlier_report(FILE *file);

#endif
