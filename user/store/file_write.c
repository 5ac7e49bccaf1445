// SPDX-License-Identifier: GPL-2.0
/* Writes a recording's file: its tables, its blocks and its commits. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "store/file.h"
#include "store/pack_x86.h"

static int write_failed(struct file *file)
{
	int error = file->vfs.error;

	return msg_fail(-EIO, "cannot write %s: %s%s", file->path,
			error ? strerror(error) : sqlite3_errmsg(file->db),
			file->temporary ? "" : "; it keeps what was saved until now");
}

static int refuse_if_recording(const char *path)
{
	struct stat st;
	bool recording;
	int fd;

	if (lstat(path, &st) || !S_ISREG(st.st_mode))
		return 0;
	fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return 0;
	recording = file_is_recording(fd);
	close(fd);
	if (recording)
		return msg_fail(-EBUSY, "%s is being recorded: stop that, or use another name",
				path);
	return 0;
}

static int create_tables(struct file *file)
{
	char *sql = xasprintf("PRAGMA page_size = %d; PRAGMA auto_vacuum = NONE;"
			      "PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL;"
			      "PRAGMA secure_delete = OFF; PRAGMA cache_size = 16; BEGIN;"
			      "PRAGMA application_id = %d; PRAGMA user_version = %d; %s; %s",
			      VFS_PAGE_SIZE, APPLICATION_ID, FORMAT_VERSION, SCHEMA_DIRECTORY,
			      SCHEMA_BLOCKS);
	bool failed = vfs_open(&file->vfs, true, &file->db) ||
		      sqlite3_exec(file->db, sql, NULL, NULL, NULL) ||
		      sqlite3_prepare_v2(file->db, "REPLACE INTO directory VALUES (?, ?)", -1,
					 &file->directory, NULL) ||
		      sqlite3_prepare_v2(file->db, "REPLACE INTO blocks VALUES (?, ?)", -1,
					 &file->blocks, NULL);

	free(sql);
	return failed ? write_failed(file) : 0;
}

struct file *file_create(const char *path, bool force)
{
	struct flock lock = { .l_type = F_WRLCK, .l_len = 1 };
	struct file *file;
	int fd;

	if (refuse_if_recording(path))
		return NULL;
	fd = newfile_create(path, force);
	if (fd < 0)
		return NULL;
	/* If locking fails, the only harm is that readers think the file was cut short. */
	fcntl(fd, F_OFD_SETLK, &lock);

	file = file_new(path, fd);
	file->temporary = true;
	file->compressor = ZSTD_createCCtx();
	if (create_tables(file)) {
		file_close(file);
		return NULL;
	}
	return file;
}

int file_publish(struct file *file)
{
	int ret = refuse_if_recording(file->path);

	if (!ret)
		ret = newfile_publish();
	file->temporary = ret;
	return ret;
}

/* Stores the scratch bytes as row @id. */
static int put_row(struct file *file, sqlite3_stmt *statement, uint64_t id)
{
	bool failed;

	if (sqlite3_get_autocommit(file->db) && sqlite3_exec(file->db, "BEGIN", NULL, NULL, NULL))
		return write_failed(file);
	failed = sqlite3_bind_int64(statement, 1, (int64_t)id) ||
		 sqlite3_bind_blob64(statement, 2, file->scratch.data, file->scratch.size,
				     SQLITE_STATIC) ||
		 sqlite3_step(statement) != SQLITE_DONE;
	sqlite3_reset(statement);
	return failed ? write_failed(file) : 0;
}

int file_put(struct file *file, struct block *block, const void *data)
{
	int ret;

	if (!block->id)
		block->id = ++file->nr_blocks;
	code_entry(&file->scratch, NULL, block);
	ret = put_row(file, file->directory, block->id);
	if (ret || !block->size)
		return ret;
	if (block->kind == BLOCK_IMAGE) {
		file->code.size = 0;
		put_raw(&file->code, data, block->size);
		move_calls(file->code.data, block->size, false);
		data = file->code.data;
	}
	compress_frame(file->compressor, data, block->size,
		       block->kind == BLOCK_IMAGE ? COMPRESS_CODE : COMPRESS_DATA, &file->scratch);
	return put_row(file, file->blocks, block->id);
}

int file_commit(struct file *file, struct store_info *info)
{
	int ret;

	code_info(&file->scratch, NULL, info, &file->nr_blocks, NULL);
	ret = put_row(file, file->directory, 0);
	if (!ret && sqlite3_exec(file->db, "COMMIT", NULL, NULL, NULL))
		ret = write_failed(file);
	return ret;
}

uint64_t file_size(const struct file *file)
{
	return file->vfs.size;
}
