/* SPDX-License-Identifier: GPL-2.0 */
/* What file_read.c and file_write.c share. */
#ifndef KTEXT_STORE_FILE_PRIVATE_H
#define KTEXT_STORE_FILE_PRIVATE_H

#include "store/compress.h"
#include "store/pack.h"
#include "store/vfs.h"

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

#endif
