// SPDX-License-Identifier: GPL-2.0
/* Opens and reads a recording, which may come from anyone and may be growing meanwhile. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/features.h"
#include "base/message.h"
#include "format/file.h"
#include "format/folder.h"
#include "format/format1.h"
#include "format/index.h"
#include "base/newfile.h"
#include "format/pack_x86.h"

/* A pipe is read into memory. */
#define PIPED_MAX (4ULL << 30)

struct file {
	char *path;
	int *fds; /* the newest first */
	size_t nr_fds;
	bool is_folder, is_piped;
	bool was_locked; /* the newest file, before it was read */
	/* Of a folder: STORE_EARLIER_*, and whether it shows that something newer is missing. */
	unsigned int earlier;
	bool lacks_end;
	char *next_part; /* the name that the part after the newest would have */
	struct arrays info;
	ZSTD_DCtx *decompressor;
	struct bytes frame;
};

bool file_is_recording(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;
	bool is;

	if (fd < 0)
		return false;
	is = !fstat(fd, &st) && S_ISREG(st.st_mode) &&
	     (format1_recognizes(fd) || index_recognizes(fd, st.st_size));
	close(fd);
	return is;
}

int file_damaged(const struct file *file, const struct block *block)
{
	return msg_fail(-EBADMSG, "%s is damaged (in a block of kind %u): copy or record it again",
			file ? file->path : "the history", block->kind);
}

void file_close(struct file *file)
{
	if (!file)
		return;
	while (file->nr_fds)
		close(file->fds[--file->nr_fds]);
	free(file->fds);
	ZSTD_freeDCtx(file->decompressor);
	bytes_free(&file->frame);
	arrays_free(&file->info);
	free(file->next_part);
	free(file->path);
	free(file);
}

/* Puts a copy in memory in the place of the only descriptor. */
static int replace_by(struct file *file, int (*copy)(int from, int to, const char *path))
{
	int to = memfd_create("recording", MFD_CLOEXEC);
	int err = to < 0 ? msg_fail(-errno, "cannot read %s: %m", file->path) :
			   copy(*file->fds, to, file->path);

	close(*file->fds);
	*file->fds = to;
	return err;
}

static int copy_stream(int from, int to, const char *path)
{
	static char buffer[1 << 16];
	uint64_t total = 0;
	ssize_t size;

	while ((size = read(from, buffer, sizeof(buffer))) > 0 && write(to, buffer, size) == size) {
		total += size;
		if (total > PIPED_MAX)
			return msg_fail(-EFBIG, "%s has more than 4 GiB: save it to a file first",
					path);
	}
	return size ? msg_fail(-EIO, "cannot read %s: %m", path) : 0;
}

/*
 * A recording is mostly compressed already, so an archive or a compressor may keep long runs of it
 * as they are. A search for chunks would find those, and take the file for a damaged recording.
 */
static const struct wrapping {
	const char *magic;
	size_t offset;
	const char *what, *unpacker;
} wrappings[] = {
	{ "\x28\xb5\x2f\xfd", 0, "compressed with zstd", "zstd -d" },
	{ "\x50\x2a\x4d\x18", 0, "compressed with pzstd", "zstd -d" },
	{ "\x1f\x8b\x08", 0, "compressed with gzip", "gzip -d" },
	{ "\3757zXZ", 0, "compressed with xz", "xz -d" },
	{ "BZh", 0, "compressed with bzip2", "bzip2 -d" },
	{ "\x04\x22\x4d\x18", 0, "compressed with lz4", "lz4 -d" },
	{ "\x89LZO", 0, "compressed with lzop", "lzop -d" },
	{ "PK\3\4", 0, "a zip archive", "unzip" },
	{ "7z\xbc\xaf\x27\x1c", 0, "a 7z archive", "7z x" },
	{ "07070", 0, "a cpio archive", "cpio -id" },
	{ "\xc7\x71", 0, "a cpio archive", "cpio -id" },
	{ "ustar", 257, "a tar archive", "tar -xf" },
};

static int refuse_wrapped(int fd, const char *path)
{
	char start[512] = {};

	if (pread(fd, start, sizeof(start), 0) < 0)
		return msg_fail(-EIO, "cannot read %s: %m", path);
	for (const struct wrapping *w = wrappings; w < wrappings + ARRAY_SIZE(wrappings); w++)
		if (!memcmp(start + w->offset, w->magic, strlen(w->magic)))
			return msg_fail(-EINVAL, "%s is %s: unpack it first, with '%s'", path,
					w->what, w->unpacker);
	return 0;
}

static void note_what_lacks(struct file *file, const struct folder_history *history)
{
	const struct folder *parts = &history->parts;
	const struct folder_entry *newest = &parts->entries[parts->nr - 1];
	char *load = xstrdup(newest->path);

	if (history->has_earlier_load)
		file->earlier |= STORE_EARLIER_LOAD;
	if (parts->taken.first < parts->entries->number)
		file->earlier |= STORE_EARLIER_PART;
	file->lacks_end = history->lacks_later_load || parts->taken.last > newest->number;
	file->next_part = folder_path(dirname(load), FOLDER_PART, newest->number + 1);
	free(load);
}

/* The recorder drops the oldest parts meanwhile, so those that are left are found from the newest. */
static int open_parts(struct file *file)
{
	struct folder_history history;
	struct rlimit limit;
	int err = folder_latest(file->path, &history);

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	close(file->fds[--file->nr_fds]);
	if (!err)
		note_what_lacks(file, &history);
	for (size_t i = history.parts.nr; !err && i--;) {
		const char *path = history.parts.entries[i].path;
		int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

		if (fd < 0 && errno == ENOENT && file->nr_fds)
			break;
		if (fd < 0)
			err = msg_fail(-errno, "cannot open %s: %m", path);
		else
			*array_push(file->fds, file->nr_fds) = fd;
	}
	folder_free(&history.parts);
	return err;
}

static int open_files(struct file *file, int fd, const char *path)
{
	struct stat st;
	int err = 0;

	if (fd < 0)
		fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC) :
					      fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (fd >= 0)
		*array_push(file->fds, file->nr_fds) = fd;
	if (fd < 0 || fstat(fd, &st))
		return msg_fail(-EIO, "cannot open %s: %m", file->path);
	file->is_folder = S_ISDIR(st.st_mode);
	file->is_piped = S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode);
	if (file->is_folder)
		err = open_parts(file);
	else if (file->is_piped)
		err = replace_by(file, copy_stream);
	else if (!S_ISREG(st.st_mode))
		err = msg_fail(
			-EINVAL,
			"%s is not a regular file, a folder or a pipe, which a recording must be",
			file->path);
	if (!err && !file->is_folder)
		err = refuse_wrapped(*file->fds, file->path);
	if (err)
		return err;
	/* Ask before the state is read, or a recorder that ends in between would seem killed. */
	file->was_locked = is_being_recorded(*file->fds);
	/* The recorder may just have gone on in a thinned copy of the part. */
	file->was_locked |= file->is_folder && !fstat(*file->fds, &st) && !st.st_nlink;
	if (file->nr_fds != 1 || !format1_recognizes(*file->fds))
		return 0;
	if (IS_STATIC)
		return msg_fail(-EOPNOTSUPP, LACKS("format-1"));
	return replace_by(file, format1_convert);
}

/* Of a file that ends within its first chunk, nothing is known but that it was cut short. */
static int take_headless(struct file *file, struct store_info *info, off_t size)
{
	if (file->is_folder && !index_recognizes(*file->fds, size))
		return msg_fail(-EINVAL, "the parts in %s are empty or damaged: copy them again",
				file->path);
	if (!size)
		return msg_fail(-EINVAL, "%s is empty, not a ktext recording", file->path);
	if (!index_recognizes(*file->fds, size))
		return msg_fail(-EINVAL,
				"%s is not a ktext recording ('ktextctl record' makes one), %s",
				file->path,
				file->is_piped ? "and a crash dump must be in a file" :
						 "nor a crash dump");
	*info = (struct store_info){
		.release = "",
		.version = "",
		.host = "",
		.arch = DEFAULT_ARCH,
		.page_size = DEFAULT_PAGE_SIZE,
		.holds = STORE_ALL | STORE_ATTACHMENTS | STORE_UNLISTED,
	};
	return 0;
}

static enum store_state final_state(const struct file *file, const struct index *index)
{
	enum store_state state = index->info->state;
	bool is_lone_part = !file->is_folder && !file->is_piped && !index->is_joined;

	if (index->has_sequel && !is_lone_part) {
		/* The recorder may have gone on to the next part since the folder was listed. */
		if (file->is_folder && !file->lacks_end && file_is_recording(file->next_part))
			return STORE_RECORDING;
		return STORE_CUT_SHORT;
	}
	if (state == STORE_RECORDING)
		return file->was_locked ? state : STORE_CUT_SHORT;
	return file->lacks_end || state >= STORE_LIVE ? STORE_CUT_SHORT : state;
}

static int read_files(struct file *file, struct store_info *info, struct directory *directory)
{
	struct index index = { file->path, info, directory, &file->info };
	struct stat st = {};
	int err = 0;

	for (size_t i = file->nr_fds; !err && i--;) {
		fstat(file->fds[i], &st);
		err = index_add(&index, file->fds[i], st.st_size);
		if (err != -ENODATA)
			continue;
		/* Between two parts that can be read, one that cannot is a gap. */
		if (!index.nr_parts && i)
			file->earlier |= STORE_EARLIER_PART;
		file->lacks_end |= !i;
		err = 0;
	}
	if (!err && !index.nr_parts)
		err = take_headless(file, info, st.st_size);
	info->holds |= file->earlier;
	info->state = final_state(file, &index);
	return index_finish(&index, err);
}

struct file *file_open(int fd, const char *path, struct store_info *info,
		       struct directory *directory)
{
	struct file *file = xcalloc(1, sizeof(*file));

	file->path = xstrdup(strcmp(path, "-") != 0 ? path : "standard input");
	if (open_files(file, fd, path) || read_files(file, info, directory)) {
		file_close(file);
		return NULL;
	}
	file->decompressor = xcheck(ZSTD_createDCtx());
	return file;
}

uint8_t *file_get(struct file *file, const struct block *block)
{
	uint8_t *data = xmalloc(block->size), *at = data;

	for (const struct piece *piece = block->pieces; at < data + block->size; piece++) {
		void *frame = bytes_reserve(&file->frame, piece->stored);
		ssize_t size = pread(piece->fd, frame, piece->stored, (off_t)piece->offset);

		if (size < 0 || ZSTD_decompressDCtx(file->decompressor, at, piece->size, frame,
						    size) != piece->size) {
			if (size < 0)
				msg_error("cannot read %s: %m", file->path);
			else
				file_damaged(file, block);
			free(data);
			return NULL;
		}
		at += piece->size;
	}
	if (block->kind == BLOCK_IMAGE)
		move_calls(data, block->size, true);
	return data;
}
