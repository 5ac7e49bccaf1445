// SPDX-License-Identifier: GPL-2.0
/*
 * A file is dropped only if it has the name of a part, in the folder of a load, and is a recording
 * or is empty.
 *
 * The wall clock may be set at any time, and is often wrong early in a boot, so ages never come
 * from it or from a file's dates. They come from the monotonic times in the parts themselves.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/when.h"
#include "base/newfile.h"
#include "capture/keep.h"
#include "format/file.h"
#include "format/folder.h"
#include "format/thin.h"
#include "store/store.h"

/* The folders take some room too, and the end of each part is rounded up to a block. */
#define FOLDER_ROOM (64U << 10)
#define PART_ROOM 4096
/* No part is taken to be older than this, so that sums of ages cannot overflow. */
#define AGE_MAX ((uint64_t)INT64_MAX / 2)
/*
 * Filters get 1/FILTER_SHARE of the room. Thinning frees about half of that at a time, by copying a
 * part, and the copy must fit within the limit too. So a part with SPLIT_MIN bytes of filters is
 * ended once its other bytes pass 1/SPLIT_SHARE of the room, and is left alone past twice that.
 */
#define FILTER_SHARE 5
#define SPLIT_SHARE 8
#define SPLIT_MIN (256U << 10)

struct part {
	char *path;
	uint64_t size;
	int64_t ended_ns; /* that may be before the boot */
	uint64_t instance;
	uint64_t filter_size; /* how much of @size is of filters */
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
	size_t nr_needed; /* the newest part, and those that it rests on */
	uint64_t room; /* as keep_room() last gave it */
	uint64_t snapshot_size; /* the latest that is known */
	bool has_snapshot; /* the newest part has a whole one */
	/* It has more than the limit, which may be a slip: nothing goes until a snapshot has fitted. */
	bool on_trial;
	bool told_of_disk;
};

static void add_part(struct keep *keep, const char *path, uint64_t size)
{
	*array_push(keep->parts, keep->nr) = (struct part){ xstrdup(path), size + PART_ROOM,
							    INT64_MAX };
	keep->size += size + PART_ROOM;
}

static void forget_parts(struct keep *keep)
{
	while (keep->nr)
		free(keep->parts[--keep->nr].path);
	keep->size = 0;
	keep->nr_needed = 1;
	keep_end_load(keep);
}

/* A power cut may leave a part with nothing in it. */
static bool is_ours(const char *path, struct stat *st)
{
	return !lstat(path, st) && S_ISREG(st->st_mode) &&
	       (!st->st_size || file_is_recording(path));
}

static int find_parts(struct keep *keep, const char *load)
{
	size_t before = keep->nr;
	struct folder parts;
	char *leftover = xasprintf("%s/" THIN_NAME, load);
	int err = folder_list(load, FOLDER_PART, &parts);

	unlink(leftover);
	free(leftover);
	keep->last_part = parts.taken.last;
	for (size_t i = 0; i < parts.nr; i++) {
		struct stat st;

		if (is_ours(parts.entries[i].path, &st))
			add_part(keep, parts.entries[i].path, st.st_size);
	}
	folder_free(&parts);
	free(keep->load);
	keep->load = keep->nr > before ? xstrdup(load) : NULL;
	return err;
}

/*
 * The least time that has passed from the end of @part to the end of @next. It is exact within one
 * boot. If the clock has begun anew in between, all of @next's boot so far has passed.
 */
static uint64_t time_between(const struct store_info *part, const struct store_info *next)
{
	if (part->instance == next->instance || part->end_ns <= next->start_ns)
		return next->end_ns - MIN(part->end_ns, next->end_ns);
	return next->end_ns;
}

/* Works back from @next, which ends now. A part that cannot be read is as old as the one after. */
static void read_parts(struct keep *keep, struct store_info next)
{
	int64_t now = (int64_t)monotonic_ns();
	uint64_t age = 0;

	for (size_t i = keep->nr; i--;) {
		struct part *part = &keep->parts[i];
		struct store *store = part->size > PART_ROOM ? store_open_file(part->path) : NULL;

		if (store && store_info(store)->instance) {
			age = MIN(age + time_between(store_info(store), &next), AGE_MAX);
			next = *store_info(store);
			part->instance = next.instance;
			part->filter_size = store_filter_size(store);
			keep->snapshot_size = MAX(keep->snapshot_size, store_snapshot_size(store));
		}
		part->ended_ns = now - (int64_t)age;
		store_close(store);
	}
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

	if (!lock_folder(keep))
		return keep;
	keep_close(keep);
	return NULL;
}

bool keep_is_in_place(const struct keep *keep)
{
	struct stat ours, there;

	return !fstat(keep->lock, &ours) && !stat(keep->dir, &there) && same_file(&ours, &there);
}

/* The folders above it may have gone too. If one cannot be made, lock_folder() says so. */
static int remake_folder(struct keep *keep)
{
	char *path = xstrdup(keep->dir);

	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	free(path);
	close(keep->lock);
	keep->lock = -1;
	return lock_folder(keep);
}

int keep_scan(struct keep *keep, const struct store_info *now)
{
	struct folder loads;
	int err = keep_is_in_place(keep) ? 0 : remake_folder(keep);

	if (err)
		return err;
	forget_parts(keep);
	err = folder_list(keep->dir, FOLDER_LOAD, &loads);
	keep->last_load = loads.taken.last;
	for (size_t i = 0; !err && i < loads.nr; i++)
		err = find_parts(keep, loads.entries[i].path);
	folder_free(&loads);
	read_parts(keep, *now);
	keep->on_trial = keep->size > keep->max_size;
	keep->room = keep_room(keep);
	return err;
}

void keep_close(struct keep *keep)
{
	if (!keep)
		return;
	if (keep->lock >= 0)
		close(keep->lock);
	forget_parts(keep);
	free(keep->parts);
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
	struct stat st;

	array_keep(keep->parts, keep->nr, i, i);
	keep->size -= oldest.size;
	if (is_ours(oldest.path, &st) && unlink(oldest.path))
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
	       keep->nr > keep->nr_needed)
		drop_oldest(keep);
}

/*
 * A file that a reader has open keeps its blocks when it is removed. So it is emptied as well,
 * unless it has another name.
 */
static void drop_for_disk(struct keep *keep)
{
	int fd = open(keep->parts->path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat st;

	if (!keep->told_of_disk)
		msg_warn("the disk of %s is full, so its oldest history is dropped early",
			 keep->dir);
	keep->told_of_disk = true;
	drop_oldest(keep);
	if (fd < 0)
		return;
	if (!fstat(fd, &st) && !st.st_nlink && ftruncate(fd, 0))
		msg_warn("cannot empty a part of %s: %m", keep->dir);
	close(fd);
}

/* The only whole snapshot is not given up for one that would leave no room for changes. */
static bool free_disk(void *arg)
{
	struct keep *keep = arg;

	if (keep->nr <= keep->nr_needed ||
	    (!keep->has_snapshot && keep->size < keep->snapshot_size + PART_CHANGES_MIN))
		return false;
	drop_for_disk(keep);
	return true;
}

/* A disk may be out of inodes too. The probe takes all that creating a part does. */
static int make_load_folder(struct keep *keep)
{
	char *probe = xasprintf("%s/.ktextctl-probe", keep->load);
	int error;

	do {
		error = 0;
		if ((mkdir(keep->load, 0700) && errno != EEXIST) ||
		    (mkdir(probe, 0700) && errno != EEXIST))
			error = errno;
	} while (is_disk_full(error) && free_disk(keep));
	rmdir(probe);
	free(probe);
	fsync(keep->lock);
	return error ? msg_fail(-error, "cannot create a part in %s: %s", keep->load,
				strerror(error)) :
		       0;
}

struct output *keep_next_part(struct keep *keep, bool continues)
{
	struct output *output;
	char *path;

	if (!keep->load) {
		keep->load = folder_path(keep->dir, FOLDER_LOAD, ++keep->last_load);
		keep->last_part = 0;
	}
	if (keep->nr && keep->parts[keep->nr - 1].ended_ns == INT64_MAX)
		keep->parts[keep->nr - 1].ended_ns = (int64_t)monotonic_ns();
	path = folder_path(keep->load, FOLDER_PART, ++keep->last_part);
	add_part(keep, path, 0);
	free(path);
	keep->has_snapshot &= continues;
	keep->nr_needed = continues ? keep->nr_needed + 1 : 1;
	if (make_load_folder(keep))
		return NULL;

	output = output_create(keep->parts[keep->nr - 1].path, false);
	if (output) {
		output->make_room = make_room;
		output->free_disk = free_disk;
		output->arg = keep;
	}
	return output;
}

/* A failure costs only the mark, so the recording goes on. */
void keep_mark_sequel(struct keep *keep, uint64_t instance)
{
	const char *path = keep->nr > 1 ? keep->parts[keep->nr - 2].path : NULL;
	struct output *output;
	int fd;

	if (!path)
		return;
	fd = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0) {
		msg_warn("cannot note in %s that it is continued: %m", path);
		return;
	}
	output = output_new(fd, path);
	output->instance = instance;
	output_sequel(output);
	output_close(output);
}

void keep_has_snapshot(struct keep *keep, uint64_t size)
{
	keep->has_snapshot = true;
	keep->snapshot_size = size;
	keep->room = keep_room(keep);
}

/* Some file systems, such as ramfs, give no size, and count as endless. */
static uint64_t disk_room(const struct keep *keep)
{
	struct statvfs disk;

	if (fstatvfs(keep->lock, &disk) || !disk.f_blocks)
		return INT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
}

uint64_t keep_room(const struct keep *keep)
{
	return MIN(keep->max_size ?: UINT64_MAX, keep->size + disk_room(keep));
}

/* How much of @part thinning can free. */
static uint64_t thinnable(const struct keep *keep, const struct part *part)
{
	uint64_t rest = part->size - MIN(part->filter_size, part->size);

	return rest <= keep->room / SPLIT_SHARE * 2 ? part->filter_size : 0;
}

uint64_t keep_earlier_size(const struct keep *keep, bool with_filters)
{
	uint64_t size = 0;

	for (size_t i = keep->nr - keep->nr_needed; i < keep->nr - 1; i++)
		size += keep->parts[i].size - (with_filters ? 0 : keep->parts[i].filter_size);
	return size;
}

bool keep_wants_split(const struct keep *keep, const struct output *newest, uint64_t more)
{
	return newest->filter_size >= SPLIT_MIN && !newest->temporary &&
	       newest->size - newest->filter_size + more > keep->room / SPLIT_SHARE;
}

/* The share is smaller if the snapshot, and the filters that stay with it, leave little room. */
static uint64_t filter_room(const struct keep *keep)
{
	const struct part *first = &keep->parts[keep->nr - keep->nr_needed];
	uint64_t taken = keep->snapshot_size + first->filter_size - thinnable(keep, first);
	uint64_t spare = keep->room - MIN(taken, keep->room);

	return MAX(MIN(keep->room / FILTER_SHARE, spare / 4), SPLIT_MIN);
}

static uint64_t older_filter_size(const struct keep *keep)
{
	uint64_t size = 0;

	for (size_t i = 0; i < keep->nr - 1; i++)
		size += thinnable(keep, &keep->parts[i]);
	return size;
}

void keep_count_filters(struct keep *keep, const struct output *newest)
{
	keep->parts[keep->nr - 1].instance = newest->instance;
	keep->parts[keep->nr - 1].filter_size = newest->filter_size;
}

bool keep_has_excess(struct keep *keep, const struct output *newest)
{
	const struct part *part = &keep->parts[keep->nr - 1];

	keep_count_filters(keep, newest);
	if (newest->temporary || (keep->on_trial && keep->max_size))
		return false;
	return older_filter_size(keep) + thinnable(keep, part) > filter_room(keep);
}

bool keep_is_flooded(const struct keep *keep, const struct output *newest)
{
	return older_filter_size(keep) + newest->filter_size > filter_room(keep) / 4 * 5;
}

/* Returns whether @size more bytes fit. If not, it may have dropped a part. */
static bool room_for_copy(struct keep *keep, uint64_t size)
{
	if (keep->max_size && keep->size + size + FOLDER_ROOM > keep->max_size) {
		if (keep->nr > keep->nr_needed)
			drop_oldest(keep);
		return false;
	}
	if (disk_room(keep) >= size)
		return true;
	free_disk(keep);
	return false;
}

/* Where room for the copy is short, as when a reader holds on to an old one, more filters go. */
static uint64_t thinning_goal(const struct keep *keep, const struct part *part)
{
	uint64_t room = keep_room(keep), spare = room - MIN(keep->size + FOLDER_ROOM, room);

	return MAX(filter_room(keep) / 2, part->size - MIN(spare / 2, part->size));
}

bool keep_thin(struct keep *keep, struct output *newest)
{
	struct thinning thinning = {};
	struct part *part = keep->parts;
	size_t nr = keep->nr;
	bool fits;

	while (part < keep->parts + nr - 1 && !thinnable(keep, part))
		part++;
	thinning.goal = thinning_goal(keep, part);
	fits = room_for_copy(keep, part->size - MIN(thinning.goal, part->filter_size));
	if (keep->nr < nr)
		return false;

	thinning.path = part->path;
	thinning.instance = part->instance;
	thinning.output = part == keep->parts + nr - 1 ? newest : NULL;
	thinning.size = part->size - PART_ROOM;
	thinning.filter_size = part->filter_size;
	if (!fits || thin_part(&thinning))
		thinning.filter_size = 0;
	if (thinning.output)
		newest->filter_size = thinning.filter_size;
	keep->size += thinning.size + PART_ROOM - part->size;
	part->size = thinning.size + PART_ROOM;
	part->filter_size = thinning.filter_size;
	return part >= keep->parts + nr - keep->nr_needed;
}

uint64_t keep_expire(struct keep *keep)
{
	keep->on_trial = false;
	make_room(keep, 0);
	while (keep->max_age_ns && keep->nr > keep->nr_needed) {
		uint64_t now = monotonic_ns(), age = now - keep->parts->ended_ns;

		if (age < keep->max_age_ns)
			return now + MIN(keep->max_age_ns - age, INT64_MAX);
		drop_oldest(keep);
	}
	return UNKNOWN;
}
