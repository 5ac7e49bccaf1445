/* SPDX-License-Identifier: GPL-2.0 */
/* Reads recordings of format 1, which are SQLite databases. Errors are as in store.h. */
#ifndef KTEXT_STORE_FORMAT1_H
#define KTEXT_STORE_FORMAT1_H

#include <stdbool.h>

/* Whether the file is a database at all. */
bool format1_recognizes(int fd);

/* Writes the recording @from, which is called @path, to the empty file @to in today's format. */
int format1_convert(int from, int to, const char *path);

#endif
