// SPDX-License-Identifier: GPL-2.0
/* Writes chunks to a file, a pipe or a serial port. It only ever appends. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "format/chunk.h"
#include "format/output.h"
#include "format/pack_x86.h"

#define WAITING_MAX (64U << 10)
/* Changes that take fewer bytes than this are little more than their addresses. */
#define DENSE_CHANGE_SIZE 5

/* If locking fails, the only harm is that readers think the file was cut short. */
void output_lock(int fd)
{
	fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK, .l_len = 1 });
}

void output_move(struct output *output, int fd, uint64_t size, uint64_t filter_size)
{
	close(output->fd);
	output->fd = fd;
	output->size = size;
	output->filter_size = filter_size;
}

struct output *output_new(int fd, const char *path)
{
	struct output *output = xcalloc(1, sizeof(*output));
	struct stat st;

	output->fd = fd;
	output->format = FORMAT_VERSION;
	output->path = xstrdup(path);
	output->is_file = !fstat(fd, &st) && S_ISREG(st.st_mode);
	output->compressor = xcheck(ZSTD_createCCtx());
	if (output->is_file)
		output_lock(fd);
	return output;
}

/* A terminal that is not the user's own is a serial port, which must leave the bytes alone. */
static struct output *open_stdout(void)
{
	struct termios mode;

	if (tcgetsid(STDOUT_FILENO) >= 0)
		return msg_fail(NULL,
				"a recording is not for a terminal: redirect it, or name a file");
	if (!tcgetattr(STDOUT_FILENO, &mode)) {
		cfmakeraw(&mode);
		tcsetattr(STDOUT_FILENO, TCSADRAIN, &mode);
	}
	return output_new(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output");
}

struct output *output_create(const char *path, bool force)
{
	struct output *output;
	int fd;

	if (!strcmp(path, "-"))
		return open_stdout();
	fd = newfile_create(path, force);
	if (fd < 0)
		return NULL;
	output = output_new(fd, path);
	output->named = output->temporary = true;
	return output;
}

int output_publish(struct output *output)
{
	int err = output->temporary ? newfile_publish(true) : 0;

	output->temporary = err;
	return err;
}

enum output_place output_place(const struct output *output)
{
	struct stat ours, there;

	if (!output->named || output->temporary)
		return OUTPUT_IN_PLACE;
	if (fstat(output->fd, &ours) || !ours.st_nlink ||
	    ours.st_size != lseek(output->fd, 0, SEEK_CUR))
		return OUTPUT_LOST;
	if (stat(output->path, &there) || !same_file(&ours, &there))
		return OUTPUT_MOVED;
	return OUTPUT_IN_PLACE;
}

bool is_disk_full(int error)
{
	return error == ENOSPC || error == EDQUOT;
}

static int write_failed(struct output *output, int error)
{
	output->disk_full = is_disk_full(error);
	return msg_fail(-EIO, "cannot write %s: %s%s", output->path, strerror(error),
			output->temporary || !output->is_file ?
				"" :
				"; it keeps what was saved until now");
}

static int flush(struct output *output)
{
	struct bytes *waiting = &output->waiting;

	if (output->make_room)
		output->make_room(output->arg, waiting->size);
	for (size_t done = 0; done < waiting->size;) {
		ssize_t written = write(output->fd, waiting->data + done, waiting->size - done);
		int error = errno;

		if (written >= 0)
			done += written;
		else if (!is_disk_full(error) || !output->free_disk ||
			 !output->free_disk(output->arg))
			return write_failed(output, error);
	}
	waiting->size = 0;
	return 0;
}

static void put_chunk(struct output *output, enum chunk_type type)
{
	size_t before = output->waiting.size;

	chunk_put(&output->waiting, type, &output->body, output->instance);
	output->size += output->waiting.size - before;
}

/* Nothing can be read without the head, so there are two. */
int output_head(struct output *output, const struct store_info *info)
{
	struct store_info copy = *info;

	output->instance = info->instance;
	output->body.size = 0;
	put_raw(&output->body, SIGNATURE, strlen(SIGNATURE));
	put_number(&output->body, output->format);
	code_info(&output->body, NULL, &copy, NULL);
	put_chunk(output, CHUNK_HEAD);
	put_chunk(output, CHUNK_HEAD);
	return flush(output);
}

int output_sequel(struct output *output)
{
	output->body.size = 0;
	put_chunk(output, CHUNK_SEQUEL);
	return flush(output);
}

int output_frame(struct output *output, const struct block *block, const void *frame, size_t size)
{
	uint32_t sum = chunk_sum(frame, size, output->instance);
	uint64_t before = output->size;
	struct block entry = *block;

	output->body.size = 0;
	put_number(&output->body, size);
	put_raw(&output->body, &sum, sizeof(sum));
	code_entry(&output->body, NULL, &entry);
	put_chunk(output, CHUNK_BLOCK);
	put_raw(&output->waiting, frame, size);
	output->size += size;
	if (block->filters)
		output->filter_size += output->size - before;
	output->last.nr_blocks[block->kind]++;
	return output->waiting.size < WAITING_MAX ? 0 : flush(output);
}

static enum frame_content content_of(const struct block *block)
{
	if (block->kind == BLOCK_IMAGE)
		return FRAME_CODE;
	if (block->size < DENSE_CHANGE_SIZE * block->nr_changes)
		return FRAME_DENSE;
	return block->kind == BLOCK_TABLE || block->kind == BLOCK_ATTACHMENTS ? FRAME_TABLE :
										FRAME_RECORDS;
}

int output_block(struct output *output, const struct block *block, const void *data)
{
	if (!block->size)
		return output_frame(output, block, "", 0);
	if (block->kind == BLOCK_IMAGE) {
		output->code.size = 0;
		put_raw(&output->code, data, block->size);
		move_calls(output->code.data, block->size, false);
		data = output->code.data;
	}
	compress_frame(output->compressor, data, block->size, content_of(block), &output->frame);
	return output_frame(output, block, output->frame.data, output->frame.size);
}

int output_commit(struct output *output, struct store_info *info, enum commit_kind kind)
{
	int err;

	output->last.number++;
	output->body.size = 0;
	code_commit(&output->body, NULL, &output->last, info, NULL);
	info->wall.nr_saved = info->wall.nr;
	put_chunk(output, CHUNK_COMMIT);
	if (kind == COMMIT_LAST)
		put_chunk(output, CHUNK_COMMIT);

	/* One sync is enough, since a reader finds out which blocks a power cut has taken. */
	err = flush(output);
	if (err || kind == COMMIT_VISIBLE || !output->is_file || !fdatasync(output->fd))
		return err;
	/* NFS reports a full disk only now. Those writes are lost, but the next part needs room. */
	err = write_failed(output, errno);
	if (output->disk_full && output->free_disk)
		output->free_disk(output->arg);
	return err;
}

void output_close(struct output *output)
{
	if (!output)
		return;
	close(output->fd);
	if (output->temporary)
		newfile_remove();
	ZSTD_freeCCtx(output->compressor);
	bytes_free(&output->waiting);
	bytes_free(&output->body);
	bytes_free(&output->frame);
	bytes_free(&output->code);
	free(output->path);
	free(output);
}
