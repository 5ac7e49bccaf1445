/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every output file is made here, under one rule. It never replaces an input, a file that is being
 * recorded or anything but a regular file. Without @force it replaces nothing else either, except
 * that a report replaces an earlier one. It never gets a wider mode than the file that it replaces.
 *
 * Until it is published it has a temporary name, which exit() and fatal signals remove, and any
 * old file stays as it is. There is one at a time. Errors are as in message.h.
 */
#ifndef KTEXT_BASE_NEWFILE_H
#define KTEXT_BASE_NEWFILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

bool same_file(const struct stat *a, const struct stat *b);
/* Whether a recorder is writing to the file @fd, as far as this machine's locks show. */
bool is_being_recorded(int fd);
/* Returns how much it has written. If that is less than @size, errno says why. */
size_t write_all(int fd, const void *bytes, size_t size);

/*
 * Notes that the file or folder @path is an input. options_parse() does this for all that the
 * command line names, and standard input is always one.
 */
void newfile_add_input(const char *path);
/* Fails if the shell has pointed standard output at an input. */
int newfile_check_stdout(void);

/* Makes the folders that lead to @path, for their owner alone. A failure cuts @path short. */
int newfile_make_parents(char *path);
/* Returns the descriptor of a file that only its owner can read. */
int newfile_create(const char *path, bool force);
/* Gives the file its name, which is synced if @durable. The descriptor may still be written to. */
int newfile_publish(bool durable);
/* Makes it durable which file has the name @path. */
void newfile_sync_name(const char *path);
/* Removes the file, unless it has been published. */
void newfile_remove(void);

/* Like newfile_create(), for a file that is written whole through stdio. */
FILE *newfile_open(const char *path, bool force);
/*
 * The same for a report, which holds no kernel address, so that others may read it as the umask
 * allows. @is_report says whether a file holds nothing but an earlier one.
 */
FILE *newfile_open_report(const char *path, bool force, bool (*is_report)(FILE *old));
/* Publishes @file if told to @keep it, and else removes it. Reports any write that failed. */
int newfile_close(FILE *file, bool keep);

#endif
