/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An output file of mode 0600. Until it is published it has a temporary name,
 * which exit() and fatal signals remove, and any old file stays as it is.
 * There is one at a time. Errors are as in message.h.
 */
#ifndef KTEXT_BASE_NEWFILE_H
#define KTEXT_BASE_NEWFILE_H

#include <stdbool.h>
#include <stdio.h>

/* Whether writing @path would replace the file @input. */
bool newfile_is(const char *path, const char *input);

/* Returns its descriptor. Fails if @path exists, unless it is a regular file and @force is set. */
int newfile_create(const char *path, bool force);
/* Gives the file its name. The descriptor may still be written to. */
int newfile_publish(void);
/* Removes the file, unless it has been published. */
void newfile_remove(void);

/* Like newfile_create(), for a file that is written whole through stdio. */
FILE *newfile_open(const char *path, bool force);
/* For a file with no kernel addresses in it: gives it the mode that the umask asks for. */
void newfile_share(void);
/* Publishes @file if told to @keep it, and else removes it. Reports any write that failed. */
int newfile_close(FILE *file, bool keep);

#endif
