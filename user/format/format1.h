/* SPDX-License-Identifier: GPL-2.0 */
/* Reads recordings of format 1, which are SQLite databases. Errors are as in store.h. */
#ifndef KTEXT_FORMAT_FORMAT1_H
#define KTEXT_FORMAT_FORMAT1_H

#include <stdbool.h>

/* Whether the file is a database at all. */
bool format1_recognizes(int fd);

/* Whether the first page of such a file lies in @fd between the offsets @from and @to. */
bool format1_starts_within(int fd, uint64_t from, uint64_t to);

/* A file of format 1 cannot be a part of a longer history. */
#define JOINED_RECORDINGS "%s has several recordings, one after another: keep them apart"

/* Writes the recording @from, which is called @path, to the empty file @to in today's format. */
int format1_convert(int from, int to, const char *path);

#endif
