// SPDX-License-Identifier: GPL-2.0
/* A file is dropped only if it has the name of a part, in the folder of a load, and is a recording. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/when.h"
#include "store/file.h"
#include "store/folder.h"
#include "store/keep.h"

/* The folders take some room too, and the end of each part is rounded up to a block. */
#define FOLDER_ROOM (64U << 10)
#define PART_ROOM 4096

struct part {
	char *path;
	uint64_t size;
	int64_t ended_ns; /* that may be before the boot */
};

struct keep {
	const char *dir;
	int lock;
	uint64_t max_size, max_age_ns;
	char *load;
	uint64_t last_load, last_part; /* the highest numbers that are taken */
	struct part *parts; /* the oldest first */
	size_t nr;
	uint64_t size;
	/* It has more than the limit, which may be a slip: nothing goes until a snapshot has fitted. */
	bool on_trial;
};

static void add_part(struct keep *keep, const char *path, uint64_t size, int64_t ended_ns)
{
	*array_push(keep->parts, keep->nr) = (struct part){ xstrdup(path), size + PART_ROOM,
							    ended_ns };
	keep->size += size + PART_ROOM;
}

/* The wall clock is asked only here, so that setting it later drops nothing. */
static int find_parts(struct keep *keep, const char *load)
{
	int64_t now = (int64_t)monotonic_ns(), offset = wall_offset_ns();
	struct folder_entry *parts;
	size_t nr, before = keep->nr;
	int err;

	keep->last_part = 0;
	err = folder_list(load, FOLDER_PART, &parts, &nr, &keep->last_part);
	for (size_t i = 0; i < nr; i++) {
		struct stat st;

		if (!lstat(parts[i].path, &st) && file_is_recording(parts[i].path))
			add_part(keep, parts[i].path, st.st_size,
				 MIN(now, (st.st_mtime + 1) * (int64_t)NSEC_PER_SEC - offset));
	}
	folder_free(parts, nr);
	free(keep->load);
	keep->load = keep->nr > before ? xstrdup(load) : NULL;
	return err;
}

static int lock_folder(struct keep *keep)
{
	if (mkdir(keep->dir, 0700) && errno != EEXIST)
		return msg_fail(-errno, "cannot create %s: %m", keep->dir);
	keep->lock = open(keep->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (keep->lock < 0 && errno == ENOTDIR)
		return msg_fail(
			-ENOTDIR,
			"%s is not a folder, which a rolling recording is: use another name",
			keep->dir);
	if (keep->lock < 0)
		return msg_fail(-errno, "cannot open %s: %m", keep->dir);
	if (flock(keep->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return msg_fail(-EBUSY, "%s is being recorded: stop that, or use another name",
				keep->dir);
	return 0;
}

struct keep *keep_open(const char *dir, uint64_t max_size, uint64_t max_age_ns)
{
	struct keep *keep = xmemdup(&(struct keep){ dir, -1, max_size, max_age_ns }, sizeof(*keep));
	struct folder_entry *loads = NULL;
	size_t nr = 0;
	int err = lock_folder(keep) ?: folder_list(dir, FOLDER_LOAD, &loads, &nr, &keep->last_load);

	for (size_t i = 0; !err && i < nr; i++)
		err = find_parts(keep, loads[i].path);
	folder_free(loads, nr);
	keep->on_trial = keep->size > max_size;
	if (!err)
		return keep;
	keep_close(keep);
	return NULL;
}

void keep_close(struct keep *keep)
{
	if (!keep)
		return;
	if (keep->lock >= 0)
		close(keep->lock);
	while (keep->nr)
		free(keep->parts[--keep->nr].path);
	free(keep->parts);
	free(keep->load);
	free(keep);
}

const char *keep_load(const struct keep *keep)
{
	return keep->load;
}

void keep_end_load(struct keep *keep)
{
	free(keep->load);
	keep->load = NULL;
}

static void drop_oldest(struct keep *keep)
{
	struct part oldest = *keep->parts;

	array_keep(keep->parts, keep->nr, i, i);
	keep->size -= oldest.size;
	if (file_is_recording(oldest.path) && unlink(oldest.path))
		msg_warn("cannot remove %s: %m", oldest.path);
	/* This fails for as long as anything else is in there. */
	rmdir(dirname(oldest.path));
	free(oldest.path);
}

/* The last commit of a part comes after the head of the next, and counts for that. */
static void make_room(void *arg, size_t size)
{
	struct keep *keep = arg;

	keep->parts[keep->nr - 1].size += size;
	keep->size += size;
	while (keep->max_size && !keep->on_trial && keep->size + FOLDER_ROOM > keep->max_size &&
	       keep->nr > 1)
		drop_oldest(keep);
}

struct output *keep_next_part(struct keep *keep)
{
	struct output *output;
	char *path;

	if (!keep->load) {
		keep->load = folder_path(keep->dir, FOLDER_LOAD, ++keep->last_load);
		keep->last_part = 0;
	}
	if (mkdir(keep->load, 0700) && errno != EEXIST)
		return msg_fail(NULL, "cannot create %s: %m", keep->load);
	fsync(keep->lock);
	if (keep->nr && keep->parts[keep->nr - 1].ended_ns == INT64_MAX)
		keep->parts[keep->nr - 1].ended_ns = (int64_t)monotonic_ns();

	path = folder_path(keep->load, FOLDER_PART, ++keep->last_part);
	add_part(keep, path, 0, INT64_MAX);
	free(path);
	output = output_create(keep->parts[keep->nr - 1].path, false);
	if (output) {
		output->make_room = make_room;
		output->arg = keep;
	}
	return output;
}

uint64_t keep_expire(struct keep *keep)
{
	keep->on_trial = false;
	make_room(keep, 0);
	while (keep->max_age_ns && keep->nr > 1) {
		uint64_t now = monotonic_ns(), age = now - keep->parts->ended_ns;

		if (age < keep->max_age_ns)
			return now + MIN(keep->max_age_ns - age, INT64_MAX);
		drop_oldest(keep);
	}
	return UNKNOWN;
}
