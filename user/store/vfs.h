/* SPDX-License-Identifier: GPL-2.0 */
/* How SQLite reaches a recording: one file, with no journal beside it and no locks. */
#ifndef KTEXT_STORE_VFS_H
#define KTEXT_STORE_VFS_H

#include <sqlite3.h>

#include "store/codec.h"

#define VFS_PAGE_SIZE 16384

/* The caller sets @fd and zeroes the rest. */
struct vfs {
	int fd;
	int error; /* errno of the last system call that failed */
	bool overtaken; /* a commit came in between reads: the transaction must be done again */

	sqlite3_vfs base;
	char name[32];
	bool writing, locked, current;
	uint32_t version; /* the change counter of what is being read */
	uint64_t committed, size; /* of the database, while writing */
	struct bytes redo; /* pages that stand in for the file's own */
};

/* Returns an SQLite result code. Whatever that is, end with sqlite3_close() and vfs_close(). */
int vfs_open(struct vfs *vfs, bool writing, sqlite3 **db);
void vfs_close(struct vfs *vfs);

#endif
