/* SPDX-License-Identifier: GPL-2.0 */
/* The SQLite database that holds a recording's blocks. Errors are as in store.h. */
#ifndef KTEXT_STORE_FILE_H
#define KTEXT_STORE_FILE_H

#include "store/codec.h"
#include "store/pack.h"
#include "store/vfs.h"

#define FORMAT_VERSION 1
#define APPLICATION_ID 0x6b747874 /* "ktxt" */

/* Row 0 of the directory is the info; each other row describes that row of blocks. */
#define SCHEMA_DIRECTORY "CREATE TABLE directory(id INTEGER PRIMARY KEY, data BLOB)"
#define SCHEMA_BLOCKS "CREATE TABLE blocks(id INTEGER PRIMARY KEY, data BLOB)"

struct file {
	char *path;
	bool temporary; /* it was created, and does not have that name yet */
	struct vfs vfs;
	sqlite3 *db;
	sqlite3_stmt *directory, *blocks;
	uint64_t nr_blocks;
	struct bytes scratch;

	ZSTD_CCtx *compressor;
	struct bytes code;

	ZSTD_DCtx *decompressor;
	struct bytes info;
	struct arrays arrays;
};

/* Takes over @fd. */
struct file *file_new(const char *path, int fd);

/* Whether a recorder has the file open, as far as this machine's locks show. */
bool file_is_recording(int fd);

/* Whether @path starts as a recording does. */
bool file_is_database(const char *path);

/* As in base/newfile.h, a new file gets its name only when it is published. */
struct file *file_create(const char *path, bool force);
int file_publish(struct file *file);
/* Gives a new block its id. A block that has one must have grown at its end only. */
int file_put(struct file *file, struct block *block, const void *data);
int file_commit(struct file *file, struct store_info *info);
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
