/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An output file, of mode 0600, that appears whole or not at all. Until it is
 * committed it has a temporary name, which exit() and fatal signals remove.
 * There is one at a time. Errors are as in message.h.
 */
#ifndef KTEXT_BASE_NEWFILE_H
#define KTEXT_BASE_NEWFILE_H

#include <stdbool.h>
#include <stdio.h>

/* Fails if @path exists, unless it is a regular file and @force is set. */
FILE *newfile_open(const char *path, bool force);

/* Closes @file and gives it its name. Reports any earlier write that failed. */
int newfile_commit(FILE *file);
/* Closes @file and removes it. It too reports a write that failed. */
void newfile_discard(FILE *file);

#endif
