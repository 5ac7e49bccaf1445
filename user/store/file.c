// SPDX-License-Identifier: GPL-2.0
/* Opens and reads a recording's file, which may come from anyone and may be growing meanwhile. */
#include <endian.h>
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

#define SQLITE_MAGIC "SQLite format 3"
/* A recorder commits a few times a second, and a transaction here takes milliseconds. */
#define MAX_ATTEMPTS 100
/* Loading our schema takes few steps, but damaged pages that form a loop would never end. */
#define SCHEMA_STEPS 10000
/* How much a file may expand, in the blocks that readers keep in memory whole. */
#define EXPANSION_MAX 32
#define EXPANSION_FREE (16U << 20)

/* Of an SQLite database. Numbers are big-endian. */
struct header {
	char magic[16];
	uint16_t page_size;
	uint8_t write_version, read_version;
	uint8_t unused1[8];
	uint32_t nr_pages;
	uint8_t unused2[28];
	uint32_t user_version;
	uint32_t unused3;
	uint32_t application_id;
};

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

bool file_is_database(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char magic[sizeof(SQLITE_MAGIC)];
	bool is;

	if (fd < 0)
		return false;
	is = pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	     !memcmp(magic, SQLITE_MAGIC, sizeof(magic));
	close(fd);
	return is;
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

/* Checks the header before SQLite sees the file, which also gives better messages. */
static int check_header(struct file *file)
{
	const char *path = file->path;
	struct header header = {};
	uint64_t size;
	struct stat st;
	ssize_t len;

	if (fstat(file->vfs.fd, &st) || !S_ISREG(st.st_mode))
		return msg_fail(-EINVAL, "%s is not a regular file, which a recording must be",
				path);
	len = pread(file->vfs.fd, &header, sizeof(header), 0);
	/* Pages are written before the header counts them, so take the size afterwards. */
	if (len < 0 || fstat(file->vfs.fd, &st))
		return msg_fail(-EIO, "cannot read %s: %m", path);
	if (!len)
		return msg_fail(-EINVAL, "%s is empty, not a ktext recording", path);
	if (memcmp(header.magic, SQLITE_MAGIC, sizeof(header.magic)) != 0 ||
	    (len == sizeof(header) && be32toh(header.application_id) != APPLICATION_ID))
		return msg_fail(-EINVAL,
				"%s is not a ktext recording ('ktextctl record' makes one)", path);
	if (be32toh(header.user_version) > FORMAT_VERSION)
		return msg_fail(
			-EINVAL,
			"%s has format version %u, newer than this ktextctl's %d: upgrade ktextctl",
			path, be32toh(header.user_version), FORMAT_VERSION);
	size = (uint64_t)be32toh(header.nr_pages) * VFS_PAGE_SIZE;
	if (len == sizeof(header) &&
	    (!header.user_version || be16toh(header.page_size) != VFS_PAGE_SIZE ||
	     header.read_version != 1))
		return file_damaged(file, "its header");
	if (len != sizeof(header) || (uint64_t)st.st_size < size)
		return msg_fail(-EINVAL, "%s is truncated after %jd bytes: copy it again", path,
				(intmax_t)st.st_size);
	file->vfs.size = st.st_size;
	return 0;
}

static int interrupt(void *arg)
{
	return 1;
}

/* Anything but our two tables could hold expressions, so nothing else is accepted. */
static int check_schema(struct file *file)
{
	static const char *const schema[] = { SCHEMA_DIRECTORY, SCHEMA_BLOCKS };
	sqlite3_stmt *statement;
	bool ours;

	sqlite3_progress_handler(file->db, SCHEMA_STEPS, interrupt, NULL);
	ours = !sqlite3_prepare_v2(file->db, "SELECT sql FROM sqlite_master", -1, &statement, NULL);
	for (size_t i = 0; ours && i < ARRAY_SIZE(schema); i++) {
		const char *sql = NULL;

		if (sqlite3_step(statement) == SQLITE_ROW)
			sql = (const char *)sqlite3_column_text(statement, 0);
		ours = sql && !strcmp(sql, schema[i]);
	}
	ours = ours && sqlite3_step(statement) == SQLITE_DONE;
	sqlite3_finalize(statement);
	sqlite3_progress_handler(file->db, 0, NULL, NULL);
	return ours ? 0 : -EBADMSG;
}

static int open_database(struct file *file)
{
	if (vfs_open(&file->vfs, false, &file->db))
		return -EBADMSG;
	sqlite3_db_config(file->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(file->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(file->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(file->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_drop_modules(file->db, NULL);
	sqlite3_limit(file->db, SQLITE_LIMIT_LENGTH, ZSTD_COMPRESSBOUND(BLOCK_MAX));
	sqlite3_limit(file->db, SQLITE_LIMIT_SQL_LENGTH, 256);
	sqlite3_limit(file->db, SQLITE_LIMIT_ATTACHED, 0);
	return sqlite3_exec(file->db, "PRAGMA cell_size_check = ON", NULL, NULL, NULL) ? -EBADMSG :
											 0;
}

static struct cursor row_data(sqlite3_stmt *statement, int column)
{
	const void *data = sqlite3_column_blob(statement, column);

	return data ? CURSOR(data, sqlite3_column_bytes(statement, column)) : CURSOR("", 0);
}

/* Insisting on consecutive ids also ends the walk if damaged pages form a loop. */
static bool next_row(struct file *file, uint64_t id)
{
	return sqlite3_step(file->directory) == SQLITE_ROW &&
	       (uint64_t)sqlite3_column_int64(file->directory, 0) == id;
}

static int read_directory(struct file *file, struct store_info *info, struct directory *directory)
{
	uint64_t kept = 0;
	struct cursor in;

	if (!next_row(file, 0))
		return -EBADMSG;
	in = row_data(file->directory, 1);
	file->info.size = 0;
	bytes_reserve(&file->info, 1);
	put_raw(&file->info, in.at, in.end - in.at);
	in = CURSOR(file->info.data, file->info.size);
	*info = (struct store_info){};
	code_info(NULL, &in, info, &file->nr_blocks, &file->arrays);

	for (uint64_t id = 1; !in.bad && id <= file->nr_blocks; id++) {
		struct block block = { .id = id };

		if (!next_row(file, id))
			return -EBADMSG;
		in = row_data(file->directory, 1);
		code_entry(NULL, &in, &block);
		if (block.kind >= NR_BLOCK_KINDS)
			continue;
		if (!directory_accepts(directory, &block))
			return -EBADMSG;
		directory_add(directory, &block);
		if (block.kind == BLOCK_REGIONS || block.kind == BLOCK_GAPS ||
		    block.kind == BLOCK_TABLE || block.kind == BLOCK_ATTACHMENTS ||
		    block.kind == BLOCK_LIVES)
			kept += block.size;
	}
	return in.bad || kept > EXPANSION_FREE + EXPANSION_MAX * file->vfs.size ? -EBADMSG : 0;
}

/* Whether what just failed should be done again. If not, says why it failed. */
static bool try_again(struct file *file, int attempt, const char *what)
{
	bool overtaken = file->vfs.overtaken;

	file->vfs.overtaken = false;
	if (overtaken && attempt < MAX_ATTEMPTS)
		return true;
	if (overtaken)
		msg_error("%s changes faster than it can be read: stop its recorder", file->path);
	else if (file->vfs.error)
		msg_error("cannot read %s: %s", file->path, strerror(file->vfs.error));
	else
		file_damaged(file, what);
	return false;
}

static int load(struct file *file, struct store_info *info, struct directory *directory)
{
	for (int attempt = 1;; attempt++) {
		const char *what = "its schema";
		int ret = check_schema(file);

		if (!ret && !file->directory)
			ret = sqlite3_prepare_v2(file->db, "SELECT id, data FROM directory", -1,
						 &file->directory, NULL);
		if (!ret && !file->blocks)
			ret = sqlite3_prepare_v2(file->db, "SELECT data FROM blocks WHERE id = ?",
						 -1, &file->blocks, NULL);
		if (!ret) {
			what = "its directory";
			ret = read_directory(file, info, directory);
			sqlite3_reset(file->directory);
		}
		if (!ret)
			return 0;
		directory_clear(directory);
		if (!try_again(file, attempt, what))
			return -EBADMSG;
	}
}

struct file *file_open(const char *path, struct store_info *info, struct directory *directory)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct file *file;
	bool recording;

	if (fd < 0) {
		msg_error("cannot open %s: %m", path);
		return NULL;
	}
	/* Ask before the state is read, or a recorder that ends in between would seem killed. */
	recording = file_is_recording(fd);
	file = file_new(path, fd);
	if (check_header(file) || (open_database(file) && file_damaged(file, "its header")) ||
	    load(file, info, directory)) {
		file_close(file);
		return NULL;
	}
	if ((info->state == STORE_RECORDING && !recording) || info->state >= STORE_LIVE)
		info->state = STORE_CUT_SHORT;
	file->decompressor = ZSTD_createDCtx();
	return file;
}

uint8_t *file_get(struct file *file, const struct block *block)
{
	struct bytes data = {};
	char what[32];

	sqlite3_snprintf(sizeof(what), what, "block %llu", (unsigned long long)block->id);
	for (int attempt = 1;; attempt++) {
		sqlite3_bind_int64(file->blocks, 1, (int64_t)block->id);
		if (sqlite3_step(file->blocks) == SQLITE_ROW) {
			struct cursor in = row_data(file->blocks, 0);

			decompress_frame(file->decompressor, in.at, in.end - in.at, BLOCK_MAX,
					 &data);
		}
		sqlite3_reset(file->blocks);
		if (block->kind == BLOCK_IMAGE)
			move_calls(data.data, data.size, true);
		/* It may have grown since the directory was read. */
		if (data.size && data.size >= block->size)
			return xreallocarray(data.data, block->size, 1);
		if (!try_again(file, attempt, what))
			break;
	}
	bytes_free(&data);
	return NULL;
}
