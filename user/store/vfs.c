// SPDX-License-Identifier: GPL-2.0
/*
 * Neither of SQLite's journals suits a recording. Both leave a second file after
 * a crash, which gets lost when the first is copied; a rollback journal cannot be
 * played on read-only media and lets a reader hold up the recorder; and WAL needs
 * shared mappings, which 9p may lack. So SQLite runs with none, and a commit is
 * made atomic here:
 *
 *  1. Pages beyond the committed end are written in place, and synced.
 *  2. The other changed pages go after them as a redo record, which is synced.
 *  3. They are written in place, the first page first, and synced.
 *  4. The record is cut off.
 *
 * A reader that finds a whole record takes those pages from it. The first page
 * holds SQLite's change counter, so a reader also knows after each read whether a
 * later commit may have got in.
 */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "store/codec.h"
#include "store/vfs.h"

#define COUNTER_OFFSET 24
#define REDO_MAGIC "ktextlog"
#define REDO_MAX (32U << 20)

struct redo_page {
	uint64_t offset;
	uint8_t data[VFS_PAGE_SIZE];
};

struct redo_footer {
	uint64_t size;
	char magic[8];
};

struct vfs_file {
	sqlite3_file base;
	struct vfs *vfs;
};

static struct vfs *vfs_of(sqlite3_file *file)
{
	return ((struct vfs_file *)file)->vfs;
}

static int io_error(struct vfs *vfs)
{
	vfs->error = errno;
	return SQLITE_IOERR;
}

static int read_at(struct vfs *vfs, void *data, size_t size, uint64_t offset)
{
	for (uint8_t *at = data; size;) {
		ssize_t done = pread(vfs->fd, at, size, (off_t)offset);

		if (done < 0)
			return io_error(vfs);
		if (!done) {
			memset(at, 0, size);
			return SQLITE_IOERR_SHORT_READ;
		}
		at += done;
		size -= done;
		offset += done;
	}
	return SQLITE_OK;
}

static int write_at(struct vfs *vfs, const void *data, size_t size, uint64_t offset)
{
	for (const uint8_t *at = data; size;) {
		ssize_t done = pwrite(vfs->fd, at, size, (off_t)offset);

		if (done < 0)
			return io_error(vfs);
		at += done;
		size -= done;
		offset += done;
	}
	return SQLITE_OK;
}

static int sync_data(struct vfs *vfs)
{
	return fdatasync(vfs->fd) ? io_error(vfs) : SQLITE_OK;
}

static struct redo_page *find_redo(struct vfs *vfs, uint64_t offset)
{
	struct redo_page *pages = (void *)vfs->redo.data;

	for (size_t i = 0; i < vfs->redo.size / sizeof(*pages); i++) {
		if (pages[i].offset == offset - offset % VFS_PAGE_SIZE)
			return &pages[i];
	}
	return NULL;
}

static int read_counter(struct vfs *vfs, uint32_t *counter)
{
	int ret = read_at(vfs, counter, sizeof(*counter), COUNTER_OFFSET);

	*counter = be32toh(*counter);
	return ret;
}

/* A record that is torn, or is cut off as it is read, is the same as none. */
static void load_redo(struct vfs *vfs)
{
	struct redo_footer footer;
	struct redo_page *first;
	uint32_t version;
	struct stat st;
	uint64_t end;
	void *frame;

	vfs->redo.size = 0;
	if (fstat(vfs->fd, &st) || st.st_size < VFS_PAGE_SIZE)
		return;
	end = st.st_size - sizeof(footer);
	if (read_at(vfs, &footer, sizeof(footer), end) ||
	    memcmp(footer.magic, REDO_MAGIC, sizeof(footer.magic)) != 0 || footer.size > REDO_MAX ||
	    footer.size > end)
		return;
	frame = xmalloc(footer.size + 1);
	if (!read_at(vfs, frame, footer.size, end - footer.size))
		decompress_frame(NULL, frame, footer.size, REDO_MAX, &vfs->redo);
	free(frame);

	first = find_redo(vfs, 0);
	if (!first)
		goto none;
	memcpy(&version, first->data + COUNTER_OFFSET, sizeof(version));
	if (be32toh(version) < vfs->version)
		goto none;
	vfs->version = be32toh(version);
	return;
none:
	vfs->redo.size = 0;
}

static int io_lock(sqlite3_file *file, int level)
{
	struct vfs *vfs = vfs_of(file);
	int ret;

	(void)level;
	vfs->locked = true;
	if (vfs->writing || vfs->current)
		return SQLITE_OK;
	/* In this order, no record means that the counter's commit is all in place. */
	ret = read_counter(vfs, &vfs->version);
	if (ret)
		return ret;
	load_redo(vfs);
	vfs->current = true;
	return SQLITE_OK;
}

static int io_unlock(sqlite3_file *file, int level)
{
	vfs_of(file)->locked = level != SQLITE_LOCK_NONE;
	return SQLITE_OK;
}

static int io_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
	struct vfs *vfs = vfs_of(file);
	const struct redo_page *page = find_redo(vfs, offset);
	uint32_t counter;
	int ret;

	if (offset % VFS_PAGE_SIZE + size > VFS_PAGE_SIZE)
		return SQLITE_CORRUPT;
	if (page) {
		memcpy(data, page->data + offset % VFS_PAGE_SIZE, size);
		return SQLITE_OK;
	}
	ret = read_at(vfs, data, size, offset);
	if (ret || vfs->writing || !vfs->locked)
		return ret;
	ret = read_counter(vfs, &counter);
	if (ret || counter <= vfs->version)
		return ret;
	vfs->current = false;
	vfs->overtaken = true;
	return SQLITE_IOERR;
}

static int io_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	struct vfs *vfs = vfs_of(file);
	struct redo_page *page;

	if (size != VFS_PAGE_SIZE || offset % VFS_PAGE_SIZE)
		return SQLITE_IOERR_WRITE;
	if ((uint64_t)offset >= vfs->committed) {
		if ((uint64_t)offset >= vfs->size)
			vfs->size = offset + size;
		return write_at(vfs, data, size, offset);
	}
	page = find_redo(vfs, offset);
	if (!page) {
		page = bytes_reserve(&vfs->redo, sizeof(*page));
		vfs->redo.size += sizeof(*page);
		page->offset = offset;
	}
	memcpy(page->data, data, size);
	return SQLITE_OK;
}

static int write_redo(struct vfs *vfs)
{
	struct redo_footer footer;
	struct bytes record = {};
	int ret;

	compress_frame(NULL, vfs->redo.data, vfs->redo.size, COMPRESS_HARDLY, &record);
	footer.size = record.size;
	memcpy(footer.magic, REDO_MAGIC, sizeof(footer.magic));
	put_raw(&record, &footer, sizeof(footer));
	ret = write_at(vfs, record.data, record.size, vfs->size);
	bytes_free(&record);
	return ret ? ret : sync_data(vfs);
}

static int apply_redo(struct vfs *vfs, const struct redo_page *first)
{
	const struct redo_page *pages = (void *)vfs->redo.data;
	int ret = write_at(vfs, first->data, VFS_PAGE_SIZE, 0);

	for (size_t i = 0; !ret && i < vfs->redo.size / sizeof(*pages); i++) {
		if (&pages[i] != first)
			ret = write_at(vfs, pages[i].data, VFS_PAGE_SIZE, pages[i].offset);
	}
	if (!ret)
		ret = sync_data(vfs);
	if (!ret && ftruncate(vfs->fd, (off_t)vfs->size))
		ret = io_error(vfs);
	return ret;
}

/* With no journal, SQLite syncs once for each commit, after its last write. */
static int io_sync(sqlite3_file *file, int flags)
{
	struct vfs *vfs = vfs_of(file);
	int ret = vfs->size > vfs->committed ? sync_data(vfs) : SQLITE_OK;

	(void)flags;
	if (!ret && vfs->redo.size) {
		const struct redo_page *first = find_redo(vfs, 0);

		ret = first ? write_redo(vfs) : SQLITE_IOERR_FSYNC;
		if (!ret)
			ret = apply_redo(vfs, first);
	}
	if (ret)
		return ret;
	vfs->redo.size = 0;
	vfs->committed = vfs->size;
	return SQLITE_OK;
}

static int io_size(sqlite3_file *file, sqlite3_int64 *size)
{
	struct vfs *vfs = vfs_of(file);
	struct stat st = { .st_size = (off_t)vfs->size };

	if (!vfs->writing && fstat(vfs->fd, &st))
		return io_error(vfs);
	*size = st.st_size;
	return SQLITE_OK;
}

/* A recording only grows. */
static int io_truncate(sqlite3_file *file, sqlite3_int64 size)
{
	return (uint64_t)size == vfs_of(file)->size ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int io_reserved(sqlite3_file *file, int *reserved)
{
	(void)file;
	*reserved = 0;
	return SQLITE_OK;
}

static int io_control(sqlite3_file *file, int op, void *arg)
{
	(void)file, (void)op, (void)arg;
	return SQLITE_NOTFOUND;
}

/* Closing succeeds, the sector size is the default, and the device promises nothing. */
static int io_zero(sqlite3_file *file)
{
	(void)file;
	return 0;
}

static const sqlite3_io_methods methods = {
	.iVersion = 1,
	.xClose = io_zero,
	.xRead = io_read,
	.xWrite = io_write,
	.xTruncate = io_truncate,
	.xSync = io_sync,
	.xFileSize = io_size,
	.xLock = io_lock,
	.xUnlock = io_unlock,
	.xCheckReservedLock = io_reserved,
	.xFileControl = io_control,
	.xSectorSize = io_zero,
	.xDeviceCharacteristics = io_zero,
};

static int open_file(sqlite3_vfs *base, const char *name, sqlite3_file *file, int flags, int *got)
{
	(void)name;
	file->pMethods = NULL;
	if (!(flags & SQLITE_OPEN_MAIN_DB))
		return SQLITE_CANTOPEN;
	*(struct vfs_file *)file = (struct vfs_file){ { &methods }, base->pAppData };
	if (got)
		*got = flags;
	return SQLITE_OK;
}

static int no_such_file(sqlite3_vfs *base, const char *name, int flags, int *exists)
{
	(void)base, (void)name, (void)flags;
	*exists = 0;
	return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *base, const char *name, int size, char *full)
{
	(void)base;
	snprintf(full, size, "%s", name);
	return SQLITE_OK;
}

int vfs_open(struct vfs *vfs, bool writing, sqlite3 **db)
{
	const sqlite3_vfs *system = sqlite3_vfs_find(NULL);
	int flags = writing ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;

	if (!system)
		return SQLITE_NOMEM;
	snprintf(vfs->name, sizeof(vfs->name), "ktext-%d", vfs->fd);
	vfs->writing = writing;
	vfs->base = (sqlite3_vfs){
		.iVersion = 1,
		.szOsFile = sizeof(struct vfs_file),
		.mxPathname = system->mxPathname,
		.zName = vfs->name,
		.pAppData = vfs,
		.xOpen = open_file,
		.xAccess = no_such_file,
		.xFullPathname = keep_name,
		.xRandomness = system->xRandomness,
		.xSleep = system->xSleep,
		.xCurrentTime = system->xCurrentTime,
	};
	sqlite3_vfs_register(&vfs->base, 0);
	return sqlite3_open_v2("recording", db, flags | SQLITE_OPEN_NOMUTEX, vfs->name);
}

void vfs_close(struct vfs *vfs)
{
	if (vfs->base.zName)
		sqlite3_vfs_unregister(&vfs->base);
	bytes_free(&vfs->redo);
}
