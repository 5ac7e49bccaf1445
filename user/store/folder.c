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
#include "store/folder.h"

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

int folder_list(const char *dir, enum folder_level level, struct folder_entry **entries, size_t *nr,
		uint64_t *highest)
{
	DIR *stream = opendir(dir);
	const struct dirent *dirent;

	*entries = NULL;
	*nr = 0;
	if (!stream)
		return errno == ENOENT ? 0 : msg_fail(-errno, "cannot open %s: %m", dir);
	while ((dirent = readdir(stream))) {
		uint64_t number = strtoull(dirent->d_name + strcspn(dirent->d_name, "0123456789"),
					   NULL, 10);
		char *path = folder_path(dir, level, number);
		bool fits = number <= INT64_MAX && !strcmp(strrchr(path, '/') + 1, dirent->d_name);
		struct stat st;

		if (fits && highest)
			*highest = MAX(*highest, number);
		if (fits && !lstat(path, &st) && (st.st_mode & S_IFMT) == levels[level].type)
			*array_push(*entries, *nr) = (struct folder_entry){ number, path };
		else
			free(path);
	}
	closedir(stream);
	array_sort(*entries, *nr, compare_u64_at);
	return 0;
}

int folder_latest(const char *dir, struct folder_entry **parts, size_t *nr)
{
	struct folder_entry *loads = NULL;
	size_t nr_loads = 0, left;
	int err = folder_list(dir, FOLDER_PART, parts, nr, NULL);

	if (!err && !*nr)
		err = folder_list(dir, FOLDER_LOAD, &loads, &nr_loads, NULL);
	for (left = nr_loads; !err && !*nr && left; left--)
		err = folder_list(loads[left - 1].path, FOLDER_PART, parts, nr, NULL);
	if (!err && !*nr)
		err = msg_fail(
			-ENOENT,
			"%s is a folder with no recording in it: name a file, or the folder of 'record --keep'",
			dir);
	if (!err && left)
		msg_warn(
			"%s: this history starts when ktext was last loaded; the one before is in %s",
			dir, loads[left - 1].path);
	folder_free(loads, nr_loads);
	return err;
}

void folder_free(struct folder_entry *entries, size_t nr)
{
	while (nr)
		free(entries[--nr].path);
	free(entries);
}
