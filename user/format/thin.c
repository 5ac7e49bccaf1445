// SPDX-License-Identifier: GPL-2.0
/*
 * A part is copied without those blocks, and the copy then takes its name. So a crash leaves one or
 * the other, and a reader goes on with the one that it has opened.
 *
 * All else is copied byte for byte, damage included. A commit counts the blocks before it, so a
 * chunk in front of it says how many were dropped. If that chunk is lost, they are missed like any
 * others. Of a run of commits with nothing left between them, only the last is kept.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "format/chunk.h"
#include "format/thin.h"

struct copy {
	const struct thinning *thinning;
	struct scan scan;
	int fd;
	int error; /* errno */
	uint64_t done; /* the part's bytes before this have been dealt with */
	uint64_t removed; /* the bytes of the blocks that were dropped */

	struct dropped open; /* since the last commit */
	/* The last commit, while the next may yet replace it, and what was dropped before it. */
	struct bytes held;
	struct dropped before_held;
	struct wall_step held_step; /* the first that it has */
	size_t nr_held_steps;
	struct bytes chunks, steps;
};

static void release_commit(struct copy *copy)
{
	struct bytes *chunks = &copy->chunks, body = {};

	if (!copy->held.size)
		return;
	chunks->size = 0;
	put_dropped(&body, &copy->before_held);
	chunk_put(chunks, CHUNK_DROPPED, &body, copy->thinning->instance);
	chunk_put(chunks, CHUNK_COMMIT, &copy->held, copy->thinning->instance);
	if (!copy->error && write_all(copy->fd, chunks->data, chunks->size) < chunks->size)
		copy->error = errno;
	bytes_free(&body);
	copy->held.size = 0;
	copy->before_held = (struct dropped){};
}

static void keep_up_to(struct copy *copy, uint64_t end)
{
	off_t at = (off_t)copy->done;

	if (copy->done < end)
		release_commit(copy);
	while (!copy->error && (uint64_t)at < end) {
		ssize_t size = sendfile(copy->fd, copy->scan.fd, &at, end - at);

		if (size <= 0)
			copy->error = size ? errno : EIO;
	}
	copy->done = end;
}

/* Leaves out the chunk that the scan has just passed. */
static void leave_out(struct copy *copy)
{
	keep_up_to(copy, copy->scan.found_at);
	copy->done = copy->scan.at;
}

static void take_block(struct copy *copy, struct cursor in)
{
	struct block block = {};
	struct piece piece;

	if (scan_block(&copy->scan, in, copy->thinning->instance, &block, &piece) <= 0 ||
	    !block.filters || block.kind >= NR_BLOCK_KINDS)
		return;
	leave_out(copy);
	copy->removed += copy->scan.at - copy->scan.found_at;
	copy->open.nr_blocks[block.kind]++;
	copy->open.filters = MAX(copy->open.filters, block.filters);
}

/* A commit tells of the wall clock's steps since the one before, and again of the last so far. */
static bool replaces_held(const struct copy *copy, const struct wall_clock *wall)
{
	const struct wall_step *held = &copy->held_step;

	return !copy->nr_held_steps ||
	       (copy->nr_held_steps == 1 && wall->nr && wall->steps->offset_ns == held->offset_ns &&
		wall->steps->seen.first <= held->seen.first);
}

static void take_commit(struct copy *copy, struct cursor in)
{
	struct store_info info = {};
	struct cursor fields = in;

	code_commit(NULL, &fields, &(struct commit){}, &info, &copy->steps);
	if (!copy->open.filters || fields.bad)
		return;
	leave_out(copy);
	if (!replaces_held(copy, &info.wall))
		release_commit(copy);
	copy->open.nr_commits += !!copy->held.size;
	dropped_add(&copy->before_held, &copy->open);
	copy->open = (struct dropped){};
	copy->held.size = 0;
	put_raw(&copy->held, in.at, in.end - in.at);
	copy->nr_held_steps = info.wall.nr;
	if (info.wall.nr)
		copy->held_step = *info.wall.steps;
}

/* Returns whether it has gone through all of the part. */
static bool copy_chunks(struct copy *copy)
{
	struct scan *scan = &copy->scan;
	struct cursor body;
	int type;

	do {
		type = scan_chunk(scan, scan->size, copy->thinning->instance, &body);
		if (type == CHUNK_BLOCK)
			take_block(copy, body);
		else if (type == CHUNK_DROPPED && get_dropped(body, &copy->open))
			leave_out(copy);
		else if (type == CHUNK_COMMIT)
			take_commit(copy, body);
	} while (type && (type != CHUNK_COMMIT || copy->removed < copy->thinning->goal));
	release_commit(copy);
	keep_up_to(copy, scan->size);
	if (scan->error)
		copy->error = scan->error;
	return !type;
}

/* Returns the errno of what has failed, or 0. */
static int replace_part(struct thinning *thinning, int from, int to, const char *temporary)
{
	struct copy copy = { thinning, { from }, to };
	struct stat st;
	bool whole;

	if (fstat(from, &st) || fchmod(to, st.st_mode & ALLPERMS))
		return errno;
	copy.scan.size = st.st_size;
	whole = copy_chunks(&copy);
	bytes_free(&copy.scan.buffer);
	bytes_free(&copy.held);
	bytes_free(&copy.chunks);
	bytes_free(&copy.steps);
	if (copy.error)
		return copy.error;
	if (thinning->output)
		output_lock(to);
	if (fsync(to) || rename(temporary, thinning->path))
		return errno;
	thinning->size = lseek(to, 0, SEEK_CUR);
	thinning->filter_size -= whole ? thinning->filter_size :
					 MIN(copy.removed, thinning->filter_size);
	return 0;
}

int thin_part(struct thinning *thinning)
{
	char *dir = xstrdup(thinning->path), *temporary;
	int from = open(thinning->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct output *output = thinning->output;
	int to = -1, error;

	temporary = xasprintf("%s/" THIN_NAME, dirname(dir));
	if (from >= 0)
		to = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	error = to < 0 ? errno : replace_part(thinning, from, to, temporary);
	if (error && to >= 0)
		unlink(temporary);
	if (!error)
		newfile_sync_name(thinning->path);
	if (!error && output)
		output_move(output, to, thinning->size, thinning->filter_size);
	else if (to >= 0)
		close(to);
	if (from >= 0)
		close(from);
	free(temporary);
	free(dir);
	if (error)
		return msg_fail(-error, "cannot drop old filters from %s: %s", thinning->path,
				strerror(error));
	return 0;
}
