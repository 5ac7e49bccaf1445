/* SPDX-License-Identifier: GPL-2.0 */
/* A recording that is open for reading. Errors are as in store.h. */
#ifndef KTEXT_FORMAT_FILE_H
#define KTEXT_FORMAT_FILE_H

#include "format/block.h"

/* Whether @path is a regular file that starts as a recording of any version does. */
bool file_is_recording(const char *path);

/*
 * @path is a file, a folder of parts, a pipe, or "-" for standard input. Fills in @info, which
 * lasts as long as the file, and the empty @directory. Unless @fd is -1, @path is open as that.
 */
struct file *file_open(int fd, const char *path, struct store_info *info,
		       struct directory *directory);
/* Returns the block's bytes, to be freed. */
uint8_t *file_get(struct file *file, const struct block *block);
/* Says that @block makes no sense, and returns -EBADMSG. */
int file_damaged(const struct file *file, const struct block *block);
void file_close(struct file *file);

#endif
