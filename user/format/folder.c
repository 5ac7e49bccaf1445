// SPDX-License-Identifier: GPL-2.0
/* Names and finds the loads and the parts of a rolling recording. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/span.h"
#include "format/folder.h"

static const struct {
	const char *prefix, *suffix;
	mode_t type;
} levels[] = {
	[FOLDER_LOAD] = { "load-", "", S_IFDIR },
	[FOLDER_PART] = { "part-", ".ktext", S_IFREG },
};

char *folder_path(const char *dir, enum folder_level level, uint64_t number)
{
	return xasprintf("%s/%s%06" PRIu64 "%s", dir, levels[level].prefix, number,
			 levels[level].suffix);
}

int folder_list(const char *dir, enum folder_level level, struct folder *folder)
{
	DIR *stream = opendir(dir);
	const struct dirent *dirent;

	*folder = (struct folder){ .taken = SPAN_EMPTY };
	if (!stream)
		return errno == ENOENT ? 0 : msg_fail(-errno, "cannot open %s: %m", dir);
	while ((dirent = readdir(stream))) {
		uint64_t number = strtoull(dirent->d_name + strcspn(dirent->d_name, "0123456789"),
					   NULL, 10);
		char *path = folder_path(dir, level, number);
		const char *name = strrchr(path, '/') + 1;
		bool begins = number <= INT64_MAX && !strncmp(dirent->d_name, name, strlen(name));
		struct stat st;

		if (begins)
			span_add(&folder->taken, number, number);
		if (begins && !strcmp(dirent->d_name, name) && !lstat(path, &st) &&
		    (st.st_mode & S_IFMT) == levels[level].type)
			*array_push(folder->entries, folder->nr) = (struct folder_entry){ number,
											  path };
		else
			free(path);
	}
	closedir(stream);
	array_sort(folder->entries, folder->nr, compare_u64_at);
	return 0;
}

void folder_free(struct folder *folder)
{
	while (folder->nr)
		free(folder->entries[--folder->nr].path);
	free(folder->entries);
	folder->entries = NULL;
}

static bool is_empty(const struct folder *folder)
{
	return folder->taken.first > folder->taken.last;
}

/* A load whose parts have all been dropped keeps its folder if the user has put a file there. */
static int find_earlier_load(const char *dir, const struct folder *loads, size_t latest,
			     struct folder_history *history)
{
	while (latest-- && !history->has_earlier_load) {
		struct folder parts;
		int err = folder_list(loads->entries[latest].path, FOLDER_PART, &parts);

		history->has_earlier_load = !is_empty(&parts);
		folder_free(&parts);
		if (err)
			return err;
		if (history->has_earlier_load)
			msg_warn(
				"%s: this history starts when ktext was last loaded; the one before is in %s",
				dir, loads->entries[latest].path);
	}
	return 0;
}

static int find_latest_load(const char *dir, struct folder_history *history)
{
	struct folder loads;
	int err = folder_list(dir, FOLDER_LOAD, &loads);
	size_t at = loads.nr;

	while (!err && at && is_empty(&history->parts))
		err = folder_list(loads.entries[--at].path, FOLDER_PART, &history->parts);
	if (!err && history->parts.nr) {
		history->lacks_later_load = loads.entries[at].number < loads.taken.last;
		/* One that is a link or an archive is not among the entries. */
		history->has_earlier_load = loads.taken.first < loads.entries->number;
		err = find_earlier_load(dir, &loads, at, history);
	}
	folder_free(&loads);
	return err;
}

int folder_latest(const char *dir, struct folder_history *history)
{
	int err;

	*history = (struct folder_history){};
	err = folder_list(dir, FOLDER_PART, &history->parts);
	if (!err && is_empty(&history->parts))
		err = find_latest_load(dir, history);
	if (err || history->parts.nr)
		return err;
	if (!is_empty(&history->parts))
		return msg_fail(-ENOENT,
				"the parts in %s are compressed or are links: unpack or copy them",
				dir);
	return msg_fail(
		-ENOENT,
		"%s is a folder with no recording in it: name a file, or the folder of 'record --keep'",
		dir);
}
