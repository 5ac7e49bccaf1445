// SPDX-License-Identifier: GPL-2.0
/* What the reading and the writing of a recording's file have in common. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "store/file.h"
#include "store/file_private.h"

struct file *file_new(const char *path, int fd)
{
	struct file *file = xcalloc(1, sizeof(*file));

	file->path = xstrdup(path);
	file->vfs.fd = fd;
	return file;
}

bool file_is_recording(int fd)
{
	struct flock lock = { .l_type = F_RDLCK, .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

int file_damaged(const struct file *file, const char *what)
{
	return msg_fail(-EBADMSG, "%s is damaged (in %s): copy or record it again",
			file ? file->path : "the history", what);
}

void file_close(struct file *file)
{
	if (!file)
		return;
	sqlite3_finalize(file->directory);
	sqlite3_finalize(file->blocks);
	sqlite3_close(file->db);
	vfs_close(&file->vfs);
	close(file->vfs.fd);
	if (file->temporary)
		newfile_remove();
	ZSTD_freeCCtx(file->compressor);
	ZSTD_freeDCtx(file->decompressor);
	bytes_free(&file->scratch);
	bytes_free(&file->code);
	bytes_free(&file->info);
	arrays_free(&file->arrays);
	free(file->path);
	free(file);
}
