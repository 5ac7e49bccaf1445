/* SPDX-License-Identifier: GPL-2.0 */
/* The SQLite database that holds a recording's blocks. Errors are as in store.h. */
#ifndef KTEXT_STORE_FILE_H
#define KTEXT_STORE_FILE_H

#include "store/block.h"

#define FORMAT_VERSION 1

struct directory;
struct file;

/* As in base/newfile.h, a new file gets its name only when it is published. */
struct file *file_create(const char *path, bool force);
int file_publish(struct file *file);
/* Gives a new block its id. A block that has one must have grown at its end only. */
int file_put(struct file *file, struct block *block, const void *data);
int file_commit(struct file *file, const struct store_info *info);
uint64_t file_size(const struct file *file);

/* Fills in @info, which lasts as long as the file, and the empty @directory. */
struct file *file_open(const char *path, struct store_info *info, struct directory *directory);
/* Returns the block's bytes, to be freed. */
uint8_t *file_get(struct file *file, const struct block *block);
/* Says that @file is damaged, since @what is, and returns -EBADMSG. */
int file_damaged(const struct file *file, const char *what);

/* What was not committed is lost. */
void file_close(struct file *file);

#endif
